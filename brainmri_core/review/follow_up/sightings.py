"""A lesion at one date, and what another date's scan shows at its place."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Array
from ...measure.lesions import Lesion
from .alignment import Aligned
from .visits import Visit

_LEAST_OVERLAP = 0.1  # of either lesion
_BRAIN_SHIFT_MM = 6.0  # how far tissue moves as a mass or its oedema changes
_USUAL_PICTURE_MM = 230.0  # across; it stands in where the geometry is unknown
_MM_A_DOUBLING = 10.0  # the distance that makes two lesions as unlike as a doubling of the size does
_SURROUNDINGS_MM = 4.0
# Two scans look alike at a lesion if they correlate there, and it stands out from its surroundings as much in both.
_LEAST_CORRELATION = 0.6
_CONTRAST_SHARE, _LEAST_CONTRAST_CHANGE = 0.2, 0.03


@dataclass(frozen=True, eq=False)
class Sighting:
    visit: Visit
    lesion: Lesion

    @cached_property
    def _points(self) -> Array:
        return self.visit.points_of(self.lesion)

    @cached_property
    def _centre_mm(self) -> Array:
        return np.asarray(self._points.mean(axis=1))

    @cached_property
    def _radius_mm(self) -> float:
        return float(np.linalg.norm(self._points - self._centre_mm[:, None], axis=0).max())

    @property
    def _place_in_picture(self) -> Array:
        return np.asarray(np.divide(self.lesion.voxel, self.visit.findings.series.pixels.shape)[1:])

    def _shares_space_with(self, visit: Visit) -> bool:
        return Aligned.NOT_AT_ALL not in (self.visit.alignment.how, visit.alignment.how)

    def _is_aligned_with(self, visit: Visit) -> bool:
        return self.visit.alignment.is_trusted and visit.alignment.is_trusted

    def _distance_mm(self, other: Sighting) -> float:
        if self._shares_space_with(other.visit):
            return float(np.linalg.norm(self._centre_mm - other._centre_mm))
        return float(np.linalg.norm(self._place_in_picture - other._place_in_picture)) * _USUAL_PICTURE_MM

    def unlikeness_to(self, other: Sighting) -> float:
        """In place and in size, for ranking."""
        doublings = abs(
            np.log2((self.lesion.volume_ml or self.lesion.area) / (other.lesion.volume_ml or other.lesion.area))
        )
        return self._distance_mm(other) + _MM_A_DOUBLING * float(doublings)

    def overlaps(self, other: Sighting) -> bool:
        if not self._shares_space_with(other.visit) or self._distance_mm(other) > self._radius_mm + other._radius_mm:
            return False
        pairs = ((self, other), (other, self))
        return any(one.visit.is_in(one.lesion, another._points).mean() >= _LEAST_OVERLAP for one, another in pairs)

    def may_be(self, other: Sighting) -> bool:
        """Whether two that do not overlap are near enough to be one lesion."""
        # Without a sound alignment a distance proves nothing, and calling a lesion new would mean progression.
        if not self._is_aligned_with(other.visit):
            return True
        return self._distance_mm(other) <= max(self._radius_mm, other._radius_mm) + _BRAIN_SHIFT_MM

    def is_in_view_of(self, visit: Visit) -> bool:
        """Whether that scan takes in most of its place."""
        return not self._is_aligned_with(visit) or bool(visit.voxels_at(self._points)[1].mean() >= 0.5)

    def was_overlooked_in(self, visit: Visit) -> bool:
        """Whether it has no outline there, though that scan shows the same. A reader's lesion is never doubted."""
        if not self._is_aligned_with(visit) or self.visit.is_reviewed:
            return False
        scatter = np.random.default_rng(0).normal(0, _SURROUNDINGS_MM, self._points.shape)
        points = np.hstack([self._points, self._points + scatter])
        points = points[:, self.visit.voxels_at(points)[1] & visit.voxels_at(points)[1]]
        inside = self.visit.is_in(self.lesion, points)
        here, there = (own.brightness_at(points) for own in (self.visit, visit))
        if inside.all() or not inside.any() or not all(np.ptp(values) for values in (here, there)):
            return False
        if min(here[~inside].mean(), there[~inside].mean()) <= 0:
            return False
        contrast_here, contrast_there = (values[inside].mean() / values[~inside].mean() - 1 for values in (here, there))
        stands_out_alike = np.isclose(contrast_there, contrast_here, rtol=_CONTRAST_SHARE, atol=_LEAST_CONTRAST_CHANGE)
        return bool(stands_out_alike and np.corrcoef(here, there)[0, 1] >= _LEAST_CORRELATION)
