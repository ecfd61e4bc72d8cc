"""Where the head and the brain are on a slice, without a model."""

import numpy as np

from ..arrays import Array, Mask, blur, percentiles, resize, resize_mask, scaled_shape
from .morphology import closing, depth, dilate, fill_holes, large_regions, opening

# The radii below are in pixels of a slice shrunk to these sizes.
_HEAD_SIDE_PX = 128
_BRAIN_SIDE_PX = 192


def head_mask(image: Array) -> Mask:
    """The head, filled, without frames and lettering. Empty on a blank slice."""
    small = resize(image.astype(np.float32), scaled_shape(image.shape, _HEAD_SIDE_PX))
    darkest, brightest = percentiles(small, 5, 99)
    tissue = small > darkest + 0.12 * (brightest - darkest)
    tissue[[0, -1]] = tissue[:, [0, -1]] = False
    head = opening(fill_holes(closing(opening(tissue, 1), 3)), 3)
    return resize_mask(large_regions(head, 0.2), image.shape)


def brain_mask(image: Array) -> Mask:
    """The inside of the skull: tissue that the dark skull cuts off from the scalp."""
    small = resize(image.astype(np.float32), scaled_shape(image.shape, _BRAIN_SIDE_PX))
    small = blur(small - percentiles(small, 2)[0], 0.6)
    head = head_mask(small)
    if not head.any():
        return np.zeros(image.shape, bool)
    below_skin = depth(np.pad(head, 1))[1:-1, 1:-1]
    head_radius = float(below_skin.max())
    (tissue_level,) = percentiles(small[below_skin > 0.45 * head_radius], 50)
    tissue = (small > 0.62 * tissue_level) & (below_skin > 0.09 * head_radius)
    core = large_regions(opening(tissue, 0.075 * head_radius), 0.25)
    brain = fill_holes(closing(dilate(core, 2) & tissue, 0.1 * head_radius))
    return resize_mask(brain, image.shape)
