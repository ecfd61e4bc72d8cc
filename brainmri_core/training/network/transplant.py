"""Move lesions between slices, so that the scanner no longer gives the label away."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from ...arrays import Array, as_bytes, blur, resize
from ...labels import NO_TUMOUR
from ...segment.morphology import depth, dilate
from .sample import Sample, blend, centre_of, pixel_grid


def paste_lesion(host: Sample, donor: Sample, random: Generator) -> tuple[Sample, Array] | None:
    """The host with room made for the donor's lesion, and the donor's pixels moved there.

    A meningioma goes against the skull and a glioma inside the brain. None if neither fits.
    """
    side = len(host.image)
    donor_radius = float(np.sqrt(donor.lesion.sum() / np.pi))
    radius = float(np.clip(donor_radius * side / len(donor.image) * random.uniform(0.8, 1.7), 5, 32))
    inside = depth(host.brain)
    radius = min(radius, float(inside.max()) / 1.5)
    # Some meningiomas grow from the falx or in a ventricle, and seem to lie inside the brain.
    near, far = (0.45, 0.85) if donor.label == "meningioma" and random.random() < 0.75 else (0.9, 3.0)
    places = np.argwhere((inside > near * radius) & (inside < far * radius))
    if inside.max() < 12 or not len(places):
        return None
    row, column = places[random.integers(len(places))].astype(np.float32)
    rows, columns = pixel_grid(side)
    down, across = rows - row, columns - column

    angle, scale = random.uniform(0, 2 * np.pi), donor_radius / radius
    cosine, sine = float(scale * np.cos(angle)), float(scale * np.sin(angle))
    donor_row, donor_column = centre_of(donor.lesion)
    moved = donor.remapped(donor_column + cosine * across - sine * down, donor_row + sine * across + cosine * down)
    lesion = moved.lesion & dilate(host.brain, 1)
    if lesion.sum() < 30:
        return None

    # Mass effect: tissue is pushed outward, while the skull stays.
    push = random.uniform(0.3, 0.8) * np.exp(-(down**2 + across**2) / (2 * (1.2 * radius) ** 2))
    push = (push * np.minimum(inside / 8, 1)).astype(np.float32)
    pushed = host.remapped(columns - push * across, rows - push * down)
    return replace(pushed, lesion=lesion, brain=host.brain | lesion, label=donor.label), moved.image


def paint_out(sample: Sample) -> Sample | None:
    """The slice without its lesion, or None where that would not look healthy."""
    side = len(sample.image)
    image = sample.image.astype(np.float32)
    margin = side * (0.09 if sample.label == "glioma" else 0.05)
    affected = dilate(sample.lesion, margin)
    mirror, likeness = _best_mirror(image, side)
    other_side = cv2.warpAffine(as_bytes(affected), mirror, (side, side)) > 0
    if likeness > 0.8 and sample.lesion.mean() < 0.03 and not (other_side & dilate(sample.lesion, margin / 2)).any():
        weight = blur(affected, side / 80)
        healed = blend(image, cv2.warpAffine(image, mirror, (side, side)), weight)
    elif sample.label != "glioma" and sample.lesion.mean() < 0.008:
        hole = dilate(sample.lesion, side / 70)
        levels = np.clip(image * 100, 0, 125).astype(np.uint8)
        filling = cv2.inpaint(levels, as_bytes(hole), 3, cv2.INPAINT_TELEA) / np.float32(100)
        grain = np.roll(image - blur(image, 2.5), (-side // 8, side // 16), (0, 1)).clip(-0.15, 0.15)
        healed = blend(image, np.maximum(filling + grain, 0), blur(hole, 1))
    else:
        return None
    return replace(sample, image=healed.astype(np.float16), lesion=np.zeros_like(sample.lesion), label=NO_TUMOUR)


def _best_mirror(image: Array, side: int) -> tuple[Array, float]:
    """The reflection about the midline, and the slice's correlation with its mirror image."""
    small = np.minimum(resize(image, (72, 72)), 1.5)
    best, best_likeness = np.eye(2, 3), -1.0
    for degrees in range(-16, 17, 2):
        mirror = cv2.getRotationMatrix2D((35.5, 35.5), degrees, 1) @ [[-1, 0, 71], [0, 1, 0], [0, 0, 1]]
        flipped = cv2.warpAffine(small, mirror, (72, 72))
        _, likeness, _, (left, top) = cv2.minMaxLoc(cv2.matchTemplate(small, flipped[3:-3, 6:-6], cv2.TM_CCOEFF_NORMED))
        if likeness > best_likeness:
            best, best_likeness = mirror, likeness
            best[:, 2] += (left - 6, top - 3)
    to_small = np.array([[72 / side, 0, 36 / side - 0.5], [0, 72 / side, 36 / side - 0.5], [0, 0, 1]])
    return (np.linalg.inv(to_small) @ np.vstack([best, [0, 0, 1]]) @ to_small)[:2], best_likeness
