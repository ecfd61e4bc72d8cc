"""The sizes of a series' voxels. Grids can be sheared, and slices unevenly spaced or missing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..scan.series import Series
from ..segment.voxels import Voxels

Spacing = tuple[float, float]  # mm between rows and between columns

_GAP_RATIO = 2.5  # one missing slice doubles an interval, and is no gap
_SURE_GAP_MM = 10.0
_LONGEST_BRIDGED_MM = 15.0  # across a shorter gap, a lesion that shows on both sides is taken to go on


@dataclass(frozen=True)
class Grid:
    series: Series
    typed_spacing_mm: Spacing | None = None  # stands in where the file gives none

    @property
    def spacing_mm(self) -> Spacing | None:
        return self.series.pixel_spacing_mm or self.typed_spacing_mm

    @property
    def unit(self) -> str:
        return "mm" if self.spacing_mm else "px"

    @cached_property
    def in_plane(self) -> Array:
        """The 2x2 matrix by which a (row, column) on its left becomes a point on square axes, in `unit`."""
        if self.series.affine is None:
            return np.diag(self.spacing_mm or (self.series.aspect, 1.0))
        steps = self.series.affine[:3, 1:3]
        return np.asarray(np.linalg.cholesky(steps.T @ steps))

    @property
    def pixel_area(self) -> float:
        return float(np.linalg.det(self.in_plane))

    def positions(self, voxels: Array) -> Array:
        """(n, 3) voxels, whole or not, as points on square axes in `unit`. Without geometry, slices are 1 apart."""
        affine, origins = self.series.affine, self.series.origins_mm
        if affine is None or origins is None:
            return np.column_stack([voxels[:, 0], voxels[:, 1:] @ self.in_plane])
        nearest = np.clip(np.rint(voxels[:, 0]), 0, len(origins) - 1).astype(int)
        from_origin = np.column_stack([voxels[:, 0] - nearest, voxels[:, 1:]])
        return np.asarray(origins[nearest] + from_origin @ affine[:3, :3].T)

    @cached_property
    def intervals_mm(self) -> Array | None:
        """From each slice to the next. None for a single slice, and without geometry."""
        if self.series.origins_mm is None or self.series.slice_normal is None or len(self.series.pixels) < 2:
            return None
        return np.asarray(np.abs(np.diff(self.series.origins_mm @ self.series.slice_normal)))

    @cached_property
    def usual_interval_mm(self) -> float | None:
        return None if self.intervals_mm is None else float(np.percentile(self.intervals_mm, 50, method="lower"))

    @cached_property
    def gaps(self) -> frozenset[int]:
        """The slices after which several are missing."""
        intervals, usual = self.intervals_mm, self.usual_interval_mm
        if intervals is None or usual is None:
            return frozenset()
        padded = np.pad(intervals, 1, constant_values=usual)
        beside = np.maximum(padded[:-2], padded[2:])
        is_gap = (intervals > _GAP_RATIO * beside) | (intervals > max(_GAP_RATIO * usual, _SURE_GAP_MM))
        return frozenset(np.flatnonzero(is_gap).tolist())

    def slabs(self, voxels: Voxels) -> list[Voxels]:
        """The set, divided at gaps so long that nothing can be said to cross them."""
        intervals = self.intervals_mm
        cuts = [gap + 1 for gap in sorted(self.gaps) if intervals is not None and intervals[gap] > _LONGEST_BRIDGED_MM]
        if not cuts:
            return [voxels]
        return [voxels.on_slices(*ends) for ends in zip([0, *cuts], [*cuts, len(self.series.pixels)], strict=True)]

    def is_cut_off(self, voxels: Voxels) -> bool:
        """Whether it ends on the first or the last slice, or at a gap."""
        count, slices = len(self.series.pixels), voxels.box[0]
        open_ends = {-1, count - 1} | self.gaps
        return count > 1 and (slices.start - 1 in open_ends or slices.stop - 1 in open_ends)

    def volume_ml(self, voxels: Voxels) -> float | None:
        """Each slice stands for half the way to each neighbour, but not into a gap that the set does not cross."""
        if self.intervals_mm is None:
            return None
        filled = set(voxels.slices)
        intervals = self.intervals_mm.copy()
        for gap in self.gaps:
            if intervals[gap] > _LONGEST_BRIDGED_MM or not {gap, gap + 1} <= filled:
                intervals[gap] = self.usual_interval_mm
        padded = np.pad(intervals, 1, mode="edge")
        depths_mm = (padded[:-1] + padded[1:]) / 2
        return float(voxels.slice_counts @ depths_mm[voxels.box[0]]) * self.pixel_area / 1000
