"""Bending a part of one scan onto another, once the two are rigidly aligned."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from ...arrays import Array, Mask
from ..resampling import voxels_at
from ..series import Series
from .movements import moved

_MOST_VOXELS, _FINEST_MM = 44**3, 1.2
_LEVELS = ((4, 30), (2, 20), (1, 6))  # how many voxels are one, and the rounds at that size
_WINDOW_VOXELS = 1.6  # a shift is fitted to this much of the image
_STIFFNESS_VOXELS = 0.9
_FAINT_EDGE = 1.0  # of the mean squared gradient: weaker edges are largely noise, and pull less


@dataclass(frozen=True, eq=False, kw_only=True)
class Deformation:
    """Two scans on cubic voxels, in the fixed one's RAS+ mm. They are equally sharp, and matched in brightness."""

    affine: Array
    fixed: Array
    bent: Array  # the moving scan
    in_both: Mask
    shifts: Array  # (3, ...) in voxels: where each voxel's tissue lay before it was bent
    to_moving: Array  # the rigid 4x4 that follows the shifts

    @property
    def voxel_mm(self) -> float:
        return float(self.affine[0, 0])

    @cached_property
    def points_mm(self) -> Array:
        return moved(self.affine, np.indices(self.fixed.shape, np.float32))

    def in_moving(self, points_mm: Array) -> Array:
        """Where the tissue at (3, ...) points of the fixed scan lies in the moving scan's mm."""
        voxels = moved(np.linalg.inv(self.affine), points_mm)
        shifts = np.stack([_at(along, voxels) for along in self.shifts])
        return moved(self.to_moving, points_mm + self.voxel_mm * shifts)


def deform(moving: Series, fixed: Series, matrix: Array, low_mm: Array, high_mm: Array) -> Deformation:
    """Within a box of the fixed scan. `matrix` leads from the moving scan's mm to the fixed one's."""
    assert moving.affine is not None and fixed.affine is not None
    voxel_mm = max(_FINEST_MM, float(np.prod(high_mm - low_mm) / _MOST_VOXELS) ** (1 / 3))
    affine = np.diag([voxel_mm, voxel_mm, voxel_mm, 1])
    affine[:3, 3] = low_mm
    points_mm = moved(affine, np.indices(np.ceil((high_mm - low_mm) / voxel_mm).astype(int) + 1, np.float32))
    to_moving = np.linalg.inv(matrix)
    target, in_fixed = _sampled(fixed, points_mm, (matrix @ moving.affine)[:3, :3], voxel_mm)
    source, in_moving = _sampled(moving, moved(to_moving, points_mm), (to_moving @ fixed.affine)[:3, :3], voxel_mm)
    in_both = in_fixed & in_moving
    shifts = _fitted_shifts(source, target, in_both)
    bent = _matched(_at(source, np.indices(source.shape, np.float32) + shifts), target, in_both)
    return Deformation(affine=affine, fixed=target, bent=bent, in_both=in_both, shifts=shifts, to_moving=to_moving)


def _at(values: Array, voxels: Array) -> Array:
    return np.asarray(scipy.ndimage.map_coordinates(values, voxels, np.float32, order=1, mode="nearest"))


def _blurred(values: Array, sigma: float | Array) -> Array:
    return np.asarray(scipy.ndimage.gaussian_filter(values, sigma, mode="nearest", truncate=2.5))


def _sampled(series: Series, points_mm: Array, other_steps_mm: Array, voxel_mm: float) -> tuple[Array, Mask]:
    """The scan at these points, no sharper than the other scan in any direction; and which of them it reaches."""
    assert series.affine is not None
    steps_mm = np.linalg.norm(series.affine[:3, :3], axis=0)
    others_mm = np.linalg.norm((series.affine[:3, :3] / steps_mm).T @ other_steps_mm, axis=1)
    # A voxel's own depth and the interpolation together blur by about half a step.
    sigmas = np.sqrt(np.maximum(np.maximum(others_mm, voxel_mm) ** 2 - steps_mm**2, 0)) / 2 / steps_mm
    voxels, shape = voxels_at(series, points_mm).reshape(3, -1), np.array(series.pixels.shape)
    first = np.clip(voxels.min(axis=1).astype(int), 0, shape - 1)
    stop = np.clip(voxels.max(axis=1).astype(int) + 2, first + 1, shape)
    part = _blurred(series.pixels[*map(slice, first, stop, strict=True)].astype(np.float32), sigmas)
    values = _at(part, voxels - first[:, None])
    values = (values - values.mean()) / (values.std() or 1)
    reached = ((voxels >= -0.5) & (voxels <= shape[:, None] - 0.5)).all(axis=0)
    return values.reshape(points_mm.shape[1:]), reached.reshape(points_mm.shape[1:])


def _matched(source: Array, target: Array, in_both: Mask) -> Array:
    """The source with the target's brightness: another contrast, and a coil that is brighter to one side."""
    places = np.indices(source.shape, np.float32) / max(source.shape)
    terms = np.stack([np.ones_like(source), source, source**2, *places, *(places * source)])
    known = terms[:, in_both].astype(float)
    weights = np.linalg.lstsq(known @ known.T, known @ target[in_both], rcond=1e-9)[0]
    return np.asarray(np.tensordot(weights.astype(np.float32), terms, 1))


def _fitted_shifts(source: Array, target: Array, in_both: Mask) -> Array:
    """From coarse to fine, each neighbourhood slides along its edges' gradient until the two images agree."""
    shifts = np.zeros((3, *source.shape), np.float32)
    voxels = np.indices(source.shape, np.float32)
    for size, rounds in _LEVELS:
        every = (slice(None, None, size),) * 3
        own_source, own_target = (_blurred(image, (size - 1) / 2)[every] for image in (source, target))
        own_voxels, own_shifts = np.indices(own_source.shape, np.float32), shifts[:, *every] / size
        target_slopes = np.array(np.gradient(own_target))
        for _ in range(rounds):
            bent = _matched(_at(own_source, own_voxels + own_shifts), own_target, in_both[every])
            slopes = (np.array(np.gradient(bent)) + target_slopes) / 2 * in_both[every]
            strength = _blurred(np.square(slopes).sum(axis=0), _WINDOW_VOXELS)
            strength += _FAINT_EDGE * strength.mean() + 1e-6
            for along, slope in zip(own_shifts, slopes, strict=True):
                step = 2 * _blurred(slope * (own_target - bent), _WINDOW_VOXELS) / strength
                along[:] = _blurred(along + np.clip(step, -0.5, 0.5), _STIFFNESS_VOXELS)
        shifts = size * np.stack([_at(along, voxels / size) for along in own_shifts])
    return shifts
