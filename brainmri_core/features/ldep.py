"""The local diagonal extrema pattern (Dubey, Singh and Singh, 2015)."""

import numpy as np

from ..arrays import Array
from .grid import cell_histograms

NAMES = [f"ldep{bit}" for bit in range(24)]


def ldep(image: Array, grid: int = 1) -> Array:
    """(grid², 24): the pattern averaged over each cell's pixels, so that each row sums to 2.

    The diagonals are counted anticlockwise from the top right; of equal ones, the first is taken.
    """
    centre = image[1:-1, 1:-1]
    diagonals = [image[:-2, 2:], image[:-2, :-2], image[2:, :-2], image[2:, 2:]]

    def first_equal_to(extreme: Array) -> Array:
        first, second, third = ((diagonal != extreme).view(np.uint8) for diagonal in diagonals[:3])
        return np.asarray(first * (1 + second * (1 + third)))

    brightest, darkest = np.maximum.reduce(diagonals), np.minimum.reduce(diagonals)
    relation = 8 * ((centre <= brightest).view(np.uint8) * (1 + (centre > darkest).view(np.uint8)))
    bits = (first_equal_to(brightest) + relation, first_equal_to(darkest) + 4 + relation)
    return np.asarray(cell_histograms(bits[0], 24, grid) + cell_histograms(bits[1], 24, grid))
