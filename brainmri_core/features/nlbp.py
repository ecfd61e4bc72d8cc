"""Non-local binary patterns (Song et al., 2020)."""

import math

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..segment.morphology import box_around

RADIUS_PX, NEIGHBOURS, ANCHORS = 5, 24, 3
BINS = NEIGHBOURS + 6
NAMES = [f"anchor{anchor + 1}_bin{code}" for anchor in range(ANCHORS) for code in range(BINS)]
_INNER = np.s_[RADIUS_PX:-RADIUS_PX, RADIUS_PX:-RADIUS_PX]


def _neighbour(padded: Array, number: int) -> Array:
    angle = 2 * math.pi * number / NEIGHBOURS
    down, across = (round(RADIUS_PX + RADIUS_PX * part, 9) for part in (-math.sin(angle), math.cos(angle)))
    rows, columns = (length - 2 * RADIUS_PX for length in (padded.shape[0] - 1, padded.shape[1] - 1))
    centre = (across + (columns - 1) / 2, down + (rows - 1) / 2)
    return cv2.getRectSubPix(padded, (columns, rows), centre)


def nlbp_codes(image: Array, within: Mask | None = None) -> Array:
    """(3, rows − 10, columns − 10): each inner pixel's code for each anchor, which `within` sets."""
    values = image.astype(np.float32)
    centres = np.sort(values[_INNER] if within is None else values[_INNER][within[_INNER]], axis=None)
    run = len(centres) // ANCHORS
    means = centres[: run * ANCHORS].reshape(ANCHORS, run).mean(axis=1, dtype=float) if run else np.zeros(ANCHORS)
    # Interpolating a flat patch must not fall below an anchor of the same value by rounding.
    anchors = (means - 1e-3).astype(np.float32)[:, None, None]
    padded = cv2.copyMakeBorder(values, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    previous = (_neighbour(padded, NEIGHBOURS - 1) >= anchors).view(np.uint8)
    ones, changes = np.zeros_like(previous), np.zeros_like(previous)
    for number in range(NEIGHBOURS):
        bits = (_neighbour(padded, number) >= anchors).view(np.uint8)
        ones += bits
        changes += bits ^ previous
        previous = bits
    return np.where(changes <= 2, ones, NEIGHBOURS - 1 + np.minimum(changes >> 1, 6))


def nlbp_histogram(image: Array, within: Mask | None = None) -> Array:
    """90 shares, 30 an anchor. All are zero where `within` is empty."""
    if within is not None:  # only the mask's surroundings matter
        box = box_around(within, RADIUS_PX)
        image, within = image[box], within[box]
        if not within[_INNER].any():
            return np.zeros(len(NAMES))
    chosen = None if within is None else np.ascontiguousarray(within[_INNER]).view(np.uint8)
    counts = [cv2.calcHist([codes], [0], chosen, [BINS], [0, BINS]).ravel() for codes in nlbp_codes(image, within)]
    return np.asarray(np.concatenate(counts) / counts[0].sum())
