"""The piecewise-linear Strömberg wavelet, and features of blocks of its sub-bands."""

from functools import cache

import cv2
import numpy as np

from ..arrays import Array, resize

BLOCK_FEATURES = ("intensity", "contrast", "texture", "shape")
_TAPS = 20  # the filter is infinite; the rest of it is below 2e-6


def stromberg_filter() -> Array:
    a, c = 2 - np.sqrt(3), np.sqrt(2) / 4
    taps = c * (1 + a) * (-a) ** ((np.arange(_TAPS) + 1) // 2 - 1.0)
    taps[:2] = c, c * (2 + a)
    return np.asarray(taps)


@cache
def _transform(length: int) -> Array:
    """The orthogonal matrix of one periodic step: low-pass rows, then high-pass rows."""
    low, taps, half = stromberg_filter(), np.arange(_TAPS), np.arange(length // 2)[:, None]
    matrix = np.zeros((length, length), np.float32)
    np.add.at(matrix, (half, (2 * half + taps) % length), low)
    np.add.at(matrix, (half + length // 2, (2 * half + 1 - taps) % length), low * (-1.0) ** taps)
    return matrix


def decompose(image: Array) -> Array:
    """One level of an image with even sides, as [[LL, LH], [HL, HH]] in an array of its shape."""
    return np.asarray(_transform(image.shape[0]) @ image.astype(np.float32) @ _transform(image.shape[1]).T)


def reconstruct(bands: Array) -> Array:
    return np.asarray(_transform(bands.shape[0]).T @ bands @ _transform(bands.shape[1]))


def block_features(bands: Array, block_px: int) -> Array:
    """(blocks down, blocks across, 4) for a square image, in the order of `BLOCK_FEATURES`."""
    half, blocks = len(bands) // 2, len(bands) // block_px
    low = bands[:half, :half] / 2
    energy = bands[:half, half:] ** 2 + bands[half:, :half] ** 2 + bands[half:, half:] ** 2

    def mean(values: Array) -> Array:
        return resize(values.astype(np.float32), (blocks, blocks))

    intensity = mean(low)
    centred = low - cv2.resize(intensity, (half, half), interpolation=cv2.INTER_NEAREST)
    neighbours = (np.roll(centred, 1, 0) + np.roll(centred, 1, 1)) / 2
    correlation = mean(centred * neighbours) / np.sqrt(mean(centred**2) * mean(neighbours**2) + 1e-3)
    # Shape: how far the block's edges lie from its centre, as a share of its width.
    offsets = (np.arange(half) % (block_px // 2) + 0.5) / (block_px // 2) - 0.5
    edge_offset = np.hypot(mean(energy * offsets), mean(energy * offsets[:, None])) / (mean(energy) + 1e-3)
    return np.stack([intensity, np.sqrt(mean(energy)), correlation, edge_offset], axis=-1)


def dice_similarity(first: Array, second: Array) -> Array:
    """2 a·b / (a·a + b·b) along the last axis."""
    return np.asarray(2 * (first * second).sum(-1) / np.maximum((first**2 + second**2).sum(-1), 1e-12))


def group_blocks(features: Array, usable: Array, similarity: float) -> Array:
    """Number the groups of usable blocks, where neighbours this similar are one group."""
    rows, columns = usable.shape
    lattice = np.zeros((2 * rows - 1, 2 * columns - 1), np.uint8)  # blocks, with the links between them
    lattice[::2, ::2] = usable
    lattice[1::2, ::2] = usable[1:] & usable[:-1] & (dice_similarity(features[1:], features[:-1]) >= similarity)
    across = dice_similarity(features[:, 1:], features[:, :-1]) >= similarity
    lattice[::2, 1::2] = usable[:, 1:] & usable[:, :-1] & across
    return cv2.connectedComponents(lattice, connectivity=4)[1][::2, ::2]
