"""One slice as the methods see it, and the cache of what they have computed from it."""

from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, Concatenate

import numpy as np

from ..arrays import Array, Mask, percentiles, resize, resize_mask, scaled_shape, to_grey_levels
from ..scan.series import Series
from ..segment.anatomy import brain_mask
from ..segment.framing import SquareFrame, head_frame, with_dark_padding
from ..segment.regions import Point

WORKING_SIDE_PX = 512  # larger slices are shrunk to this
REFERENCE_SIDE_PX = 256  # what the papers' sizes in pixels refer to


class Slice:
    def __init__(self, pixels: Array, aspect: float = 1.0, point: Point | None = None, sequence: str = "") -> None:
        self.pixels, self.aspect, self.sequence = pixels, aspect, sequence
        self.point = point  # where the user clicked, to choose the region
        self.focus: Mask | None = None  # the lesion that was found or clicked, in the shape of `pixels`
        self.stages: dict[Callable[..., Any], dict[Hashable, Any]] = {}

    @classmethod
    def of(cls, series: Series, index: int, point: Point | None = None) -> Slice:
        return cls(series.pixels[index], series.aspect, point, series.info.sequence)

    @cached_property
    def values(self) -> Array:
        """The working image: square pixels, at most 512 a side, with padding as dark as air."""
        longest = round(max(self.pixels.shape[0] * self.aspect, self.pixels.shape[1]))
        shape = scaled_shape(self.pixels.shape, min(max(longest, 32), WORKING_SIDE_PX), self.aspect)
        return resize(with_dark_padding(self.pixels.astype(np.float32)), shape)

    @cached_property
    def grey(self) -> Array:
        """The working image in 256 levels, whatever the file's own scale."""
        return to_grey_levels(self.values, *percentiles(self.values[::2, ::2], 0.5, 99.9))

    @property
    def scale(self) -> float:
        """Working pixels for each pixel of a 256² slice."""
        return float(max(self.values.shape)) / REFERENCE_SIDE_PX

    @property
    def is_blank(self) -> bool:
        return bool(self.values.min() == self.values.max())

    @cached_property
    def brain(self) -> Mask:
        return brain_mask(self.grey)

    @cached_property
    def frame(self) -> SquareFrame:
        return head_frame(self.values)

    @cached_property
    def head(self) -> Array:
        """The square around the head, at the papers' size."""
        return self.framed(self.grey)

    @cached_property
    def head_brain(self) -> Mask:
        return self.framed(self.brain) > 0

    @property
    def working_point(self) -> Point | None:
        if self.point is None:
            return None
        (row, column), (rows, columns) = self.point, np.divide(self.values.shape, self.pixels.shape)
        return (row + 0.5) * rows - 0.5, (column + 0.5) * columns - 0.5

    @property
    def head_point(self) -> Point | None:
        if (point := self.working_point) is None:
            return None
        scale = REFERENCE_SIDE_PX / self.frame.rows
        return (point[0] - self.frame.top) * scale, (point[1] - self.frame.left) * scale

    def framed(self, working: Array) -> Array:
        """8-bit values or a mask, from the working image to the square around the head."""
        return np.rint(self.frame.cut(working, REFERENCE_SIDE_PX)).astype(np.uint8)

    def unframed(self, square: Array) -> Array:
        if square.dtype == bool:
            return self.unframed(square * np.uint8(255)) > 127
        return self.frame.paste(square, self.values.shape)

    def native(self, working: Mask) -> Mask:
        return resize_mask(working, self.pixels.shape)


def stage[**Arguments, Value](
    compute: Callable[Concatenate[Slice, Arguments], Value],
) -> Callable[Concatenate[Slice, Arguments], Value]:
    """Remember a stage's result on its slice, for the trained settings and for the latest others."""

    @wraps(compute)
    def cached(slice_: Slice, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        known, key = slice_.stages.setdefault(compute, {}), (arguments, tuple(keywords.items()))
        value: Value = known.pop(key) if key in known else compute(slice_, *arguments, **keywords)
        known[key] = value
        if len(known) > 2:
            del known[next(iter(known))]
        return value

    return cached
