"""A training slice, and the random fields that its changes are made from."""

from dataclasses import dataclass, replace
from enum import Flag, auto

import cv2
import numpy as np
from numpy.random import Generator

from ...arrays import Array, Mask, as_bytes


class Drawn(Flag):
    """Which of a slice's outlines are known. The others are empty only because nobody drew them."""

    NOTHING = 0
    MASS = auto()
    ENHANCING = auto()
    WHOLE = auto()
    ALL = MASS | ENHANCING | WHOLE


@dataclass(frozen=True, kw_only=True)
class Sample:
    image: Array  # square; background 0, brain tissue about 1
    lesion: Mask  # the mass; the whole abnormality where only that is drawn
    enhancing: Mask
    whole: Mask  # `lesion` with whatever oedema is known
    brain: Mask
    label: str
    sequence: str  # t1, t1c, t2, flair, or anything else where unknown
    drawn: Drawn
    natural_zoom: float = 1.0  # at which it is as large as in its series: under 1 at the ends of the head

    def remapped(self, columns: Array, rows: Array) -> Sample:
        """Each new pixel takes its value from (rows, columns)."""

        def remap_mask(mask: Mask) -> Mask:
            if not mask.any():
                return np.zeros(rows.shape, bool)
            return cv2.remap(as_bytes(mask) * np.uint8(255), columns, rows, cv2.INTER_LINEAR) > 127

        image = cv2.remap(self.image.astype(np.float32), columns, rows, cv2.INTER_LINEAR)
        return replace(
            self,
            image=image,
            lesion=remap_mask(self.lesion),
            enhancing=remap_mask(self.enhancing),
            whole=remap_mask(self.whole),
            brain=remap_mask(self.brain),
        )

    @property
    def has_enhancing_mass(self) -> bool:
        """Whether it is a tumour outlined on contrast T1, from which other sequences can be imitated."""
        known_type = self.label in ("glioma", "meningioma", "pituitary")
        return known_type and self.sequence == "t1c" and Drawn.MASS in self.drawn and bool(self.lesion.any())


def smooth_noise(random: Generator, side_px: int, cells: int) -> Array:
    """A field of about unit deviation, with `cells` bumps across."""
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (side_px, side_px), interpolation=cv2.INTER_CUBIC)


def pixel_grid(side_px: int) -> tuple[Array, Array]:
    rows, columns = np.indices((side_px, side_px), np.float32)
    return rows, columns


def centre_of(mask: Mask) -> tuple[float, float]:
    moments = cv2.moments(as_bytes(mask))
    return moments["m01"] / moments["m00"], moments["m10"] / moments["m00"]


def blend(under: Array, over: Array | float, weight: Array) -> Array:
    return np.asarray(under + (over - under) * weight, np.float32)
