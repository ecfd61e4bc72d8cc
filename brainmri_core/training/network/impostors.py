"""Images that are not brain MRI, from which the network learns to say so."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from skimage import data

from ...arrays import Array, blur, resize
from ...segment.framing import INPUT_SIDE_PX as SIDE
from ...segment.morphology import depth, dilate
from .sample import Sample, blend, centre_of, pixel_grid, smooth_noise

# Shipped inside scikit-image. `astronaut`, `coffee` and `coins` are left for testing.
_PHOTOGRAPHS = (
    "camera",
    "chelsea",
    "rocket",
    "camera",
    "chelsea",
    "moon",
    "page",
    "text",
    "brick",
    "grass",
    "gravel",
    "cell",
    "retina",
)


@cache
def _photograph(name: str) -> Array:
    picture = getattr(data, name)().astype(np.float32) / 128
    return np.asarray(picture.mean(axis=2) if picture.ndim == 3 else picture)


def impostor(head: Sample, random: Generator) -> tuple[Array, bool]:
    """A photograph, a phantom, CT, or soft tissue with no brain in it; and whether it keeps `head`'s brain."""
    kind = random.random()
    if kind < 0.2:
        return _cropped_photograph(random), False
    if kind < 0.42:
        coarse = int(random.choice([48, 64, 96, SIDE]))
        return cv2.resize(
            resize(_phantom(random), (coarse, coarse)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC
        ), False
    if kind < 0.62 and head.brain.mean() > 0.2:
        return _computed_tomography(head, random), True
    return _soft_tissue(head, random), False


def _cropped_photograph(random: Generator) -> Array:
    picture = _photograph(_PHOTOGRAPHS[random.integers(len(_PHOTOGRAPHS))])
    side = int(min(picture.shape) * random.uniform(0.4, 1))
    top, left = (random.integers(length - side + 1) for length in picture.shape)
    image = resize(
        np.rot90(picture[top : top + side, left : left + side], int(random.integers(4))).copy(), (SIDE, SIDE)
    )
    if random.random() < 0.4:
        return np.asarray(image * _body(random))
    border = int(random.choice([3, random.uniform(3, 40)]))
    return np.pad(image[border:-border, 3:-3], ((border, border), (3, 3)))


def looks_like_ct(sample: Sample) -> bool:
    """Whether a broad band is at the top of the range, as bone is in a brain window."""
    return bool((sample.image > 0.94 * sample.image.max()).mean() > 0.035)


def _body(random: Generator) -> Array:
    rows, columns = pixel_grid(SIDE)
    distance = np.hypot(*((axis / SIDE - 0.5) / random.uniform(0.35, 0.55) for axis in (rows, columns)))
    return blur(distance + random.uniform(0, 0.25) * smooth_noise(random, SIDE, 4) < 1, 1)


def _phantom(random: Generator) -> Array:
    image = np.zeros((SIDE, SIDE), np.float32)
    half = (int(random.uniform(60, 94)), int(random.uniform(70, 94)))
    if random.random() < 0.7:
        cv2.ellipse(image, (96, 96), half, 0, 0, 360, 1, -1)
    else:
        image[96 - half[0] : 96 + half[0], 96 - half[1] : 96 + half[1]] = 1
    for _ in range(random.choice([0, 1, 3, 8, 20])):
        left, top, width, height = (int(n) for n in (*random.integers(35, 150, 2), *random.integers(2, 45, 2)))
        level = random.choice([0, random.uniform(0, 2)])
        if random.random() < 0.5:
            cv2.circle(image, (left, top), width, level, -1)
        else:
            corners = cv2.boxPoints(((left, top), (2 * width, 2 * height), random.choice([0, random.uniform(0, 90)])))
            cv2.fillConvexPoly(image, corners.astype(np.int32), level)
    if random.random() < 0.15:
        return np.abs(smooth_noise(random, SIDE, int(random.choice([3, 12, 60, SIDE]))))
    return blur(image, random.uniform(0.4, 2))


def _computed_tomography(head: Sample, random: Generator) -> Array:
    outside = depth(~dilate(head.brain, 1))
    thickness = random.uniform(4, 9) * (1 + 0.2 * smooth_noise(random, SIDE, 8))
    brain = 1 + (np.minimum(blur(head.image, 1.2), 1) - 1) * random.uniform(0.4, 1.1)
    brain += blur(random.standard_normal((SIDE, SIDE)), 0.7) * random.uniform(0.05, 0.25)
    scalp = blur((outside < thickness + random.uniform(1, 6)), 1) * random.uniform(0.2, 1)
    bone = blur((outside > 0) & (outside < thickness), 0.6)
    return blend(blend(scalp, brain, outside == 0), random.uniform(1.8, 3.5), bone)


def _soft_tissue(head: Sample, random: Generator) -> Array:
    """The face and neck of a head slice, enlarged and bent, stand in for joints and organs."""
    flesh = (head.image > 0.3) & ~dilate(head.brain, 10)
    rows, columns = pixel_grid(SIDE)
    if flesh.mean() < 0.08:
        bands = np.sin(smooth_noise(random, SIDE, int(random.integers(3, 8))) * random.uniform(1, 5))
        return np.asarray(np.abs(bands + 0.3 * smooth_noise(random, SIDE, 50)) * _body(random))
    solid = blur(flesh, 12)
    row, column = centre_of(solid > 0.9 * solid.max())
    zoom = random.uniform(0.22, 0.6)
    rows = row + (rows - SIDE / 2) * zoom + 4 * smooth_noise(random, SIDE, 4)
    columns = column + (columns - SIDE / 2) * zoom + 4 * smooth_noise(random, SIDE, 4)
    image = cv2.remap(
        head.image * ~dilate(head.brain | head.lesion, 2), columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    image = np.rot90(image, int(random.integers(4))) * (1 + 0.06 * smooth_noise(random, SIDE, 120))
    return np.asarray(image * _body(random) if random.random() < 0.7 else image)
