"""The one rule that says which of a method's regions is the tumour."""

import numpy as np

from ..arrays import Array, Mask, percentiles
from .morphology import depth, fill_holes

Point = tuple[float, float]  # row, column


def tumour_region(labels: Array, image: Array, brain: Mask, point: Point | None = None) -> Mask:
    """Of the regions numbered from 1: the one nearest to `point`, or else the most tumour-like.

    That is the one with the highest thickness² × √(brightness above the brain's median).
    Scalp and vessels are bright too, but thin. Its holes are filled, as a necrotic core is tumour.
    """
    places = np.flatnonzero(labels > 0)
    if not places.size:
        return np.zeros(labels.shape, bool)
    numbers = labels.ravel()[places]
    if point is not None:
        rows, columns = np.divmod(places, labels.shape[1])
        return fill_holes(labels == numbers[np.hypot(rows - point[0], columns - point[1]).argmin()])
    areas_px = np.maximum(np.bincount(numbers), 1)
    interior = labels > 0
    interior[1:] &= labels[1:] == labels[:-1]
    interior[:, 1:] &= labels[:, 1:] == labels[:, :-1]
    tissue = image[::2, ::2][brain[::2, ::2]]
    median = percentiles(tissue, 50)[0] if tissue.size else 0.0
    thickness, brightness = (
        np.bincount(numbers, values.ravel()[places]) / areas_px for values in (depth(interior), image)
    )
    scores = (thickness + 0.5) ** 2 * np.sqrt(np.maximum(brightness - median, 0.05)) * (np.bincount(numbers) > 0)
    return fill_holes(labels == 1 + scores[1:].argmax())


def deepest_point(mask: Mask) -> tuple[int, int]:
    """The pixel furthest inside; the centre where the mask is empty."""
    if not mask.any():
        return len(mask) // 2, mask.shape[1] // 2
    row, column = divmod(int(depth(mask).argmax()), mask.shape[1])
    return row, column
