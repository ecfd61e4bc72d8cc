"""How a slice is cropped and scaled for the network, in training and in use alike."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import Array, as_bytes, percentiles, resize, scaled_shape
from .anatomy import head_mask

INPUT_SIDE_PX = 192
CLOSE_UP_SIDE_PX = 288  # the head at the size that close-ups are cut from


@dataclass(frozen=True)
class SquareFrame:
    """A box on a slice that is square in millimetres. It may reach past the slice's edges."""

    top: int
    left: int
    rows: int
    columns: int

    @classmethod
    def around(cls, row: float, column: float, width_px: float, aspect: float) -> SquareFrame:
        rows, columns = max(1, round(width_px / aspect)), max(1, round(width_px))
        return cls(round(row - rows / 2), round(column - columns / 2), rows, columns)

    def _overlap(self, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        top, left = max(self.top, 0), max(self.left, 0)
        bottom = min(self.top + self.rows, shape[0])
        right = min(self.left + self.columns, shape[1])
        in_frame = np.s_[top - self.top : bottom - self.top, left - self.left : right - self.left]
        return np.s_[top:bottom, left:right], in_frame

    def cut(self, image: Array, side_px: int, background: float = 0.0) -> Array:
        in_image, in_frame = self._overlap(image.shape)
        box = np.full((self.rows, self.columns), background, np.float32)
        box[in_frame] = image[in_image]
        # Thick slices seen from the side are stretched one way, which needs interpolation, and shrunk the other.
        return resize(resize(box, (max(self.rows, side_px), max(self.columns, side_px))), (side_px, side_px))

    def positions(self, side_px: int) -> tuple[Array, Array]:
        """The slice's row at each row of a `cut`, and its column at each column."""
        shares = (np.arange(side_px) + 0.5) / side_px
        return self.top - 0.5 + shares * self.rows, self.left - 0.5 + shares * self.columns

    def paste(self, square: Array, shape: tuple[int, ...]) -> Array:
        """The inverse of `cut`: a map of the frame, on a slice of this shape."""
        in_image, in_frame = self._overlap(shape)
        image = np.zeros(shape, square.dtype)
        image[in_image] = resize(square, (self.rows, self.columns))[in_frame]
        return image


def with_dark_padding(values: Array) -> Array:
    """Darken a constant surround that is brighter than tissue: a white border, or 0 around z-scores."""
    corners = values[[0, 0, -1, -1], [0, -1, 0, -1]]
    sample = values[::4, ::4]
    if corners.min() != corners.max() or (sample < corners[0]).mean() < 0.02:
        return values
    rest = sample[sample != corners[0]]
    darkest, middle = percentiles(rest, 0.2, 50)
    if corners[0] - darkest > 0.3 * (middle - darkest):
        for seed in {(column, row) for row in (0, len(values) - 1) for column in (0, values.shape[1] - 1)}:
            cv2.floodFill(values, None, seed, darkest)
    return values


def head_frame(image: Array, aspect: float = 1.0, least_share: float = 0.5) -> SquareFrame:
    """The square around the head, at least `least_share` as wide as the slice."""
    small = resize(image.astype(np.float32), scaled_shape(image.shape, 128, aspect))
    head = head_mask(small)
    left, top, width, height = cv2.boundingRect(as_bytes(head if head.any() else ~head))
    to_columns = image.shape[1] / small.shape[1]
    return SquareFrame.around(
        (top + height / 2) * image.shape[0] / small.shape[0],
        (left + width / 2) * to_columns,
        max(1.04 * width, 1.04 * height, 128 * least_share) * to_columns,
        aspect,
    )


def cut_out(image: Array, frame: SquareFrame, side_px: int = INPUT_SIDE_PX) -> Array:
    """The framed slice with its background at 0 and typical brain tissue at 1."""
    step = max(1, min(image.shape) // 96)
    (background,) = percentiles(image[::step, ::step], 3)
    square = np.maximum(frame.cut(image, side_px, background) - np.float32(background), 0)
    return np.asarray(square / np.float32(tissue_level(square)))


def cut_out_head(image: Array, side_px: int, aspect: float = 1.0) -> tuple[Array, SquareFrame]:
    """`cut_out` of the head and its frame, both the same however wide the picture's blank margins are."""
    faint = 0.04 * float(np.ptp(image))
    rows, columns = (np.flatnonzero(np.ptp(image, axis=axis) > faint) for axis in (1, 0))
    if min(len(rows), len(columns)) < 16:
        rows, columns = map(np.arange, image.shape)
    content = image[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    frame = head_frame(content, aspect, least_share=0.3)
    placed = replace(frame, top=frame.top + int(rows[0]), left=frame.left + int(columns[0]))
    return cut_out(content, frame, side_px), placed


def tissue_level(square: Array) -> float:
    quarter = len(square) // 4
    centre = square[quarter:-quarter:2, quarter:-quarter:2]
    tissue = centre[centre > 0.12 * percentiles(centre, 98)[0]]
    return percentiles(tissue, 50)[0] if tissue.size else 1.0


def network_input(square: Array) -> Array:
    """Two windows, (2, side, side): the whole range, and a narrow one around brain tissue."""
    level = tissue_level(square)
    brightest = max(percentiles(square[::2, ::2], 99.5)[0], level)
    whole = np.minimum(square / brightest, 1.2) * 4 - 1.6
    narrow = np.tanh((square / level - 1) * 1.6) * 2.2
    return np.stack([whole, narrow]).astype(np.float32)
