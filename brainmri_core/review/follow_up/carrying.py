"""A lesion's outline carried to another date, where the two scans show the same lesion, bent or not."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from ...arrays import Array, Mask
from ...measure.lesions import Lesion, find_lesions
from ...scan.registration.deformation import Deformation, deform
from ...scan.registration.movements import moved
from ...scan.resampling import voxels_at
from ...scan.series import Series
from ...segment.voxels import Voxels
from .visits import CURRENT, Visit, volume_of, voxels_of

_MARGIN_MM = 12.0
_SURROUNDINGS_MM = 4.0
_LAYERS, _THIN_MM = (-0.25, 0.25), 2.0  # where a slice that is not thin is sampled, in its own thickness
_LEAST_IN_VIEW = 0.9
_LEAST_LIKENESS = 0.95  # below it, the growth of a faint lesion is lost in the scans' noise
# Tissue has changed where the scans differ by this many times their median difference, or their least one.
_UNUSUAL, _LEAST_DIFFERENCE = 3.5, 0.04
_EDGE_PLAY_MM = 0.3  # edges never lie exactly on each other
_MOST_CHANGED = 0.2
# Where the target has no outline. Bending can make a passable lesion out of a bright fold, but seldom so clean a one.
_MOST_CHANGED_IF_MISSED, _LEAST_LIKENESS_IF_LOST = 0.05, 0.85
_LEAST_SLACK, _PRODUCT_SLACK = 0.04, 0.1  # logarithms of ratios: outlines that differ by less both stand

type Rulings = dict[Hashable, list[Lesion]]  # those already reached, as a fit takes some tenths of a second


class _LogSizes(NamedTuple):
    volume: float
    product: float


def _log_sizes(lesions: Sequence[Lesion]) -> _LogSizes:
    sizes = np.array([volume_of(lesions), sum(lesion.diameter_product for lesion in lesions)])
    return _LogSizes(*np.log(sizes + 1e-6).tolist())


def _share_inside(voxels: Voxels, series: Series, points_mm: Array) -> Array:
    """From 0 to 1 at each point, so that the edge runs smoothly between thick slices."""
    if not voxels:
        return np.zeros(points_mm.shape[1:], np.float32)
    places = voxels_at(series, points_mm) - np.reshape(voxels.corner, (3,) + (1,) * (points_mm.ndim - 1)) + 1
    padded = np.pad(voxels.region, 1).view(np.uint8)
    return np.asarray(scipy.ndimage.map_coordinates(padded, places, np.float32, order=1))


@dataclass(frozen=True, eq=False, kw_only=True)
class Carriage:
    source: Visit
    target: Visit
    lesions: Sequence[Lesion]  # the source's
    own: Sequence[Lesion]  # what the target has at that place, if anything

    @cached_property
    def _deformation(self) -> Deformation:
        to_target = np.linalg.inv(self.target.alignment.matrix)
        points = [self.source.points_of(lesion) for lesion in self.lesions]
        points_mm = moved(to_target, np.hstack(points + [self.target.points_of(lesion) for lesion in self.own]))
        return deform(
            self.source.findings.series,
            self.target.findings.series,
            to_target @ self.source.alignment.matrix,
            points_mm.min(axis=1) - _MARGIN_MM,
            points_mm.max(axis=1) + _MARGIN_MM,
        )

    @cached_property
    def _source_outline(self) -> Voxels:
        return voxels_of(self.lesions)

    def _share_carried_to(self, points_mm: Array) -> Array:
        return _share_inside(self._source_outline, self.source.findings.series, self._deformation.in_moving(points_mm))

    @cached_property
    def _shares_on_grid(self) -> Array:
        return self._share_carried_to(self._deformation.points_mm)

    @cached_property
    def _on_grid(self) -> Mask:
        return self._shares_on_grid > 0.5

    @cached_property
    def _voxels(self) -> Voxels:
        """The outline on the target's own grid."""
        series, fit = self.target.findings.series, self._deformation
        assert series.affine is not None and series.origins_mm is not None
        places = voxels_at(series, fit.points_mm[:, scipy.ndimage.binary_dilation(self._on_grid, iterations=3)])
        first = np.maximum(np.floor(places.min(axis=1)).astype(int), 0)
        stop = np.minimum(np.ceil(places.max(axis=1)).astype(int) + 1, series.pixels.shape)
        if (first >= stop).any():
            return Voxels()
        in_plane_mm = np.tensordot(series.affine[:3, 1:3], np.mgrid[first[1] : stop[1], first[2] : stop[2]], 1)
        origins_mm = series.origins_mm[first[0] : stop[0], :, None, None]
        step_mm = series.affine[:3, 0]
        depths = _LAYERS if np.linalg.norm(step_mm) > _THIN_MM else (0,)
        layers = [np.reshape(depth * step_mm, (3, 1, 1)) + in_plane_mm for depth in depths]
        shares = np.stack([sum(self._share_carried_to(origin + layer) for layer in layers) for origin in origins_mm])
        # A cut at one half would shave a small lesion between thick slices. This one keeps its volume.
        region = np.zeros(shares.size, bool)
        region[np.argsort(-shares, axis=None, kind="stable")[: round(shares.sum() / len(layers))]] = True
        return Voxels.of(region.reshape(shares.shape), first)

    @cached_property
    def _own_on_grid(self) -> Mask:
        return _share_inside(voxels_of(self.own), self.target.findings.series, self._deformation.points_mm) > 0.5

    @cached_property
    def _near(self) -> Mask:
        """Both outlines with their surroundings."""
        fit, either = self._deformation, self._on_grid | self._own_on_grid
        return np.asarray(scipy.ndimage.distance_transform_edt(~either) * fit.voxel_mm <= _SURROUNDINGS_MM)

    @cached_property
    def _likeness(self) -> float:
        """The scans' correlation around the lesion. It is 0 where one of them does not reach nearly all of it."""
        fit, near = self._deformation, self._near & self._deformation.in_both
        if not self._on_grid.any() or fit.in_both[self._on_grid | self._own_on_grid].mean() < _LEAST_IN_VIEW:
            return 0.0
        here, there = fit.fixed[near], fit.bent[near]
        return float(np.corrcoef(here, there)[0, 1]) if np.ptp(here) and np.ptp(there) else 0.0

    @property
    def _changed_share(self) -> float:
        """Of the tissue that only one outline holds, how much looks different at the two dates."""
        fit, disputed = self._deformation, self._on_grid != self._own_on_grid
        slopes = np.linalg.norm(np.gradient(fit.fixed, fit.voxel_mm), axis=0)
        differences = np.abs(fit.fixed - fit.bent)
        agreed = self._near & fit.in_both & ~disputed
        if not agreed.any():
            return 1.0
        usual = max(np.median(differences[agreed]), _LEAST_DIFFERENCE * fit.fixed[self._near].std())
        changed = fit.in_both & (differences > _UNUSUAL * usual + _EDGE_PLAY_MM * slopes)
        return float(changed[disputed].mean()) if disputed.any() else 0.0

    def _contradicts_own(self) -> bool:
        """Whether the target's own outline has a size that the two scans do not bear out."""
        if not self.own:
            return True
        before, own = _log_sizes(self.lesions), _log_sizes(self.own)
        carried_ml = self._shares_on_grid.sum() * self._deformation.voxel_mm**3 / 1000
        growth, slack = float(np.log(carried_ml)) - before.volume, _LEAST_SLACK + 1 - self._likeness
        # Bending follows a lesion that pushes, but can miss half of a growth by infiltration.
        least, most = sorted([0.8 * growth, 2 * growth])
        volume_fits = least - slack <= own.volume - before.volume <= most + slack
        product_fits = abs(own.product - before.product - growth * 2 / 3) <= _PRODUCT_SLACK + slack + abs(growth)
        return not (volume_fits and product_fits)

    def _scans_show_the_same(self) -> bool:
        if self.own:
            return self._likeness >= _LEAST_LIKENESS and self._changed_share <= _MOST_CHANGED
        # To call a lesion gone that is still there is the worse error; to call a new one old is, too.
        least = _LEAST_LIKENESS_IF_LOST if self.target.name == CURRENT else _LEAST_LIKENESS
        return self._likeness >= least and self._changed_share <= _MOST_CHANGED_IF_MISSED

    def _judged(self) -> list[Lesion]:
        if not (self._scans_show_the_same() and self._contradicts_own()):
            return []
        return find_lesions(self.target.findings.grid, self._voxels, segments={}, pointed_at=Voxels())

    def overruling(self, rulings: Rulings) -> list[Lesion]:
        """The carried outline as it measures on the target's grid, if it is to be used there; else nothing."""
        key = tuple(
            (visit.findings.series.fingerprint, visit.alignment.matrix.tobytes(), *(own.voxels for own in lesions))
            for visit, lesions in ((self.source, self.lesions), (self.target, self.own))
        )
        if key not in rulings:
            rulings[key] = self._judged()
        return rulings[key]
