"""Named segments in a label volume: what readers import, reviewers edit and exports write."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..arrays import Array, Mask

ENHANCING, NON_ENHANCING, OEDEMA = "enhancing", "non_enhancing", "oedema"
STANDARD_NAMES = (ENHANCING, NON_ENHANCING, OEDEMA)
TUMOUR = "tumour"  # the name of a tumour whose parts are not told apart

# Only "tumour" is measured as a lesion. "other" is anatomy, a resection cavity and the like.
Role = Literal["tumour", "oedema", "other"]


@dataclass(frozen=True, kw_only=True)
class Segment:
    name: str  # one of STANDARD_NAMES, or the user's own words
    role: Role = "tumour"
    author: str = ""  # "model", or who drew it; empty where unknown


def standard_segment(name: str, author: str = "") -> Segment:
    return Segment(name=name, role="oedema" if name == OEDEMA else "tumour", author=author)


@dataclass(frozen=True, eq=False)
class LabelVolume:
    """Segments on one series' grid. Label 0 is the background, and label n is `segments[n - 1]`.

    Imported segments may overlap, as a tumour does with the brain around it. The labels after the segments' own
    then stand for the entries of `overlaps`, each of which names the segments that share those voxels.
    """

    labels: Array = field(repr=False)  # (slice, row, column), unsigned integers
    segments: tuple[Segment, ...]
    overlaps: tuple[frozenset[str], ...] = ()

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.segments):
            raise ValueError(f"each segment needs a name of its own, not {self.names}")

    @classmethod
    def from_masks(cls, masks: Mapping[Segment, Mask], shape: tuple[int, ...]) -> LabelVolume:
        """Every segment keeps all its voxels, whether or not the masks overlap."""
        labels = np.zeros(shape, np.uint16)
        members = [frozenset[str](), *(frozenset([segment.name]) for segment in masks)]
        for segment, mask in masks.items():
            before = labels[mask]
            after = np.zeros(len(members), np.uint16)
            for label in np.flatnonzero(np.bincount(before)):
                together = members[label] | {segment.name}
                if together not in members:
                    members.append(together)
                after[label] = members.index(together)
            labels[mask] = after[before]
        compact = labels.astype(np.min_scalar_type(len(members) - 1), copy=False)
        return cls(compact, tuple(masks), tuple(members[len(masks) + 1 :]))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(segment.name for segment in self.segments)

    @property
    def members(self) -> list[frozenset[str]]:
        """For each label from 0, the names of the segments that its voxels belong to."""
        return [frozenset(), *(frozenset([name]) for name in self.names), *self.overlaps]

    def mask(self, name: str) -> Mask:
        if name not in self.names:
            raise KeyError(name)
        return self.union([name])

    def masks(self) -> dict[Segment, Mask]:
        return {segment: self.mask(segment.name) for segment in self.segments}

    def union(self, names: Iterable[str]) -> Mask:
        wanted = set(names)
        union = np.zeros(self.labels.shape, bool)
        for label, members in enumerate(self.members):
            if members & wanted:
                union |= self.labels == label
        return union

    def with_role(self, *roles: Role) -> Mask:
        """`with_role("tumour")` is what is measured; `with_role("tumour", "oedema")` is the whole abnormality."""
        return self.union(segment.name for segment in self.segments if segment.role in roles)
