"""Probabilities of lesion on a coarse grid over part of a series, and how they are brought to its voxels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from ..scan.sections import Box, Voxel


def interpolation(known: Array, wanted: Array, reach: float = np.inf) -> Array:
    """The (wanted, known) matrix of linear interpolation between ascending positions.

    The end values carry on for `reach`, and beyond that there is nothing.
    """
    place = np.interp(wanted, known, np.arange(len(known)))
    weights = np.maximum(1 - np.abs(place[:, None] - np.arange(len(known))), 0)
    near = (wanted >= known[0] - reach) & (wanted <= known[-1] + reach)
    return np.asarray(weights * near[:, None], np.float32)


def regridded(values: Array, known: Sequence[Array], wanted: Sequence[Array]) -> Array:
    """`values`, whose last axes lie at the `known` positions, at the `wanted` ones. Outside them it is 0."""
    for axis, (own, others) in enumerate(zip(known, wanted, strict=True), values.ndim - len(known)):
        half_step = (own[-1] - own[0]) / max(1, len(own) - 1) / 2
        matrix = interpolation(own, others, reach=max(half_step, 0.5))
        values = np.moveaxis(np.tensordot(matrix, values, (1, axis)), 0, axis)
    return values


@dataclass(frozen=True, eq=False, kw_only=True)
class LesionMap:
    levels: Array = field(repr=False)  # (channel, slice, row, column), 0 to 255; channels as in `Seen.maps`
    positions: tuple[Array, ...] = field(repr=False)  # of the grid along each axis, in the series' indices

    @classmethod
    def of(cls, probabilities: Array, positions: Sequence[Array]) -> LesionMap:
        return cls(levels=np.rint(probabilities * 255).astype(np.uint8), positions=tuple(positions))

    def box(self, shape: tuple[int, ...]) -> Box:
        """The voxels that it covers."""
        slices, rows, columns = (
            slice(max(0, int(np.floor(own[0]))), max(0, min(length, int(np.ceil(own[-1])) + 1)))
            for own, length in zip(self.positions, shape, strict=True)
        )
        return slices, rows, columns

    def within(self, box: Box, channel: int) -> Array:
        """One channel's probabilities at the voxels of a box. A map of one channel gives that for every one."""
        levels = self.levels[min(channel, len(self.levels) - 1)] / np.float32(255)
        return regridded(levels, self.positions, [np.arange(part.start, part.stop) for part in box])

    @property
    def surest_voxel(self) -> Voxel:
        """The middle of the most probable part, and inside it."""
        total = self.levels.sum(axis=0, dtype=np.int16)
        surest = np.argwhere(total >= 0.9 * total.max())
        place = surest[np.abs(surest - surest.mean(axis=0)).sum(axis=1).argmin()]
        index, row, column = (max(0, round(own[at])) for own, at in zip(self.positions, place, strict=True))
        return index, row, column
