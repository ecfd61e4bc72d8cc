"""Kapur's entropy thresholds (Kapur, Sahoo and Wong, 1985). A threshold is the last level of the class below it."""

import cv2
import numpy as np

from ..arrays import Array, Mask, as_bytes


def histogram(levels: Array, within: Mask | None = None) -> Array:
    """The count of each of the 256 grey levels."""
    counts = cv2.calcHist([levels], [0], None if within is None else as_bytes(within), [256], [0, 256])
    return counts.ravel().astype(np.float64)


class ClassEntropy:
    """The entropy of any run of grey levels, from running sums."""

    def __init__(self, counts: Array) -> None:
        self._counts = np.concatenate([[0], counts.cumsum()])
        self._weighted = np.concatenate([[0], (counts * np.log(np.maximum(counts, 1))).cumsum()])

    def between(self, starts: Array | int, stops: Array | int) -> Array:
        """For levels start to stop − 1. An empty class is impossible: minus infinity."""
        total = self._counts[stops] - self._counts[starts]
        safe = np.maximum(total, 1)
        entropy = np.log(safe) - (self._weighted[stops] - self._weighted[starts]) / safe
        return np.asarray(np.where(total > 0, entropy, -np.inf))

    def total(self, thresholds: Array) -> Array:
        """Kapur's sum for each row of ascending thresholds."""
        edges = np.empty((len(thresholds), thresholds.shape[1] + 2), int)
        edges[:, 0], edges[:, 1:-1], edges[:, -1] = 0, thresholds + 1, 256
        return np.asarray(self.between(edges[:, :-1], edges[:, 1:]).sum(axis=1))


def entropy_curve(counts: Array) -> Array:
    """Kapur's sum for each of the 256 thresholds."""
    return ClassEntropy(counts).total(np.arange(256)[:, None])


def kapur_threshold(levels: Array, within: Mask | None = None) -> int:
    """The grey level that maximises the entropy; 255 where there is nothing to divide."""
    curve = entropy_curve(histogram(levels, within))
    return int(curve.argmax()) if np.isfinite(curve.max()) else 255


def exact_thresholds(counts: Array, count: int) -> Array:
    """The best `count` thresholds, by dynamic programming."""
    edges = np.arange(257)
    entropy = ClassEntropy(counts).between(edges[:, None], edges)
    best, choices = entropy[0], []
    for _ in range(count):
        candidates = best[:, None] + entropy
        choices.append(candidates.argmax(axis=0))
        best = candidates.max(axis=0)
    if not np.isfinite(best[256]):
        return np.full(count, 255)
    stops = [256]
    for choice in reversed(choices):
        stops.append(choice[stops[-1]])
    return np.array([stop - 1 for stop in stops[:0:-1]])
