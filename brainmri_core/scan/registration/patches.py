"""Refining a rigid movement by the correlation of many small patches.

Within a centimetre, one sequence's brightness is close to a linear function of another's, of either sign. So each
patch is scored by its squared correlation, which ignores the contrast and the coil's shading. Patches that have no
counterpart, in a skull that the other scan lacks or a tumour that has changed, correlate poorly and lose their weight.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...arrays import Array
from .movements import moved, rigid
from .volumes import Volume

# A patch's voxels around its centre: every second one of a ball, five voxels across.
_PATTERN = np.array(
    [step for step in product(range(-2, 3), repeat=3) if sum(step) % 2 == 0 and np.dot(step, step) <= 6]
).T
_NOISE = 0.004  # brightness differences below this are not structure
_UNEXPLAINED_FLOOR = 0.15  # keeps a few perfect patches from outweighing the rest
_STEP_GAIN = 1.6  # noise in the gradients makes Gauss-Newton steps too short
_NEARBY_MM = 6.0
_LEAST_OVERLAP = 0.2  # of the patches; so few can be made to agree by chance
_AMPLE_OVERLAP_ML = 300.0  # about a slab of 2 cm through the brain


@dataclass(frozen=True)
class Patches:
    points_mm: Array  # (3, patch, voxel)
    values: Array  # (patch, voxel)
    present: Array  # (patch, voxel): 1 within the scan, 0 beyond its edge
    tissue_ml: float  # that they were drawn from

    @classmethod
    def of(cls, volume: Volume, count: int) -> Patches:
        """Patches from all over the tissue, more of them where it has edges. Always the same for the same volume."""
        random = np.random.default_rng(0)
        candidates = np.flatnonzero(volume.tissue)
        centres = np.array(np.unravel_index(random.choice(candidates, 2 * count), volume.values.shape))
        # Interpolation blurs least on the voxels' centres. Were all patches there, that would bias the fit.
        places = centres + random.uniform(-0.5, 0.5, centres.shape)
        points_mm = volume.to_patient((places[:, :, None] + _PATTERN[:, None, :]).astype(np.float32))
        values, _, inside = _interpolated(volume, points_mm)
        chosen = np.argsort(-values.std(axis=1) * random.random(len(values)))[:count]
        return cls(
            points_mm=points_mm[:, chosen],
            values=values[chosen],
            present=inside[chosen].astype(np.float32),
            tissue_ml=len(candidates) * volume.voxel_mm**3 / 1000,
        )


@dataclass(frozen=True)
class _Overlay:
    """The patches laid on another volume. Each patch's values have zero mean and a length of at most 1."""

    own: Array
    other: Array
    slopes: Array  # (3, patch, voxel): how `other` changes per mm that the patch moves
    points_mm: Array
    present: Array
    correlations: Array  # (patch,); 0 where a patch lies mostly outside


def _interpolated(volume: Volume, points_mm: Array) -> tuple[Array, Array, Array]:
    """Trilinear values, their gradient per mm, and whether each point is within the volume."""
    to_voxels = np.linalg.inv(volume.affine)
    voxels = moved(to_voxels, points_mm)
    last = np.reshape(volume.values.shape, (3, 1, 1)).astype(np.float32) - 1
    clipped = np.clip(voxels, 0, last - np.float32(0.001))
    inside = (np.abs(voxels - clipped) < 0.25).all(axis=0)
    corner = np.floor(clipped)
    down_slices, down_rows, down_columns = clipped - corner
    _, rows, columns = volume.values.shape
    index = corner.astype(np.intp)
    offsets = np.array([rows * columns, columns, 1]) @ np.indices((2, 2, 2)).reshape(3, -1)
    cube = volume.values.take((index[0] * rows + index[1]) * columns + index[2] + offsets[:, None, None])

    slice_slopes = cube[4:] - cube[:4]
    square = cube[:4] + down_slices * slice_slopes
    row_slopes = square[2:] - square[:2]
    line = square[:2] + down_rows * row_slopes
    column_slope = line[1] - line[0]
    slice_slopes = slice_slopes[:2] + down_rows * (slice_slopes[2:] - slice_slopes[:2])
    slopes = np.array(
        [
            slice_slopes[0] + down_columns * (slice_slopes[1] - slice_slopes[0]),
            row_slopes[0] + down_columns * (row_slopes[1] - row_slopes[0]),
            column_slope,
        ]
    )
    per_mm = to_voxels[:3, :3].T.astype(np.float32) @ slopes.reshape(3, -1)
    return line[0] + down_columns * column_slope, per_mm.reshape(slopes.shape), inside


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("...pv,pv->...p", first, second))


def _centred(values: Array, present: Array) -> Array:
    means = _dot(values, present) / np.maximum(present.sum(axis=1), 1)
    return np.asarray((values - means[..., None]) * present)


def _length(centred: Array) -> Array:
    return np.asarray(np.sqrt(_dot(centred, centred) + centred.shape[1] * _NOISE**2)[:, None])


def _overlay(patches: Patches, volume: Volume, matrix: Array) -> _Overlay:
    points_mm = moved(matrix, patches.points_mm)
    values, slopes, inside = _interpolated(volume, points_mm)
    present = patches.present * inside
    present *= present.mean(axis=1, keepdims=True) > 0.4
    own, other = _centred(patches.values, present), _centred(values, present)
    other_length = _length(other)
    own, other = own / _length(own), other / other_length
    return _Overlay(
        own=own,
        other=other,
        slopes=slopes / other_length,
        points_mm=points_mm,
        present=present,
        correlations=_dot(own, other),
    )


def _step(overlay: _Overlay, centre_mm: Array) -> Array:
    """The Gauss-Newton step, as a rotation vector about the centre and a shift."""
    x, y, z = overlay.points_mm - centre_mm.astype(np.float32)[:, None, None]
    along_x, along_y, along_z = overlay.slopes
    turns = [y * along_z - z * along_y, z * along_x - x * along_z, x * along_y - y * along_x]
    jacobian = _centred(np.array([*turns, along_x, along_y, along_z]), overlay.present)
    jacobian -= _dot(jacobian, overlay.other)[..., None] * overlay.other  # a change of contrast is no movement

    correlations = overlay.correlations[:, None]
    root_weights = 1 / np.sqrt(1 - correlations**2 + _UNEXPLAINED_FLOOR)
    jacobian = (jacobian * (correlations * root_weights)).reshape(6, -1)
    residuals = ((overlay.own - correlations * overlay.other) * root_weights).ravel()
    curvature = (jacobian @ jacobian.T).astype(float)
    return np.asarray(_STEP_GAIN * np.linalg.lstsq(curvature, jacobian @ residuals, rcond=1e-7)[0])


def refine(patches: Patches, volume: Volume, matrix: Array, steps: int) -> Array:
    """Improve `matrix`, which takes the patches' RAS+ mm to the volume's."""
    head_radius_mm = 70
    own_centre_mm = patches.points_mm.mean(axis=(1, 2), dtype=float)
    for _ in range(steps):
        centre_mm = moved(matrix, own_centre_mm)
        turn, shift_mm = np.split(_step(_overlay(patches, volume, matrix), centre_mm), 2)
        travel_mm = np.linalg.norm(turn) * head_radius_mm + np.linalg.norm(shift_mm)
        trusted = min(1.0, 1.5 * volume.voxel_mm / max(float(travel_mm), 1e-9))
        matrix = rigid(turn * trusted, shift_mm * trusted, centre_mm) @ matrix
        if travel_mm < 0.015 * volume.voxel_mm:
            break
    return matrix


def likeness(patches: Patches, volume: Volume, matrix: Array) -> float:
    """A score to rank placements by. The fourth power leaves little to the weak correlations that chance gives."""
    return float(np.mean(_overlay(patches, volume, matrix).correlations ** 4))


def detail_in_line(patches: Patches, volume: Volume, matrix: Array) -> float:
    """0 to 1: how much better the patches correlate here than a few millimetres away.

    Any two heads correlate somewhat, wherever they lie; only the same head does so at one place alone. A thin
    overlap also finds such places by chance, so it counts for less, and less again if it is only a rim of the patches.
    """
    here = _overlay(patches, volume, matrix).correlations ** 2
    compared = here > 0
    share = float(compared.mean())
    if share < _LEAST_OVERLAP:
        return 0.0
    overlap_ml = share * patches.tissue_ml
    weight = min(1.0, share * overlap_ml / _AMPLE_OVERLAP_ML)
    nearby = []
    for shift_mm in np.vstack([np.eye(3), -np.eye(3)]) * _NEARBY_MM:
        shifted = rigid(np.zeros(3), shift_mm, np.zeros(3)) @ matrix
        nearby.append(_overlay(patches, volume, shifted).correlations ** 2)
    by_chance = np.sum(nearby, axis=0) / np.maximum(np.count_nonzero(nearby, axis=0), 1)
    gains = (here - by_chance) / (1 - np.minimum(by_chance, 0.9))
    return weight * float(np.clip(gains[compared].mean(), 0, 1))
