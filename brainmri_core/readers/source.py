"""What the readers share: limits, the tidying of pixels, and a series that is not yet loaded."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError, Progress, no_progress
from ..scan.orientation import reading_plane, reorientation_to
from ..scan.series import Series, SeriesInfo

MAX_PIXELS_PER_SLICE = 8192 * 8192
MAX_SLICES = 20_000
MAX_VOXELS = 2**31
LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])  # DICOM and ITK count towards the left and the back


@dataclass(frozen=True, eq=False)
class SeriesSource:
    """A series whose headers have been read. It holds no pixels."""

    info: SeriesInfo
    slice_count: int
    files: tuple[Path, ...]
    read: Callable[[Progress], Series]
    read_middle: Callable[[], Series] | None = None  # where one slice is cheaper to read than all
    warnings: tuple[str, ...] = ()  # about other files than those with its pixels

    def load(self, progress: Progress = no_progress) -> Series:
        return self._described(self.read(progress))

    def preview(self) -> Series:
        return self._described(self.read_middle()) if self.read_middle else self.load()

    def _described(self, series: Series) -> Series:
        """Discovery knows the study, and only the pixels show that an unnamed file holds labels."""
        info = replace(self.info, not_typed=self.info.not_typed or series.info.not_typed)
        if series.info == info and not self.warnings:
            return series
        return replace(series, info=info, warnings=self.warnings + series.warnings)


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """The items that share a key, in the order in which each key first comes."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def check_size(path: Path, slices: int, rows: int, columns: int) -> None:
    if min(slices, rows, columns) < 1:
        raise InputError(path, "the image has no pixels")
    if rows * columns > MAX_PIXELS_PER_SLICE:
        raise InputError(path, f"{columns} × {rows} pixels is over the limit of {MAX_PIXELS_PER_SLICE:,} a slice")
    if slices > MAX_SLICES:
        raise InputError(path, f"{slices:,} slices is over the limit of {MAX_SLICES:,} a series")
    if math.prod((slices, rows, columns)) > MAX_VOXELS:
        raise InputError(path, f"{slices} × {rows} × {columns} voxels is over the limit of {MAX_VOXELS:,} a series")


def luminance(colours: Array) -> Array:
    """(..., 3) to (...). Grey stored as colour comes back exactly."""
    if (colours[..., :1] == colours[..., 1:3]).all():
        return np.ascontiguousarray(colours[..., 0])
    return np.asarray(colours[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32), np.float32)


def without_gaps(values: Array) -> Array:
    """NaN and infinity become the darkest value there is."""
    if values.dtype.kind != "f" or (finite := np.isfinite(values)).all():
        return values
    return np.where(finite, values, values[finite].min() if finite.any() else 0)


def oriented(series: Series, stored_slice_axis: int | None) -> Series:
    """The series turned the way that it is read."""
    if series.affine is None:
        return series
    plane = series.plane
    if series.uneven_origins_mm is None:
        plane = reading_plane(series.pixels.shape, series.affine, stored_slice_axis)
    turn = reorientation_to(plane, series.affine)
    pixels = np.ascontiguousarray(turn.apply(series.pixels))
    to_old = turn.to_old_indices(pixels.shape)
    origins = series.uneven_origins_mm
    if origins is not None:
        origins = origins[:: -1 if 0 in turn.flipped else 1] + series.affine[:3, 1:3] @ to_old[1:3, 3]
    return replace(series, pixels=pixels, affine=series.affine @ to_old, uneven_origins_mm=origins, reorientation=turn)
