"""Binary morphology with exact disks, at a cost that does not grow with the radius."""

import cv2
import numpy as np

from ..arrays import Array, Mask, as_bytes

# Distances are float32 square roots: this keeps a pixel at exactly the radius inside the disk.
_ROUNDING_PX = 1e-3
# Up to here a structuring element is faster than a distance transform.
_SMALL_RADIUS_PX = 8


def depth(mask: Mask) -> Array:
    """Each pixel's distance to the nearest pixel outside the mask. The border is no edge."""
    return cv2.distanceTransform(as_bytes(mask), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def erode(mask: Mask, radius_px: float) -> Mask:
    if radius_px > _SMALL_RADIUS_PX:
        return depth(mask) > radius_px + _ROUNDING_PX
    offsets = np.arange(-int(radius_px), int(radius_px) + 1)
    disk = np.hypot(offsets[:, None], offsets) <= radius_px + _ROUNDING_PX
    return cv2.erode(as_bytes(mask), as_bytes(disk)).view(bool)


def dilate(mask: Mask, radius_px: float) -> Mask:
    return ~erode(~mask, radius_px)


def opening(mask: Mask, radius_px: float) -> Mask:
    """Erosion then dilation: keeps what a disk of this radius fits into."""
    return dilate(erode(mask, radius_px), radius_px)


def closing(mask: Mask, radius_px: float) -> Mask:
    return erode(dilate(mask, radius_px), radius_px)


def contours(mask: Mask) -> list[Array]:
    """The outer boundary of each region, as OpenCV's (n, 1, 2) arrays of (column, row)."""
    return list(cv2.findContours(as_bytes(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def fill_holes(mask: Mask) -> Mask:
    filled = np.zeros(mask.shape, np.uint8)
    cv2.drawContours(filled, contours(mask), -1, 1, cv2.FILLED)
    return filled.view(bool)


def label_regions(mask: Mask) -> tuple[Array, Array]:
    """Number the 8-connected regions from 1. Returns the numbers and each number's area."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(as_bytes(mask))
    areas_px = statistics[:, cv2.CC_STAT_AREA].copy()
    areas_px[0] = 0
    return labels, areas_px


def large_regions(mask: Mask, share_of_largest: float) -> Mask:
    labels, areas_px = label_regions(mask)
    return np.asarray((areas_px >= max(1, share_of_largest * areas_px.max()))[labels])
