"""What a pane shows, as data. `drawing.draw` turns it into pixels, for the screen and for exports."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Array, Mask, to_grey_levels
from ..scan.sections import Point

# After Okabe and Ito's palette, which readers with any colour blindness can tell apart.
THRESHOLD_COLOUR, STAGE_COLOUR = "#56b4e9", "#e69f00"
TUMOUR_COLOUR, ENHANCING_COLOUR, OEDEMA_COLOUR = "#ff7ad9", "#ff7a30", "#19c99a"
OWN_SEGMENT_COLOURS = ("#7c9cff", "#c6e84a", "#b98cff", "#4fe3e3", "#d9b382")
MARK_COLOUR, REFERENCE_COLOUR, TEXT_COLOUR = "#f0e442", "#ffffff", "#d3d9e1"
MISSED_COLOUR, EXCESS_COLOUR = "#2f8fe0", "#ff6a1f"
BORROWED_COLOUR = "#9fd8ff"  # of another series' outline

MarkKind = Literal["caliper", "ruler", "arrow", "region", "text", "line"]


class Layer(NamedTuple):
    mask: Mask  # of any size: it is stretched over the slice
    colour: str
    filled: bool = True  # an outlined layer is filled only where the reader has asked for fills
    outlined: bool = True
    dashed: bool = False  # for an outline that belongs to another series
    title: str = ""  # for the legend
    segment: str = ""  # the name of the segment that it shows, if any


class Mark(NamedTuple):
    kind: MarkKind
    start: Point
    end: Point
    text: str = ""
    colour: str = MARK_COLOUR
    owner: object = None  # the lesion or the annotation that changes when the mark is dragged


class FieldOfView(NamedTuple):
    """What a pane shows before it is panned or zoomed, in the slice's pixels."""

    centre: Point
    rows: float
    columns: float


@dataclass(frozen=True)
class Look:
    """How the reader likes things drawn. None of it affects analysis."""

    window: tuple[float, float]
    inverted: bool = False
    overlays: bool = True
    fill: bool = False
    opacity: float = 0.3
    probability_map: bool = False
    reference: bool = False  # whether a reference outline is drawn, as it is on the screen but not in reports
    detail_px: int = 0  # a slice is drawn with no fewer pixels across than this, if it has them; 0 is all

    def grey(self, values: Array) -> Array:
        """A slice's values as the 8-bit levels to show."""
        step = max(values.shape) // self.detail_px if self.detail_px else 1
        if 1 < step < min(values.shape):
            values = values[step // 2 :: step, step // 2 :: step]
        levels = to_grey_levels(values, *self.window)
        return ~levels if self.inverted else levels


@dataclass(frozen=True)
class Scene:
    title: str  # the top left corner
    image: Array  # 8-bit grey or RGB, of any size: it is stretched over the slice
    shape: tuple[int, ...]  # of the slice
    spacing_mm: tuple[float, float] | None = None
    letters: tuple[str, ...] = ()  # top, bottom, left, right
    layers: tuple[Layer, ...] = ()  # the last is on top
    marks: tuple[Mark, ...] = ()
    heat: Array | None = None  # 8-bit probabilities
    caption: str = ""  # the bottom left corner; a scene with one also has a scale bar
    corner: str = ""  # the top right corner: whose scan it is. Saved pictures leave it out
    linked_field: FieldOfView | None = None  # where it follows another series' pane

    @property
    def aspect(self) -> float:
        """A pixel's height over its width."""
        return self.spacing_mm[0] / self.spacing_mm[1] if self.spacing_mm else 1.0

    @property
    def field_of_view(self) -> FieldOfView:
        rows, columns = self.shape
        return self.linked_field or FieldOfView(centre=((rows - 1) / 2, (columns - 1) / 2), rows=rows, columns=columns)

    def looks_like(self, other: Scene) -> bool:
        """Whether the two are drawn alike, so that a pane need not be drawn again."""
        if self._without_arrays() != other._without_arrays():
            return False
        pairs = zip(self._arrays(), other._arrays(), strict=True)
        return all(own is others or np.array_equal(own, others) for own, others in pairs)

    def _arrays(self) -> list[Array]:
        return [self.image, *(layer.mask for layer in self.layers), *([] if self.heat is None else [self.heat])]

    def _without_arrays(self) -> tuple[object, ...]:
        texts = self.title, self.caption, self.corner, self.letters
        layers = [layer[1:] for layer in self.layers]
        marks = [mark._replace(owner=None) for mark in self.marks]
        return texts, self.shape, self.spacing_mm, self.linked_field, layers, marks, self.heat is None

    def with_layers(self, *layers: Layer) -> Scene:
        return replace(self, layers=(*self.layers, *layers))


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))
