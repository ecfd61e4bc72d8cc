"""Statistics of each cell of a square grid over an image."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array


def cell_histograms(codes: Array, bins: int, grid: int) -> Array:
    """(rows, columns) of codes -> (grid², bins), each summing to 1."""
    row_cells, column_cells = (np.arange(length) * grid // length for length in codes.shape)
    cells = (row_cells[:, None] * grid + column_cells) * bins
    counts = np.bincount((cells + codes).ravel(), minlength=grid * grid * bins).reshape(-1, bins)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def cell_names(names: Sequence[str], grid: int) -> list[str]:
    return [f"cell{row + 1}{column + 1}_{name}" for row in range(grid) for column in range(grid) for name in names]
