"""Where the head and the brain are on a slice, without a model."""

import cv2
import numpy as np

from ..arrays import Array, Mask, percentiles, resize, resize_mask, scaled_shape
from .morphology import closing, contours, depth, dilate, fill_holes, label_regions, large_regions, opening

_SIDE_PX = 128  # the radii below are in pixels of a slice shrunk to this


def head_mask(image: Array) -> Mask:
    """The head, filled, without frames and lettering. Empty on a blank slice."""
    small = resize(image.astype(np.float32), scaled_shape(image.shape, _SIDE_PX))
    darkest, brightest = percentiles(small, 5, 99)
    tissue = small > darkest + 0.12 * (brightest - darkest)
    tissue[[0, -1]] = tissue[:, [0, -1]] = False
    head = opening(fill_holes(closing(opening(tissue, 1), 3)), 3)
    return resize_mask(large_regions(head, 0.2), image.shape)


def brain_mask(image: Array) -> Mask:
    """The inside of the skull: the convex hull of the broad, smooth tissue in the upper head.

    Scalp, face and neck are streaky. The hull takes in ventricles, tumours and the sella.
    """
    small = resize(image.astype(np.float32), scaled_shape(image.shape, _SIDE_PX))
    small = small - percentiles(small, 2)[0]
    below_skin = depth(np.pad(head_mask(small), 1))[1:-1, 1:-1]
    head_radius = float(below_skin.max())
    upper = below_skin > 0.4 * head_radius
    if not upper.any():
        return np.zeros(image.shape, bool)
    upper[int(np.nonzero(upper)[0].mean()) + 4 :] = False
    level = small / np.float32(percentiles(small[upper], 50)[0] or 1)
    variance = cv2.blur(level * level, (3, 3)) - cv2.blur(level, (3, 3)) ** 2
    roughest = max(0.12**2, 1.5**2 * percentiles(variance[upper], 50)[0])
    under_scalp = below_skin > 0.1 * head_radius
    labels = label_regions(opening((variance < roughest) & (level > 0.6) & under_scalp, 0.05 * head_radius))
    in_upper = np.bincount(labels[upper], minlength=labels.max() + 1)
    in_upper[0] = 0
    core = (in_upper >= max(1, 0.12 * in_upper.max())).take(labels)
    hull = np.zeros(core.shape, np.uint8)
    if core.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(np.vstack(contours(core))), 1)
    return resize_mask(dilate(hull.view(bool), 0.06 * head_radius) & under_scalp, image.shape)
