"""One date of a patient's course: the series that is compared, and where it lies in the current one."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from ...arrays import Array, Mask
from ...measure.lesions import Lesion
from ...scan.registration.movements import moved
from ...scan.study_info import StudyInfo
from ...segment.voxels import Voxels
from ..cases import case_code
from ..findings import Findings
from .alignment import Alignment
from .choices import Choices

CURRENT, PRIOR = "Current", "Prior"
_SAMPLED_VOXELS = 3000


def voxels_of(lesions: Iterable[Lesion]) -> Voxels:
    return Voxels.union(lesion.voxels for lesion in lesions)


def volume_of(lesions: Iterable[Lesion]) -> float:
    return sum(lesion.volume_ml or 0 for lesion in lesions)


@dataclass(frozen=True, kw_only=True)
class Carried:
    """Another date's outline of a lesion, which is compared in place of the model's own."""

    source: str  # that visit's name
    lesions: tuple[Lesion, ...]
    instead_of: tuple[Lesion, ...]  # none where the model missed it

    @cached_property
    def voxels(self) -> Voxels:
        return voxels_of(self.lesions)


@dataclass(frozen=True, eq=False, kw_only=True)
class Visit:
    """Points are (3, n), in the current scan's RAS+ mm. Only scans with geometry have them."""

    name: str  # such as "Prior 2"; it holds no identity
    findings: Findings  # as they are compared, with whatever is `carried`
    own_findings: Findings  # as the study itself has them
    alignment: Alignment
    carried: tuple[Carried, ...] = ()
    held_back: tuple[Carried, ...] = ()  # would be carried, had the model's outline not been signed off

    @property
    def info(self) -> StudyInfo:
        return self.findings.series.info.study

    @property
    def case_code(self) -> str:
        return case_code(self.info)

    @property
    def is_reviewed(self) -> bool:
        """Whether a reader has signed off or corrected its outline."""
        return self.findings.sign_off is not None or self.findings.outline.by_reviewer

    @cached_property
    def choices(self) -> Choices:
        """Those that the reader made while this was the current study."""
        return Choices.of(self.findings.review)

    @property
    def carried_ids(self) -> set[str]:
        return {lesion.id for carried in self.carried for lesion in carried.lesions}

    def is_only_carried(self, lesion: Lesion) -> bool:
        """Whether the study itself knows no such lesion."""
        return all(own.id != lesion.id for own in self.own_findings.lesions)

    def days_before(self, later: Visit) -> int | None:
        if not self.info.date or not later.info.date:
            return None
        return (date.fromisoformat(later.info.date) - date.fromisoformat(self.info.date)).days

    def points_of(self, lesion: Lesion) -> Array:
        """An even sample of the lesion's voxels."""
        series = self.findings.series
        assert series.affine is not None and series.origins_mm is not None
        voxels = np.argwhere(lesion.region)
        voxels = voxels[:: 1 + len(voxels) // _SAMPLED_VOXELS] + lesion.voxels.corner
        own_mm = series.origins_mm[voxels[:, 0]] + voxels[:, 1:] @ series.affine[:3, 1:3].T
        return moved(self.alignment.matrix, own_mm.T)

    def voxels_at(self, points: Array) -> tuple[Array, Mask]:
        """The nearest voxel to each point, as (3, n), and whether the scan reaches the point."""
        series = self.findings.series
        assert series.affine is not None and series.origins_mm is not None and series.slice_extents_mm is not None
        assert series.slice_normal is not None
        own_mm = moved(np.linalg.inv(self.alignment.matrix), points)
        distances_mm = np.abs((series.origins_mm @ series.slice_normal)[:, None] - series.slice_normal @ own_mm)
        slices = distances_mm.argmin(axis=0)
        in_plane = np.rint(np.linalg.pinv(series.affine[:3, 1:3]) @ (own_mm - series.origins_mm[slices].T))
        within_slice = ((in_plane >= 0) & (in_plane < np.array(series.pixels.shape[1:])[:, None])).all(axis=0)
        near_slice = distances_mm.min(axis=0) <= 0.51 * np.median(series.slice_extents_mm)
        return np.vstack([slices, in_plane.astype(int)]), within_slice & near_slice

    def brightness_at(self, points: Array) -> Array:
        """At points that the scan reaches."""
        return np.asarray(self.findings.series.pixels[tuple(self.voxels_at(points)[0])], float)

    def is_in(self, lesion: Lesion, points: Array) -> Mask:
        """Which of the points lie in one of this visit's lesions."""
        voxels, reached = self.voxels_at(points)
        region = lesion.region
        in_box = voxels - np.array(lesion.voxels.corner)[:, None]
        inside: Mask = reached & ((in_box >= 0) & (in_box < np.array(region.shape)[:, None])).all(axis=0)
        inside[inside] = region[tuple(in_box[:, inside])]
        return inside
