"""Upright SURF (Bay et al., 2008) and KAZE (Alcantarilla et al., 2012) descriptors on a dense grid.

Both sum dx, dy, |dx| and |dy| over 4×4 weighted sub-regions. On a grid those sums are separable,
so two matrix products give all the descriptors of one scale.
"""

from functools import cache

import cv2
import numpy as np

from ..arrays import Array, percentiles, resize
from ..enhance.filters import nonlinear_diffusion

SURF_SCALES = (1.7, 3.4, 5.1, 6.8)
KAZE_SCALES = (1.6, 3.2, 4.8, 6.4)


@cache
def _pooling(side_px: int, samples: int, step_px: int, scale: float, overlapping: bool) -> Array:
    """(grid points × 4, samples): the weight of each sample along one axis in each sub-region."""
    positions = (np.arange(samples) + 0.5) * side_px / samples
    offsets = (positions - np.arange(step_px / 2, side_px, step_px)[:, None, None]) / scale
    cells = (np.arange(4) - 1.5)[:, None]
    inside = offsets - 5 * cells
    if overlapping:
        weights = (np.abs(inside) <= 4.5) * np.exp(-(inside**2) / (2 * 2.5**2) - cells**2 / (2 * 1.5**2))
    else:
        weights = (np.floor(offsets / 5 + 1e-9) == cells - 0.5) * np.exp(-(offsets**2) / (2 * 3.3**2))
    return np.asarray(weights.reshape(-1, samples), np.float32)


def _describe(across: Array, down: Array, pooling: Array) -> Array:
    sums = pooling @ np.stack([across, down, np.abs(across), np.abs(down)]) @ pooling.T
    points = len(pooling) // 4
    descriptors = sums.reshape(4, points, 4, points, 4).transpose(1, 3, 2, 4, 0).reshape(points * points, 64)
    lengths = np.sqrt(np.einsum("ij,ij->i", descriptors, descriptors))
    return np.asarray(descriptors / (lengths[:, None] + np.float32(1e-2)))


def surf_descriptors(image: Array, step_px: int) -> Array:
    """(4 × grid points, 64) for a square image, from Haar responses of twice each scale."""
    values, described = image.astype(np.float32), []
    for scale in SURF_SCALES:
        haar = np.sign(np.arange(-round(scale), round(scale) + 1)).astype(np.float32)
        box = np.full(len(haar), 1 / len(haar), np.float32)
        responses = cv2.sepFilter2D(values, -1, haar, box), cv2.sepFilter2D(values, -1, box, haar)
        described.append(_describe(*responses, _pooling(len(image), len(image), step_px, scale, False)))
    return np.vstack(described)


def kaze_descriptors(image: Array, step_px: int) -> Array:
    """(4 × grid points, 64) for a square image, from derivatives of its nonlinear scale space."""
    evolved: Array = cv2.GaussianBlur(image.astype(np.float32), (0, 0), KAZE_SCALES[0])
    gradient = cv2.magnitude(*_derivatives(evolved))
    contrast = percentiles(gradient[gradient > 0.1], 70)[0] if gradient.max() > 0.1 else 1.0
    described = []
    for number, scale in enumerate(KAZE_SCALES):
        if number:  # the coarser scales lose nothing at half the resolution, where diffusion is 16 times cheaper
            time = (scale**2 - KAZE_SCALES[number - 1] ** 2) / 2
            evolved = nonlinear_diffusion(resize(evolved, (len(image) // 2,) * 2), time / 4, 2 * contrast)
        described.append(_describe(*_derivatives(evolved), _pooling(len(image), len(evolved), step_px, scale, True)))
    return np.vstack(described)


def _derivatives(image: Array) -> tuple[Array, Array]:
    return cv2.Scharr(image, -1, 1, 0, scale=1 / 32), cv2.Scharr(image, -1, 0, 1, scale=1 / 32)


def strongest(descriptors: Array, share: float) -> Array:
    """The indices of the descriptors whose 64 elements vary the most."""
    values = descriptors[:, :64]
    spread = np.einsum("ij,ij->i", values, values) - (values @ np.full(64, 1 / 8, np.float32)) ** 2
    return np.sort(np.argsort(-spread, kind="stable")[: max(1, round(share * len(values)))])


def nearest_words(descriptors: Array, words: Array) -> Array:
    closeness = descriptors.astype(np.float32) @ words.T
    closeness -= (words * words).sum(axis=1) / 2
    return np.asarray(closeness.argmax(axis=1))


def word_histograms(descriptors: Array, vocabularies: Array) -> Array:
    """(kinds, n, d) and (kinds, words, d) -> each kind's share of each word, joined."""
    words = (nearest_words(own, vocabulary) for own, vocabulary in zip(descriptors, vocabularies, strict=True))
    return np.concatenate([np.bincount(found, minlength=vocabularies.shape[1]) / len(found) for found in words])
