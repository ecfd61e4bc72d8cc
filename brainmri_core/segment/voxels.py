"""Sets of voxels, small and quick enough to keep one for each step of an undo history."""

import base64
import math
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ..arrays import Array, Mask
from ..scan.sections import Box, Voxel


def _box(start: Iterable[int], stop: Iterable[int]) -> Box:
    slices, rows, columns = (slice(int(first), int(last)) for first, last in zip(start, stop, strict=True))
    return slices, rows, columns


@dataclass(frozen=True, eq=False)
class Voxels:
    """It never changes. `Voxels()` is the empty set; make any other with `of` or `in_plane`.

    Only the box around the set is kept, with eight columns in a byte. Bytes start at multiples of eight columns, so
    that two sets are combined byte by byte, without shifting.
    """

    _start: Voxel = (0, 0, 0)  # the slice, row and byte at which `_bits` lies
    _bits: Array = field(default_factory=lambda: np.zeros((0, 0, 0), np.uint8), repr=False)

    @classmethod
    def of(cls, mask: Mask, corner: Iterable[int] = (0, 0, 0)) -> Voxels:
        """The true voxels of a (slice, row, column) mask, whose first voxel lies at `corner`."""
        first_slice, top, left = map(int, corner)
        byte, bit = divmod(left, 8)
        if bit:
            mask = np.pad(mask, ((0, 0), (0, 0), (bit, 0)))
        return cls._trimmed((first_slice, top, byte), np.packbits(mask, axis=2))

    @classmethod
    def in_plane(cls, axis: int, index: int, mask: Mask) -> Voxels:
        """The true pixels of the plane at `index` along `axis`. The mask has the other two axes, in order."""
        corner = [index if other == axis else 0 for other in range(3)]
        return cls.of(np.expand_dims(mask, axis), corner)

    @classmethod
    def filling(cls, shape: tuple[int, ...]) -> Voxels:
        """Every voxel of a volume."""
        row = np.packbits(np.ones(shape[2], bool))
        return cls((0, 0, 0), np.broadcast_to(row, (shape[0], shape[1], len(row))))

    @classmethod
    def union(cls, sets: Iterable[Voxels]) -> Voxels:
        return reduce(cls.__or__, sets, cls())

    @classmethod
    def _trimmed(cls, start: Iterable[int], bits: Array) -> Voxels:
        if not bits.size or not len(slices := np.flatnonzero(bits.max(axis=(1, 2)))):
            return cls()
        shadow = bits[slices[0] : slices[-1] + 1].max(axis=0)
        used = (slices, np.flatnonzero(shadow.any(axis=1)), np.flatnonzero(shadow.any(axis=0)))
        low, high = [int(indices[0]) for indices in used], [int(indices[-1]) + 1 for indices in used]
        first_slice, top, byte = np.add(list(start), low).tolist()
        return cls((first_slice, top, byte), bits[_box(low, high)].copy())

    @cached_property
    def _stop(self) -> tuple[int, ...]:
        return tuple(first + size for first, size in zip(self._start, self._bits.shape, strict=True))

    def _bits_between(self, start: Array | tuple[int, ...], stop: Array | tuple[int, ...]) -> Array:
        """A new array of the bytes in another box, which are zero outside this set's own."""
        bits = np.zeros(np.subtract(stop, start), np.uint8)
        low, high = np.maximum(start, self._start), np.minimum(stop, self._stop)
        if (low < high).all():
            bits[_box(low - start, high - start)] = self._bits[_box(low - self._start, high - self._start)]
        return bits

    def _is_near(self, other: Voxels) -> bool:
        """Whether the two boxes meet."""
        edges = zip(self._start, self._stop, other._start, other._stop, strict=True)
        return all(max(start, other_start) < min(stop, other_stop) for start, stop, other_start, other_stop in edges)

    # An operation that changes nothing returns the set itself, with all that it has cached.
    def __and__(self, other: Voxels) -> Voxels:
        if not self._is_near(other):
            return Voxels()
        start, stop = np.maximum(self._start, other._start), np.minimum(self._stop, other._stop)
        return Voxels._trimmed(start, self._bits_between(start, stop) & other._bits_between(start, stop))

    def __sub__(self, other: Voxels) -> Voxels:
        if not (shared := self & other):
            return self
        return Voxels._trimmed(self._start, self._bits ^ shared._bits_between(self._start, self._stop))

    def __or__(self, other: Voxels) -> Voxels:
        if not self:
            return other
        if not other - self:
            return self
        first_slice, top, byte = np.minimum(self._start, other._start).tolist()
        start, stop = (first_slice, top, byte), np.maximum(self._stop, other._stop)
        return Voxels(start, self._bits_between(start, stop) | other._bits_between(start, stop))

    def __bool__(self) -> bool:
        return self._bits.size > 0

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Voxels):
            return NotImplemented
        return self is other or (self._start == other._start and np.array_equal(self._bits, other._bits))

    def __hash__(self) -> int:
        return hash((self._start, self._bits.shape))

    def __contains__(self, voxel: Voxel) -> bool:
        return bool(self.within(_box(voxel, np.add(voxel, 1))).any())

    @cached_property
    def slice_counts(self) -> Array:
        """The number of voxels on each slice of `box`."""
        return np.asarray(np.bitwise_count(self._bits).sum(axis=(1, 2), dtype=np.int64))

    @property
    def count(self) -> int:
        return int(self.slice_counts.sum())

    @property
    def slices(self) -> list[int]:
        """The slices on which there is a voxel."""
        return [self._start[0] + int(offset) for offset in np.flatnonzero(self.slice_counts)]

    @cached_property
    def box(self) -> Box:
        """The smallest that holds the set."""
        if not self:
            return _box((0, 0, 0), (0, 0, 0))
        shadow = np.bitwise_or.reduce(np.bitwise_or.reduce(self._bits, axis=0), axis=0)
        columns = (8 * self._start[2] + np.flatnonzero(np.unpackbits(shadow))).tolist()
        return _box((*self._start[:2], columns[0]), (*self._stop[:2], columns[-1] + 1))

    @property
    def corner(self) -> Voxel:
        slices, rows, columns = self.box
        return slices.start, rows.start, columns.start

    @property
    def region(self) -> Mask:
        """The mask inside `box`."""
        return self.within(self.box)

    def within(self, box: Box) -> Mask:
        """The mask inside any box."""
        slices, rows, columns = box
        first_byte, bit = divmod(columns.start, 8)
        start, stop = (slices.start, rows.start, first_byte), (slices.stop, rows.stop, math.ceil(columns.stop / 8))
        unpacked = np.unpackbits(self._bits_between(start, stop), axis=2)
        return np.ascontiguousarray(unpacked[:, :, bit : bit + columns.stop - columns.start]).view(bool)

    def on_slices(self, first: int, stop: int) -> Voxels:
        start = (first, *self._start[1:])
        return Voxels._trimmed(start, self._bits_between(start, (stop, *self._stop[1:])))

    def dense(self, shape: tuple[int, ...]) -> Mask:
        mask = np.zeros(shape, bool)
        mask[self.box] = self.region
        return mask

    def plane(self, axis: int, index: int, shape: tuple[int, ...]) -> Mask:
        """The mask of the plane at `index` along `axis`, in a volume of this shape."""
        start = [index if other == axis else 0 for other in range(3)]
        stop = [index + 1 if other == axis else shape[other] for other in range(3)]
        return self.within(_box(start, stop)).squeeze(axis)

    @cached_property
    def encoded(self) -> dict[str, Any]:
        """As JSON. docs/storage.md describes it."""
        packed = base64.b64encode(zlib.compress(self._bits.tobytes(), 1)).decode()
        return {"start": list(self._start), "shape": list(self._bits.shape), "bits": packed}

    @classmethod
    def decoded(cls, encoded: Mapping[str, Any], shape: tuple[int, ...]) -> Voxels:
        """Raises ValueError unless it is whole, and lies in a volume of this shape."""
        try:
            content = zlib.decompress(base64.b64decode(encoded["bits"]))
        except zlib.error as error:
            raise ValueError("the voxels are damaged") from error
        voxels = cls._trimmed(encoded["start"], np.frombuffer(content, np.uint8).reshape(encoded["shape"]))
        if any(part.start < 0 or part.stop > size for part, size in zip(voxels.box, shape, strict=True)):
            raise ValueError("the voxels lie outside the volume")
        return voxels
