"""A scan as registration sees it: cubic voxels of a few sizes, cut down to the head."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import scipy  # which loads its modules on first use

from ...arrays import Array, Mask, percentiles
from ..series import Series
from .movements import moved

FINEST_MM = 2.0
_TISSUE_LEVEL = 0.08  # of the scan's bright end; anything darker is air, bone or padding


@dataclass(frozen=True)
class Volume:
    values: Array  # float32, about 0 to 1
    affine: Array  # voxel -> RAS+ mm

    @property
    def voxel_mm(self) -> float:
        return float(np.linalg.norm(self.affine[:3, :3], axis=0).mean())

    @cached_property
    def tissue(self) -> Mask:
        return np.asarray(self.values > _TISSUE_LEVEL)

    def to_patient(self, voxels: Array) -> Array:
        """(3, ...) voxel positions in RAS+ mm."""
        return moved(self.affine, voxels)

    def coarser(self, factor: float) -> Volume:
        shape = [max(2, round(length / factor)) for length in self.values.shape]
        values = _resized(self.values, shape)
        smooth = scipy.ndimage.gaussian_filter(values, 0.6, mode="nearest", truncate=2)
        return Volume(smooth, self.affine @ _to_old_voxels(self.values.shape, shape))


def finest_volume(series: Series) -> Volume:
    """The series, which has geometry and two slices or more, in voxels of `FINEST_MM`."""
    assert series.affine is not None and series.origins_mm is not None
    count, rows, columns = series.pixels.shape
    row_mm, column_mm = np.linalg.norm(series.affine[:3, 1:3], axis=0)
    height, width = max(2, round(rows * row_mm / FINEST_MM)), max(2, round(columns * column_mm / FINEST_MM))
    planes = np.stack([_resized_plane(plane.astype(np.float32), height, width) for plane in series.pixels])

    # The slices' true places count, as they may be unevenly spaced.
    first, last = series.origins_mm[0], series.origins_mm[-1]
    length_mm = np.linalg.norm(last - first)
    along_mm = (series.origins_mm - first) @ (last - first) / length_mm
    depth = max(2, round(length_mm / FINEST_MM) + 1)
    weights = _slice_weights(along_mm, np.linspace(0, length_mm, depth))
    values = (weights @ planes.reshape(count, -1)).reshape(depth, height, width)

    affine = series.affine.astype(float)
    affine[:3, 0], affine[:3, 3] = (last - first) / (depth - 1), first
    affine = affine @ _to_old_voxels((depth, rows, columns), values.shape)
    return _cut_to_tissue(Volume(_normalised(values), affine))


def _slice_weights(old_mm: Array, new_mm: Array) -> Array:
    """(new, old): each new slice averages the old ones, interpolated, over its own thickness."""
    within_mm = new_mm[:, None] + np.linspace(-0.4, 0.4, 5) * FINEST_MM
    shares = [np.interp(within_mm, old_mm, one_slice).mean(axis=1) for one_slice in np.eye(len(old_mm))]
    return np.array(shares, np.float32).T


def _normalised(values: Array) -> Array:
    sample = values[::2, ::3, ::3]
    (dark,) = percentiles(sample, 2)
    above_dark = sample[sample > dark]
    if not above_dark.size:
        return np.zeros_like(values)
    (bright,) = percentiles(above_dark, 99)
    return np.asarray(np.clip((values - dark) / (bright - dark), 0, 1.2), np.float32)


def _cut_to_tissue(volume: Volume) -> Volume:
    if not volume.tissue.any():
        return volume
    margin = 4
    shift, box = np.eye(4), []
    for axis in range(3):
        occupied = np.flatnonzero(volume.tissue.any(axis=tuple({0, 1, 2} - {axis})))
        shift[axis, 3] = start = max(0, int(occupied[0]) - margin)
        box.append(slice(start, occupied[-1] + margin + 1))
    return Volume(np.ascontiguousarray(volume.values[tuple(box)]), volume.affine @ shift)


def _resized_plane(plane: Array, height: int, width: int) -> Array:
    shrinking = height <= plane.shape[0] and width <= plane.shape[1]
    return cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def _resized(values: Array, shape: list[int]) -> Array:
    depth, height, width = shape
    planes = np.stack([_resized_plane(plane, height, width) for plane in values])
    return _resized_plane(planes.reshape(len(planes), -1), depth, height * width).reshape(shape)


def _to_old_voxels(old_shape: tuple[int, ...], new_shape: tuple[int, ...] | list[int]) -> Array:
    """The 4x4 from a resized grid's voxels to the old grid's, whose outer edges are the same."""
    scale = np.divide(old_shape, new_shape)
    matrix = np.diag([*scale, 1.0])
    matrix[:3, 3] = (scale - 1) / 2
    return matrix
