"""What the panes of a comparison show: the prior at the current scan's anatomy, both outlines, and the difference."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from ..arrays import Array, Mask, percentiles
from ..review.follow_up import Comparison, LesionChange
from ..review.follow_up.alignment import Aligned
from ..review.follow_up.visits import Visit, voxels_of
from ..review.follow_up.wording import when_text
from ..scan.registration.movements import moved
from ..scan.resampling import resample_mask, resample_slice
from ..scan.sections import Section, Voxel
from ..segment.voxels import Voxels
from .hanging import linked_field
from .scene import EXCESS_COLOUR, MISSED_COLOUR, Layer, Look, Scene, rgb
from .series_scenes import outline_scene, plain_scene, section_of, series_title

_RANKS = (2, 10, 25, 50, 75, 90, 97)  # the brightest few per cent may be the tumour, whose change must stay visible
_SMOOTHING_MM = 1.0
_PRIOR_COLOUR = "#2f9bff"  # deep enough to show on an enhancing rim
_CARRIED_COLOUR = "#ffffff"


class PriorView:
    """A comparison's prior, as it is shown beside the current scan. `index` is always a slice of the current scan."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self._prior, self._current = comparison.prior.findings.series, comparison.current.findings.series
        self._matrix = comparison.prior.alignment.matrix
        self.is_aligned = comparison.prior.alignment.how is not Aligned.NOT_AT_ALL
        self.shares_plane = self.is_aligned and self._prior.plane == self._current.plane
        self._last_slice: tuple[int, Array] | None = None

    def prepare(self) -> PriorView:
        """Do the slow parts now, on this thread."""
        _ = self._levels, self._outline
        return self

    @cached_property
    def _outline(self) -> Voxels:
        """The prior's lesions on the current scan's grid. For the eye only: nothing is measured on it."""
        if not self.is_aligned:
            return Voxels()
        lesions = voxels_of(self.comparison.prior.findings.lesions)
        return Voxels.of(
            resample_mask(lesions.dense(self._prior.pixels.shape), self._prior, self._current, self._matrix)
        )

    @cached_property
    def _levels(self) -> tuple[Array, Array]:
        """Brightnesses of the prior, and those of the current scan that have the same ranks in the same tissue."""
        before, now = self._prior.value_sample.ravel(), self._current.value_sample.ravel()
        if self.is_aligned and self._current.affine is not None:
            voxels = np.random.default_rng(0).integers(self._current.pixels.shape, size=(20_000, 3)).T
            prior_voxels, reached = self.comparison.prior.voxels_at(moved(self._current.affine, voxels))
            if reached.any():
                before = self._prior.pixels[tuple(prior_voxels[:, reached])]
                now = self._current.pixels[tuple(voxels[:, reached])]
            in_both = _tissue(before) & _tissue(now)
            tissues = before[in_both], now[in_both]
        else:
            tissues = before[_tissue(before)], now[_tissue(now)]
        if not all(tissue.size and np.ptp(tissue) for tissue in tissues):
            return np.array(self._prior.default_window), np.array(self._current.default_window)
        before_levels, levels = (
            np.array([values.min(), *percentiles(tissue, *_RANKS), tissue.max()])
            for values, tissue in zip((before, now), tissues, strict=True)
        )
        rising = (np.diff(before_levels) > 0) & (np.diff(levels) > 0)
        kept = [0, *(1 + np.flatnonzero(rising[:-1]))] if rising[:-1].any() else [0, -1]
        return before_levels[kept], levels[kept]

    def _prior_look(self, look: Look) -> Look:
        """The window in which the prior looks as the current scan does in its own."""
        before_levels, levels = self._levels
        low, high = _mapped(np.array(look.window), levels, before_levels)
        return replace(look, window=(float(low), float(high)))

    def _resliced(self, index: int) -> Array:
        """NaN where the prior does not reach."""
        if self._last_slice is None or self._last_slice[0] != index:
            self._last_slice = index, resample_slice(self._prior, self._current, index, self._matrix, outside=np.nan)
        return self._last_slice[1]

    def _outline_layer(self, index: int, dashed: bool) -> Layer:
        mask = self._outline.plane(0, index, self._current.pixels.shape)
        return Layer(mask=mask, colour=_PRIOR_COLOUR, filled=False, dashed=dashed, title="Prior outline")

    def _title(self, visit: Visit, identity: bool) -> str:
        lines = visit.name, *when_text(self.comparison, visit, identity).split(", "), series_title(visit.findings)
        return "\n".join(filter(None, lines))

    def voxel_of(self, change: LesionChange) -> Voxel:
        """Where in the current scan a lesion is, or was."""
        if change.current:
            return change.current[0].voxel
        index, row, column = self.comparison.current.findings.key_slice, *change.prior[0].voxel[1:]
        if self.is_aligned:
            centre_mm = self.comparison.prior.points_of(change.prior[0]).mean(axis=1, keepdims=True)
            index, row, column = self.comparison.current.voxels_at(centre_mm)[0][:, 0].tolist()
        return index, row, column

    def own_slice_at(self, voxel: Voxel) -> int:
        """The prior's own slice through a voxel of the current scan; without geometry, by the two key slices."""
        if not self.is_aligned:
            from_key_slice = voxel[0] - self.comparison.current.findings.key_slice
            own_index = self.comparison.prior.findings.key_slice + from_key_slice
            return min(max(own_index, 0), len(self._prior.pixels) - 1)
        point_mm = self._current.to_patient(*voxel)
        assert point_mm is not None
        return int(self.comparison.prior.voxels_at(point_mm[:, None])[0][0, 0])

    def reaches(self, index: int) -> bool:
        """Whether the prior shows any of this slice."""
        return not self.is_aligned or not np.isnan(self._resliced(index)).all()

    def prior_as_scanned(self, own_index: int, look: Look, identity: bool) -> Scene:
        """One of the prior's own slices, with its calipers. In a shared plane, it has the current scan's scale."""
        findings = self.comparison.prior.findings
        section = section_of(findings, own_index)
        scene = outline_scene(findings, section, self._prior_look(look))
        field = linked_field(self._current, section, np.linalg.inv(self._matrix)) if self.shares_plane else None
        return replace(scene, title=self._title(self.comparison.prior, identity), linked_field=field)

    def prior_resliced(self, index: int, look: Look, identity: bool) -> Scene:
        pixels, own_look = self._resliced(index), self._prior_look(look)
        return replace(
            plain_scene(Section(self._current, index), look),
            title=self._title(self.comparison.prior, identity),
            image=own_look.grey(np.nan_to_num(pixels, nan=own_look.window[0])),
            layers=(self._outline_layer(index, dashed=False),),
            caption="Resliced" if self.reaches(index) else "Not scanned",
        )

    def with_prior_outline(self, scene: Scene, index: int, identity: bool) -> Scene:
        """A scene of the current scan, titled and with the prior's outline over it."""
        layers = (*scene.layers, self._outline_layer(index, dashed=True)) if self.is_aligned else scene.layers
        for carried in self.comparison.current.carried:
            mask = carried.voxels.plane(0, index, self._current.pixels.shape)
            layers += (Layer(mask=mask, colour=_CARRIED_COLOUR, filled=False, title="Carried outline"),)
        return replace(scene, title=self._title(self.comparison.current, identity), layers=layers)

    def difference(self, index: int, look: Look) -> Scene:
        """The current slice less the prior's, whose brightness is matched first. Half the window is full colour."""
        before, now = self._resliced(index), self._current.pixels[index].astype(np.float32)
        difference = np.nan_to_num(now - _mapped(before, *self._levels)).astype(np.float32)
        row_mm, column_mm = self._current.pixel_spacing_mm or (1, 1)
        difference = cv2.GaussianBlur(difference, (0, 0), _SMOOTHING_MM / column_mm, sigmaY=_SMOOTHING_MM / row_mm)
        low, high = look.window
        shares = np.clip(difference / ((high - low) / 2), -1, 1)
        colours = np.where(shares[..., None] > 0, rgb(EXCESS_COLOUR), rgb(MISSED_COLOUR)).astype(np.uint8)
        anatomy = cv2.cvtColor(replace(look, detail_px=0).grey(now) // 3, cv2.COLOR_GRAY2RGB)
        weights = np.abs(shares)
        return replace(
            plain_scene(Section(self._current, index), look),
            title="Difference\nOrange: brighter\nBlue: darker",
            image=cv2.blendLinear(colours, anatomy, weights, 1 - weights),
            caption="",
        )


def _tissue(values: Array) -> Mask:
    low, high = percentiles(values, 0, 99)
    return np.asarray(values > low + 0.1 * (high - low))


def _mapped(values: Array, levels: Array, new_levels: Array) -> Array:
    """Piecewise linear through the levels; beyond them, at their overall slope."""
    slope = (new_levels[-1] - new_levels[0]) / (levels[-1] - levels[0])
    return np.asarray(np.interp(values, levels, new_levels) + slope * (values - np.clip(values, levels[0], levels[-1])))
