"""Where a slice lies in a pane or a picture. Screen positions are (x, y); points on a slice are (row, column)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..scan.sections import Point
from .scene import Look, Scene

Size = tuple[int, int]  # width and height
_LEAST_ZOOM, _MOST_ZOOM = 0.25, 40.0


@dataclass(frozen=True)
class Placement:
    size: Size
    corner: tuple[float, float]  # where the slice's top left corner is on the screen
    pixel: tuple[float, float]  # the width and height of one of the slice's pixels on the screen

    def position_of(self, point: Point) -> Array:
        row, column = point
        return np.array([self.corner[0] + (column + 0.5) * self.pixel[0], self.corner[1] + (row + 0.5) * self.pixel[1]])

    def point_at(self, x: float, y: float) -> Point:
        return (y - self.corner[1]) / self.pixel[1] - 0.5, (x - self.corner[0]) / self.pixel[0] - 0.5

    def scaled(self, factor: float) -> Placement:
        """The same view, with more or fewer pixels."""
        return Placement(
            size=(max(1, round(self.size[0] * factor)), max(1, round(self.size[1] * factor))),
            corner=(self.corner[0] * factor, self.corner[1] * factor),
            pixel=(self.pixel[0] * factor, self.pixel[1] * factor),
        )


class Tile(NamedTuple):
    """All that it takes to draw one pane into a picture."""

    scene: Scene
    look: Look
    placement: Placement


@dataclass
class Camera:
    """Pan and zoom, shared by linked panes. As it is made, it fits the scene's field of view."""

    across: float = 0.0  # how far the view's centre is from the field's, as a share of its width
    down: float = 0.0
    zoom: float = 1.0

    def placement(self, scene: Scene, size: Size) -> Placement:
        (row, column), rows, columns = scene.field_of_view
        pixel_width = min(size[0] / columns, size[1] / (rows * scene.aspect)) * self.zoom
        pixel_height = pixel_width * scene.aspect
        left = size[0] / 2 - (column + 0.5 + self.across * columns) * pixel_width
        top = size[1] / 2 - (row + 0.5 + self.down * rows) * pixel_height
        return Placement(size=size, corner=(left, top), pixel=(pixel_width, pixel_height))

    def pan(self, scene: Scene, size: Size, right_px: float, down_px: float) -> None:
        """Move the image on the screen, but never wholly out of view."""
        pixel_width, pixel_height = self.placement(scene, size).pixel
        _, rows, columns = scene.field_of_view
        self.across = min(max(self.across - right_px / (columns * pixel_width), -0.5), 0.5)
        self.down = min(max(self.down - down_px / (rows * pixel_height), -0.5), 0.5)

    def zoom_by(self, factor: float, scene: Scene, size: Size, x: float, y: float) -> None:
        """Zoom so that what is at (x, y) stays there."""
        anchor = self.placement(scene, size).point_at(x, y)
        self.zoom = min(max(self.zoom * factor, _LEAST_ZOOM), _MOST_ZOOM)
        new_x, new_y = self.placement(scene, size).position_of(anchor)
        self.pan(scene, size, x - new_x, y - new_y)
