"""An outline: named segments as sets of voxels, and who or what made them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..arrays import Mask
from ..scan.segments import LabelVolume, Role, Segment, standard_segment
from ..segment.voxels import Voxels

AuthorKind = Literal["model", "drawn", "filled", "click", "tuned", "copied", "loaded"]


@dataclass(frozen=True)
class Author:
    """What made some voxels of an outline. Every kind but the model is the reviewer's doing."""

    kind: AuthorKind
    detail: str = ""  # for reports: the tuned settings in words, or the sequence copied from. Never a path
    settings: Mapping[str, Any] = field(default_factory=dict)  # those that shaped a tuned outline


MODEL, DRAWN = Author("model"), Author("drawn")


@dataclass(frozen=True)
class Outline:
    """Segments overlap only where they were imported so, or where one is not part of the abnormality."""

    segments: tuple[Segment, ...] = ()
    voxels: Mapping[str, Voxels] = field(default_factory=dict)  # by the segment's name
    authors: tuple[Author, ...] = ()

    @classmethod
    def from_labels(cls, volume: LabelVolume) -> Outline:
        labelled = Voxels.of(volume.labels != 0)
        in_box = LabelVolume(volume.labels[labelled.box], volume.segments, volume.overlaps)
        voxels = {name: Voxels.of(in_box.mask(name), labelled.corner) for name in volume.names}
        return cls(volume.segments, voxels)

    @classmethod
    def from_model(cls, masks: Mapping[str, Mask]) -> Outline:
        segments = tuple(standard_segment(name, "model") for name in masks)
        return cls(segments, {name: Voxels.of(mask) for name, mask in masks.items()}, (MODEL,))

    def of(self, name: str) -> Voxels:
        """Empty where there is no such segment."""
        return self.voxels.get(name) or Voxels()

    def with_role(self, *roles: Role) -> Voxels:
        return Voxels.union(self.of(segment.name) for segment in self.segments if segment.role in roles)

    @cached_property
    def tumour(self) -> Voxels:
        """What is measured as lesions."""
        return self.with_role("tumour")

    @property
    def by_reviewer(self) -> bool:
        return any(author != MODEL for author in self.authors)

    def differences(self, other: Outline) -> Voxels:
        """The voxels that are in some segment of one outline, and not in the same segment of the other."""
        pairs = ((self.of(name), other.of(name)) for name in {*self.voxels, *other.voxels})
        return Voxels.union((own - theirs) | (theirs - own) for own, theirs in pairs if own is not theirs)

    def label_volume(self, shape: tuple[int, ...]) -> LabelVolume:
        box = Voxels.union(self.voxels.values()).box
        masks = {segment: self.of(segment.name).within(box) for segment in self.segments}
        in_box = LabelVolume.from_masks(masks, tuple(part.stop - part.start for part in box))
        labels = np.zeros(shape, in_box.labels.dtype)
        labels[box] = in_box.labels
        return LabelVolume(labels, in_box.segments, in_box.overlaps)
