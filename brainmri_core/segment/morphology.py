"""Binary morphology with exact disks, at a cost that does not grow with the radius."""

from functools import lru_cache

import cv2
import numpy as np

from ..arrays import Array, Mask, as_bytes

# Distances are float32 square roots: this keeps a pixel at exactly the radius inside the disk.
_ROUNDING_PX = 1e-3
# Up to here a structuring element is faster than a distance transform.
_SMALL_RADIUS_PX = 12


def depth(mask: Mask) -> Array:
    """Each pixel's distance to the nearest pixel outside the mask. The border is no edge."""
    return cv2.distanceTransform(as_bytes(mask), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def box_around(mask: Mask, margin_px: int) -> tuple[slice, slice]:
    """The part of the image that holds the mask. Work outside it is wasted."""
    left, top, width, height = cv2.boundingRect(as_bytes(mask))
    rows = slice(max(top - margin_px, 0), top + height + margin_px)
    return rows, slice(max(left - margin_px, 0), left + width + margin_px)


@lru_cache(maxsize=64)
def _disk(radius_px: float) -> Array:
    offsets = np.arange(-int(radius_px), int(radius_px) + 1)
    return as_bytes(np.hypot(offsets[:, None], offsets) <= radius_px + _ROUNDING_PX)


def _eroded(mask: Mask, radius_px: float) -> Mask:
    if radius_px > _SMALL_RADIUS_PX:
        return depth(mask) > radius_px + _ROUNDING_PX
    return cv2.erode(as_bytes(mask), _disk(radius_px)).view(bool)


def erode(mask: Mask, radius_px: float) -> Mask:
    box, eroded = box_around(mask, 1), np.zeros(mask.shape, bool)
    eroded[box] = _eroded(mask[box], radius_px)
    return eroded


def dilate(mask: Mask, radius_px: float) -> Mask:
    box, dilated = box_around(mask, int(radius_px) + 1), np.zeros(mask.shape, bool)
    dilated[box] = ~_eroded(~mask[box], radius_px)
    return dilated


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


def label_regions(mask: Mask) -> Array:
    """Number the 8-connected regions from 1."""
    return cv2.connectedComponents(as_bytes(mask))[1]


def large_regions(mask: Mask, share_of_largest: float) -> Mask:
    labels = label_regions(mask)
    areas_px = np.bincount(labels[mask], minlength=1)
    return np.asarray((areas_px >= max(1, share_of_largest * areas_px.max())).take(labels))
