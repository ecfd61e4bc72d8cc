"""Co-occurrence, run-length and gradient features, for a stack of patches (n, rows, columns) at once."""

import numpy as np

from ..arrays import Array

LEVELS = 32
DIRECTIONS = {0: (0, 1), 45: (-1, 1), 90: (1, 0), 135: (1, 1)}  # degrees: (rows, columns)
DISTANCES = range(1, 6)
_HARALICK = (
    *("energy", "contrast", "correlation", "variance", "homogeneity", "sum_average", "sum_variance"),
    *("sum_entropy", "entropy", "difference_variance", "difference_entropy"),
)
_RUNS = ("short_run_emphasis", "long_run_emphasis", "level_non_uniformity", "run_non_uniformity", "run_fraction")
NAMES = [
    *(f"{name}_{degrees}deg_{distance}px" for distance in DISTANCES for degrees in DIRECTIONS for name in _HARALICK),
    *(f"{name}_{degrees}deg" for degrees in DIRECTIONS for name in _RUNS),
    *(f"gradient_{name}" for name in ("mean", "variance", "skewness", "kurtosis", "non_zero")),
]


def texture_features(patches: Array) -> Array:
    """8-bit patches -> (n, 245), in the order of `NAMES`."""
    levels = patches // (256 // LEVELS)
    return np.hstack([haralick_features(levels), run_length_features(levels), gradient_features(patches)])


def _shares(codes: Array, groups: Array, bins: int, totals: Array) -> Array:
    return np.asarray(
        np.bincount(groups * bins + codes, minlength=len(totals) * bins).reshape(-1, bins) / totals[:, None]
    )


def _entropy_bits(shares: Array) -> Array:
    return np.asarray(-(shares * np.log2(np.maximum(shares, 1e-30))).sum(axis=1))


def haralick_features(levels: Array) -> Array:
    """Haralick's first 11 features of the symmetric matrices, for 5 distances × 4 directions: (n, 220)."""
    count, rows, columns = levels.shape
    reach = DISTANCES[-1]
    padded = np.full((count, rows + 2 * reach, columns + 2 * reach), -1, np.int32)
    padded[:, reach:-reach, reach:-reach] = levels
    corners = [
        (reach + down * step, reach + across * step) for step in DISTANCES for down, across in DIRECTIONS.values()
    ]
    shifted = np.stack([padded[:, top : top + rows, left : left + columns] for top, left in corners], axis=1)
    paired = shifted >= 0
    first, second = np.broadcast_to(levels[:, None], shifted.shape)[paired], shifted[paired]
    totals = paired.sum(axis=(2, 3)).ravel()
    matrices = np.repeat(np.arange(len(totals)), totals)
    # Sums and differences give all but two of the features, and only filled cells matter to those.
    gap, low = np.abs(first - second), np.minimum(first, second)
    sums, gaps = _shares(first + second, matrices, 2 * LEVELS, totals), _shares(gap, matrices, LEVELS, totals)
    cell = (matrices * LEVELS + low) * LEVELS + gap
    own_share = np.bincount(cell)[cell] / totals[matrices] * np.where(gap == 0, 1, 0.5)
    energy, entropy = (np.bincount(matrices, values) / totals for values in (own_share, -np.log2(own_share)))
    k = np.arange(2 * LEVELS)
    contrast, sum_average = gaps @ k[:LEVELS] ** 2, sums @ k
    sum_variance = np.maximum(sums @ k**2 - sum_average**2, 0)
    variance = (sum_variance + contrast) / 4
    correlation = np.divide(sum_variance - contrast, 4 * variance, out=np.ones_like(variance), where=variance > 1e-12)
    homogeneity, gap_variance = gaps @ (1 / (1 + k[:LEVELS] ** 2)), contrast - (gaps @ k[:LEVELS]) ** 2
    features = [energy, contrast, correlation, variance, homogeneity, sum_average, sum_variance]
    features += [_entropy_bits(sums), entropy, gap_variance, _entropy_bits(gaps)]
    return np.stack(features, axis=1).reshape(count, -1)


def run_length_features(levels: Array) -> Array:
    """Galloway's five features for 4 directions: (n, 20)."""
    count, rows, columns = levels.shape
    side = max(rows, columns)
    row, column = np.indices((rows, columns))
    # Each direction's lines are laid end to end, with −1 between them.
    lines = np.full((count, 4, rows + columns, side + 1), -1, np.int16)
    for direction, place in enumerate([(row, column), (row + column, row), (column, row), (column - row + rows, row)]):
        lines[:, direction, place[0], place[1]] = levels
    flat = lines.ravel()
    starts = np.flatnonzero(np.diff(flat, prepend=-2))
    real = flat[starts] >= 0
    lengths, starts = np.diff(starts, append=len(flat))[real], starts[real]
    groups = starts // lines[0, 0].size
    runs = np.bincount(groups)
    by_length, by_level = _shares(lengths - 1, groups, side, runs), _shares(flat[starts], groups, LEVELS, runs)
    squares = np.arange(1, side + 1) ** 2
    features = [by_length @ (1 / squares), by_length @ squares]
    features += [(by_level**2).sum(axis=1) * runs, (by_length**2).sum(axis=1) * runs, runs / (rows * columns)]
    return np.stack(features, axis=1).reshape(count, -1)


def gradient_features(patches: Array) -> Array:
    """The mean, variance, skewness, excess kurtosis and non-zero share of the gradient's size: (n, 5)."""
    values = patches.astype(np.float64)
    down, across = values[:, 2:, 1:-1] - values[:, :-2, 1:-1], values[:, 1:-1, 2:] - values[:, 1:-1, :-2]
    size = np.sqrt(down * down + across * across).reshape(len(values), -1)
    mean, variance = size.mean(axis=1), size.var(axis=1)
    standard = (size - mean[:, None]) / np.sqrt(np.maximum(variance, 1e-12))[:, None]
    squared = standard * standard
    moments = [(squared * standard).mean(axis=1), (squared * squared).mean(axis=1) - 3]
    return np.stack([mean, variance, *moments, (size > 0).mean(axis=1)], axis=1)
