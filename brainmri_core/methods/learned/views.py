"""A volume as the network sees it: upright, framed slices in up to three planes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array, percentiles
from ...classify.network import Seen
from ...scan.orientation import Reorientation, plane_name, reorientation_to
from ...scan.series import Series
from ...segment.framing import CLOSE_UP_SIDE_PX, INPUT_SIDE_PX, SquareFrame, cut_out, network_input, with_dark_padding
from ...segment.lesion_map import interpolation, regridded

MAP_SIDE_PX = INPUT_SIDE_PX // 2
MARGIN_MM = 7.0  # around a lesion, in the boxes that hold it
_SKULL_HEIGHT_MM = 180.0  # from the crown; the skull ends at about 150
_THICK_MM = 2.75
# Assumed where a stack has no geometry.
_FIELD_OF_VIEW_MM, _HEAD_HEIGHT_MM, _THICKEST_SLICE_MM = 230.0, 160.0, 5.0
# Other planes than the series' own need a whole head, and say less the thicker its slices are.
_WHOLE_HEAD_MM, _THIN_SLICE_MM, _THICKEST_REFORMATTED_MM = 100.0, 2.5, 7.0


class Shot(NamedTuple):
    """One image to show the network."""

    axis: int  # the one across its plane
    at: int  # its index along that axis
    frame: SquareFrame  # over the other two axes, in their order
    mirrored: bool = False


@dataclass(frozen=True, kw_only=True)
class View:
    shot: Shot
    seen: Seen  # its maps are turned back to the order of the series' axes
    lesion_probability: float = 1.0  # of a lesion anywhere on the slice

    def believed(self) -> View:
        """With one map, of any abnormality. It fades where the network thinks that the slice has no lesion."""
        belief = min(1.0, 2 * self.lesion_probability)
        return replace(self, seen=replace(self.seen, maps=belief * abnormality(self.seen.maps)[None]))

    def on(self, grid: Sequence[Array]) -> Array:
        """Its maps at the grid's positions in its plane."""
        return regridded(self.seen.maps, self.shot.frame.positions(MAP_SIDE_PX), in_plane(grid, self.shot.axis))


def abnormality(maps: Array) -> Array:
    """The probability of any of the outlines, from (channel, ...) maps."""
    return np.asarray(np.maximum(maps[0], maps[-1]))


def in_plane(by_axis: Sequence[Array] | Array, axis: int) -> list[Array]:
    return [own for other, own in enumerate(by_axis) if other != axis]


class Head:
    """Where the head lies in a series of several slices, and how to cut images from it."""

    def __init__(self, series: Series) -> None:
        self.series, self.shape = series, np.array(series.pixels.shape)
        self.spacing_mm = _spacing_mm(series)
        self.low, self.high = _head_corners(series.pixels, self.spacing_mm)
        self.can_reformat = series.affine is not None and series.uneven_origins_mm is None
        slice_mm, whole_head = self.spacing_mm[0], self.shape[0] * self.spacing_mm[0] >= _WHOLE_HEAD_MM
        # How much each plane counts, by the axis across it.
        self.weights = {0: 1.0}
        if self.can_reformat and whole_head and slice_mm <= _THICKEST_REFORMATTED_MM:
            self.weights |= dict.fromkeys((1, 2), min(1.0, float(_THIN_SLICE_MM / slice_mm) ** 2))

    def is_thick(self, axis: int) -> bool:
        """Whether one slice across this axis is deep enough to hold a lesion by itself."""
        return bool(self.spacing_mm[axis] >= _THICK_MM)

    @property
    def skull(self) -> tuple[Array, Array]:
        """The corners of the head's box without the neck, whose muscle and fat can look like a mass."""
        low, high = self.low.copy(), self.high.copy()
        if self.series.affine is not None and self.series.uneven_origins_mm is None:
            rise_mm = self.series.affine[2, :3]  # for a step along each axis
            axis = int(np.abs(rise_mm / self.spacing_mm).argmax())
            depth = _SKULL_HEIGHT_MM / abs(rise_mm[axis])
            if rise_mm[axis] > 0:
                low[axis] = max(low[axis], high[axis] - depth)
            else:
                high[axis] = min(high[axis], low[axis] + depth)
        return low, high

    def indices(self, axis: int, step_mm: float, low: float, high: float) -> list[int]:
        """Slices from low to high, about `step_mm` apart; every one where they are nearly that thick."""
        first, last = max(0, int(np.ceil(low))), min(int(self.shape[axis]) - 1, int(high))
        step = max(1, int(step_mm / self.spacing_mm[axis] + 0.25))
        return list(range(first + (last - first) % step // 2, last + 1, step))

    def grid(self, low: Array, high: Array, step_mm: float) -> list[Array]:
        """Positions along each axis, no finer than the voxels."""
        low, high = np.maximum(np.floor(low), 0), np.minimum(np.ceil(high), self.shape - 1)
        steps = np.maximum(np.rint(step_mm / self.spacing_mm), 1)
        ranges = zip(low, high, steps, strict=True)
        return [np.minimum(np.arange(first, last + step, step), last) for first, last, step in ranges]

    def frame(self, axis: int, around: Array | None = None) -> SquareFrame:
        """Around the head; or a close-up, as near to being centred on a voxel as stays inside that."""
        side_mm = 1.04 * max(in_plane((self.high - self.low + 1) * self.spacing_mm, axis))
        centre = (self.low + self.high + 1) / 2
        if around is not None:
            slack = side_mm * (1 - INPUT_SIDE_PX / CLOSE_UP_SIDE_PX) / 2 / self.spacing_mm
            centre, side_mm = (
                np.clip(around, centre - slack, centre + slack),
                side_mm * INPUT_SIDE_PX / CLOSE_UP_SIDE_PX,
            )
        (row, column), (row_mm, column_mm) = in_plane(centre, axis), in_plane(self.spacing_mm, axis)
        return SquareFrame.around(float(row), float(column), float(side_mm / column_mm), float(row_mm / column_mm))

    def turn(self, shot: Shot) -> Reorientation:
        """Sets (channel, row, column) arrays the way round that the network was trained on."""
        axes, flipped = (0, 1, 2), set[int]()
        if (affine := self.series.affine) is not None:
            upright = reorientation_to(plane_name(affine, shot.axis), affine)
            axes = (0, 1, 2) if upright.axes[1] < upright.axes[2] else (0, 2, 1)
            flipped = set(upright.flipped) - {0}
        return Reorientation(axes, tuple(flipped ^ {2} if shot.mirrored else flipped))

    def is_blank(self, index: int) -> bool:
        """Whether one of the series' own slices holds nothing, as one that was lost does."""
        sample = self.series.pixels[index, ::4, ::4]
        return bool(sample.min() == sample.max())

    def image(self, shot: Shot) -> Array:
        pixels = np.moveaxis(self.series.pixels, shot.axis, 0)[shot.at].astype(np.float32, order="C")
        return self.turn(shot).apply(network_input(cut_out(with_dark_padding(pixels), shot.frame)))

    def view(self, shot: Shot, seen: Seen, lesion_probability: float = 1.0) -> View:
        return View(
            shot=shot, seen=replace(seen, maps=self.turn(shot).undo(seen.maps)), lesion_probability=lesion_probability
        )

    def fuse(self, views: Sequence[View], grid: Sequence[Array]) -> Array:
        """(channel, *grid): each plane's maps are interpolated between its slices, and the planes averaged."""
        axes = sorted({view.shot.axis for view in views})
        weights = [self.weights.get(axis, min(self.weights.values())) for axis in axes]
        total = np.zeros((len(views[0].seen.maps), *map(len, grid)), np.float32)
        for axis, weight in zip(axes, weights, strict=True):
            own = [view for view in views if view.shot.axis == axis]
            indices, which, repeats = np.unique([view.shot.at for view in own], return_inverse=True, return_counts=True)
            across = (interpolation(indices, grid[axis]) / repeats * weight / sum(weights))[:, which].astype(np.float32)
            total += np.moveaxis(np.tensordot(across, np.stack([view.on(grid) for view in own]), 1), 0, axis + 1)
        return total


def _spacing_mm(series: Series) -> Array:
    """Along each axis. Where the file gives none, or one that no head could have, a usual one is assumed."""
    width_px = max(series.pixels.shape[1] * series.aspect, series.pixels.shape[2])
    stated, extents = series.pixel_spacing_mm, series.slice_extents_mm
    pixel_mm, slice_mm = _FIELD_OF_VIEW_MM / width_px, min(_HEAD_HEIGHT_MM / len(series.pixels), _THICKEST_SLICE_MM)
    if stated and 0.2 < stated[1] / pixel_mm < 4:
        pixel_mm, slice_mm = stated[1], slice_mm if extents is None else max(float(np.median(extents)), 0.01)
    return np.array([slice_mm, pixel_mm * series.aspect, pixel_mm])


def _head_corners(pixels: Array, spacing_mm: Array) -> tuple[Array, Array]:
    """The lowest and highest voxel of the box that holds nearly all the tissue."""
    steps = np.clip((3 / spacing_mm).astype(int), 1, np.maximum(np.array(pixels.shape) // 32, 1))
    coarse = pixels[:: steps[0], :: steps[1], :: steps[2]].astype(np.float32)
    coarse = np.stack([with_dark_padding(image) for image in coarse])
    darkest, brightest = percentiles(coarse, 3, 99.5)
    tissue = coarse > darkest + 0.12 * (brightest - darkest)
    low, high = np.zeros(3), np.array(pixels.shape) - 1.0
    for axis, step in enumerate(steps):
        areas = np.moveaxis(tissue, axis, 0).sum(axis=(1, 2))
        occupied = np.flatnonzero(areas > 0.03 * areas.max())
        if len(occupied) > 1:
            low[axis], high[axis] = max(0, (occupied[0] - 0.5) * step), min(high[axis], (occupied[-1] + 0.5) * step)
    return low, high
