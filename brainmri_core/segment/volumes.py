"""Connected regions of a volume, joined up from its slices' so that empty slices cost nothing."""

from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np

from ..arrays import Array, Mask, as_bytes
from .morphology import box_around

Box = tuple[slice, slice, slice]
_Piece = tuple[int, int]  # a slice, and the number of a region on it


def connected_volumes(mask: Mask) -> Iterator[tuple[Box, Mask]]:
    """Each region's box, and its mask inside that. Regions on neighbouring slices join where they overlap."""
    parents: dict[_Piece, _Piece] = {}
    shapes: dict[_Piece, tuple[int, int, Mask]] = {}

    def root(piece: _Piece) -> _Piece:
        while parents[piece] != piece:
            parents[piece] = parents[parents[piece]]
            piece = parents[piece]
        return piece

    below = np.zeros(mask.shape[1:], np.int32)
    for index in np.flatnonzero(mask.any(axis=(1, 2))).tolist():
        count, labels, boxes, _ = cv2.connectedComponentsWithStats(as_bytes(mask[index]))
        for number, (left, top, width, height, _) in enumerate(boxes[1:].tolist(), 1):
            parents[index, number] = index, number
            shapes[index, number] = top, left, labels[top : top + height, left : left + width] == number
        if index:
            box = box_around(both := mask[index] & mask[index - 1], 0)
            for pair in np.unique((below[box].astype(np.int64) * count + labels[box])[both[box]]).tolist():
                parents[root((index, pair % count))] = root((index - 1, pair // count))
        below = labels.astype(np.int32, copy=False)

    groups = defaultdict(list)
    for piece, (top, left, shape) in shapes.items():
        groups[root(piece)].append((np.array([piece[0], top, left]), shape[None]))
    for pieces in groups.values():
        start = np.min([corner for corner, _ in pieces], axis=0)
        stop = np.max([corner + shape.shape for corner, shape in pieces], axis=0)
        region = np.zeros(stop - start, bool)
        for corner, shape in pieces:
            region[_box(corner - start, corner - start + shape.shape)] |= shape
        yield _box(start, stop), region


def _box(start: Array, stop: Array) -> Box:
    slices, rows, columns = map(slice, start.tolist(), stop.tolist())
    return slices, rows, columns
