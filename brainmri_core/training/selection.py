"""Feature selection as in hybrid-texture: Fisher, POE + ACC and mutual information, then CFS."""

import numpy as np

from ..arrays import Array

_EACH, _BINS = 10, 8


def _joint_counts(bins: Array, other: Array) -> Array:
    """(n, features) of bins and (n,) of codes -> (features, bins, codes)."""
    codes = other.max() + 1
    cells = (np.arange(bins.shape[1]) * _BINS + bins) * codes + other[:, None]
    return np.bincount(cells.ravel(), minlength=bins.shape[1] * _BINS * codes).reshape(-1, _BINS, codes)


def _entropy(counts: Array) -> Array:
    shares = counts / counts.sum(axis=1, keepdims=True)
    return np.asarray(-(shares * np.log(np.maximum(shares, 1e-30))).sum(axis=1))


def _information(joint: Array) -> tuple[Array, Array]:
    """Mutual information, and symmetrical uncertainty."""
    apart = _entropy(joint.sum(axis=2)) + _entropy(joint.sum(axis=1))
    mutual = apart - _entropy(joint.reshape(len(joint), -1))
    return mutual, 2 * mutual / np.maximum(apart, 1e-12)


def select_features(standard: Array, classes: Array) -> Array:
    """The chosen columns of a standardised table."""
    edges = np.quantile(standard, np.arange(1, _BINS) / _BINS, axis=0)
    bins = np.sum([standard > edge for edge in edges], axis=0)
    joint = _joint_counts(bins, classes)
    mutual, relevance = _information(joint)

    between = sum(
        (classes == c).mean() * (standard[classes == c].mean(0) - standard.mean(0)) ** 2 for c in set(classes)
    )
    fisher = between / np.maximum(standard.var(axis=0) - between, 1e-9)

    error = 1 - joint.max(axis=2).sum(axis=1) / len(classes)
    by_error, correlation = [int(error.argmin())], np.zeros(len(error))
    for _ in range(min(_EACH, len(error)) - 1):
        correlation += np.abs(standard[:, by_error[-1]] @ standard) / len(classes)
        correlation[by_error[-1]] = np.inf
        by_error.append(int((error + correlation / len(by_error)).argmin()))

    candidates = np.unique([*np.argsort(-fisher)[:_EACH], *by_error, *np.argsort(-mutual)[:_EACH]])
    redundancy = np.array([_information(_joint_counts(bins[:, candidates], bins[:, c]))[1] for c in candidates])
    np.fill_diagonal(redundancy, 1)

    def merit(subset: list[int]) -> float:
        return float(relevance[candidates[subset]].sum() / np.sqrt(redundancy[np.ix_(subset, subset)].sum()))

    chosen: list[int] = []
    while rest := [c for c in range(len(candidates)) if c not in chosen]:
        best = max(rest, key=lambda c: merit([*chosen, c]))
        if chosen and merit([*chosen, best]) <= merit(chosen):
            break
        chosen.append(best)
    return np.sort(candidates[chosen])
