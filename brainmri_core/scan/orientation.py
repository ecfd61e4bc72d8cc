"""Directions in the patient, and the one way round in which each plane is shown.

Affines map (slice, row, column) to RAS+ mm. Planes follow the radiological convention.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from ..arrays import Array

PLANES = ("sagittal", "coronal", "axial")  # by the RAS axis that the slices advance along
# Where the slice, row and column indices point.
_DIRECTIONS = {"axial": "SPL", "coronal": "PIL", "sagittal": "RIP"}
_LETTERS = ("LR", "PA", "IS")


@dataclass(frozen=True)
class Reorientation:
    """A reordering of a volume's axes and then flips, which never resamples."""

    axes: tuple[int, ...] = (0, 1, 2)
    flipped: tuple[int, ...] = ()

    def apply(self, volume: Array) -> Array:
        return np.flip(volume.transpose(self.axes), self.flipped)

    def undo(self, volume: Array) -> Array:
        return np.flip(volume, self.flipped).transpose(np.argsort(self.axes).tolist())

    def to_old_indices(self, new_shape: tuple[int, ...]) -> Array:
        """The 4x4 matrix from new indices to old ones."""
        matrix = np.zeros((4, 4))
        matrix[3, 3] = 1
        for new, old in enumerate(self.axes):
            matrix[old, new], matrix[old, 3] = (-1, new_shape[new] - 1) if new in self.flipped else (1, 0)
        return matrix


def _patient_axes(affine: Array) -> tuple[int, ...]:
    """For each array axis, the RAS axis that it runs nearest to."""
    cosines = np.abs(affine[:3, :3]) / np.linalg.norm(affine[:3, :3], axis=0)
    return max(permutations(range(3)), key=lambda order: sum(cosines[order[axis], axis] for axis in range(3)))


def plane_name(affine: Array, slice_axis: int = 0) -> str:
    return PLANES[_patient_axes(affine)[slice_axis]]


def reorientation_to(plane: str, affine: Array) -> Reorientation:
    patient_axes = _patient_axes(affine)
    axes, flipped = [], []
    for new, letter in enumerate(_DIRECTIONS[plane]):
        patient_axis = next(axis for axis, pair in enumerate(_LETTERS) if letter in pair)
        old = patient_axes.index(patient_axis)
        axes.append(old)
        if (affine[patient_axis, old] > 0) != (letter == _LETTERS[patient_axis][1]):
            flipped.append(new)
    return Reorientation(tuple(axes), tuple(flipped))


def reading_plane(shape: tuple[int, ...], affine: Array, stored_slice_axis: int | None = None) -> str:
    """The plane to read a volume in, whatever its file's axis order.

    Thick slices and slabs stay in their plane. A whole head with about cubic voxels is read axially.
    """
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    extent = spacing * shape
    thick = spacing.max() > 1.5 * np.median(spacing)
    if min(shape) >= 64 and not thick and extent.min() > 0.5 * extent.max():
        return "axial"
    if stored_slice_axis is not None:
        return plane_name(affine, stored_slice_axis)
    return plane_name(affine, int(spacing.argmax() if thick and min(shape) > 1 else np.argmin(shape)))


def direction_letters(vector: Array) -> str:
    """Where a RAS+ vector points, such as "L", or "LP" where it is oblique."""
    unit = vector / np.linalg.norm(vector)
    return "".join(_LETTERS[axis][int(unit[axis] > 0)] for axis in np.argsort(-np.abs(unit)) if abs(unit[axis]) > 0.25)


def edge_letters(affine: Array | None) -> tuple[str, ...]:
    """The letters at a slice's top, bottom, left and right; none where the orientation is unknown."""
    if affine is None:
        return ()
    down, right = affine[:3, 1], affine[:3, 2]
    return tuple(direction_letters(vector) for vector in (-down, down, -right, right))
