"""What a gesture works with.

A gesture is a generator. It starts at a press, is sent each later `Pointer`, keeps its own state in its own
variables, and is over when it returns. It belongs to the section that it began on, wherever the view is by then.
"""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from brainmri_core.arrays import Mask
from brainmri_core.display.scene import Layer, Mark, Scene
from brainmri_core.review.open_series import OpenSeries
from brainmri_core.scan.sections import Point, Section

from .pane import Pane

GRAB_PX = 8  # how near on the screen a press must be to a handle
_CLICK_PX = 4  # a press that moves less than this is a click


# "finish" asks a gesture to keep what it has and end, as when the slice changes under it.
PointerKind = Literal["press", "double", "move", "release", "finish"]


class Pointer(NamedTuple):
    kind: PointerKind
    point: Point  # on the section
    x: float  # in the pane
    y: float
    modified: bool = False  # whether Ctrl or Alt is held

    def is_away_from(self, other: Pointer) -> bool:
        return math.hypot(self.x - other.x, self.y - other.y) >= _CLICK_PX


Gesture = Generator[None, Pointer, object]


def drag(moved: Callable[[Pointer], object]) -> Generator[None, Pointer, Pointer]:
    """Call `moved` for each move while the button is held. Gives the pointer that ends the drag."""
    while (pointer := (yield)).kind == "move":
        moved(pointer)
    return pointer


def until_dragged(press: Pointer) -> Generator[None, Pointer, Pointer]:
    """Wait until a press turns out to be a drag, which gives a "move", or is over."""
    while (pointer := (yield)).kind == "move" and not pointer.is_away_from(press):
        pass
    return pointer


@dataclass(frozen=True, kw_only=True)
class Target:
    """Where a gesture began."""

    pane: Pane
    reading: OpenSeries
    section: Section

    def is_near(self, first: Point, second: Point) -> bool:
        placement = self.pane.placement
        return math.dist(placement.position_of(first), placement.position_of(second)) <= GRAB_PX


@dataclass(frozen=True, kw_only=True)
class Sketch:
    """Work that is not yet in the review. It is drawn on every pane that shows its section."""

    section: Section
    layers: tuple[Layer, ...] = ()
    marks: tuple[Mark, ...] = ()  # each hides the scene's own marks of the same owner
    erased: Mask | None = None
    erased_from: Sequence[str] = ()  # names of segments

    def over(self, scene: Scene) -> Scene:
        layers = [
            layer._replace(mask=layer.mask & ~self.erased)
            if self.erased is not None and layer.segment in self.erased_from
            else layer
            for layer in scene.layers
        ]
        hidden = [mark.owner for mark in self.marks if mark.owner is not None]
        marks = [mark for mark in scene.marks if mark.owner not in hidden]
        return replace(scene, layers=(*layers, *self.layers), marks=(*marks, *self.marks))
