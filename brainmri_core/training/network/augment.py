"""Changes of position and of acquisition that leave a slice's label as it is."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from ...arrays import Array, blur, percentiles, resize
from ...segment.framing import INPUT_SIDE_PX as SIDE
from ...segment.morphology import dilate
from .sample import Sample, centre_of, pixel_grid, smooth_noise


def reposition(sample: Sample, random: Generator, close_up: bool = False) -> Sample:
    """Rotate, scale, flip and bend a stored slice into the network's input size."""
    stored, uniform = len(sample.image), random.uniform
    row, column = stored / 2 + random.normal(0, stored * 0.025, 2)
    zoom = uniform(0.85, 1.18) if random.random() < 0.9 else uniform(0.65, 0.9)
    if close_up:
        zoom = uniform(1.4, 2.0)
        target = centre_of(sample.lesion) if sample.lesion.any() else uniform(0.3, 0.7, 2) * stored
        row, column = target + random.normal(0, stored * 0.04, 2)
    angle = random.normal(0, 0.16) if random.random() < 0.96 else uniform(-np.pi, np.pi)
    stretch = float(np.exp(random.normal(0, 0.06)))
    rows, columns = pixel_grid(SIDE)
    bend = uniform(0, 2.2)
    down = (rows - SIDE / 2 + bend * smooth_noise(random, SIDE, 6)) * stretch
    across = (columns - SIDE / 2 + bend * smooth_noise(random, SIDE, 6)) / stretch * float(random.choice([-1, 1]))
    step = stored / SIDE / zoom
    cosine, sine = float(step * np.cos(angle)), float(step * np.sin(angle))
    return sample.remapped(float(column) + cosine * across - sine * down, float(row) + sine * across + cosine * down)


def strip_skull(sample: Sample, random: Generator) -> Sample:
    kept = dilate(sample.brain | sample.lesion, random.uniform(0, 2))
    stripped = replace(sample, image=sample.image * blur(kept, random.uniform(0.3, 0.8)))
    # A stripped brain is framed more tightly, as it has no scalp.
    left, top, width, height = cv2.boundingRect(kept.view(np.uint8))
    step = max(width, height, SIDE / 2) * random.uniform(1.0, 1.15) / SIDE
    rows, columns = pixel_grid(SIDE)
    return stripped.remapped(
        left + width / 2 + (columns - SIDE / 2) * step, top + height / 2 + (rows - SIDE / 2) * step
    )


def reacquire(image: Array, random: Generator) -> Array:
    """Another scanner and another way of saving: bias field, window, sharpness and noise."""
    uniform = random.uniform
    image = np.maximum(image, 0) * np.exp(uniform(0, 0.16) * smooth_noise(random, SIDE, 3))
    image = image ** float(np.exp(random.normal(0, 0.22)))
    if random.random() < 0.25:
        image = np.maximum(image - uniform(0, 0.3), 0)
    if random.random() < 0.3:
        image = np.minimum(image, max(percentiles(image[::3, ::3], uniform(93, 99.5))[0], 1.35))
    sharpness = random.random()
    if sharpness < 0.15:
        image = blur(image, uniform(0.4, 1.1))
    elif sharpness < 0.27:
        coarse = (int(uniform(60, SIDE)), int(uniform(90, SIDE)))
        image = resize(resize(image, coarse), (SIDE, SIDE))
    elif sharpness < 0.45:
        image = image + uniform(0.3, 1.2) * (image - blur(image, 1.2))
    if random.random() < 0.45:
        noise = uniform(0, 0.07) * smooth_noise(random, SIDE, int(uniform(110, SIDE)))
        image = np.abs(image + noise * ((image > 0.02) | (random.random() < 0.5)))
    return np.maximum(image, 0).astype(np.float32)
