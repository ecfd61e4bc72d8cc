"""Laying a mask on a scan: by its place in the patient, whatever its format, or else refusing it with the cause."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...scan.orientation import Reorientation
from ...scan.resampling import resample_labels, same_grid, voxels_at
from ...scan.segments import LabelVolume
from ...scan.series import Series

_ON_THE_GRID_VOXELS = 0.25
_MOST_SHARE_OUTSIDE = 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class MaskFile:
    """A mask on its own grid."""

    path: Path
    grid: Series  # only its geometry and its shape are used
    labels: LabelVolume
    is_picture: bool = False
    # Only a DICOM segmentation says which scan it is of.
    frame_of_reference_uid: str = ""
    series_uids: tuple[str, ...] = ()
    frame_thickness_mm: float | None = None  # set where the grid has only the planes that are not empty

    @property
    def one_slice(self) -> bool:
        """It says nothing of a scan's other slices."""
        return self.is_picture and len(self.labels.labels) == 1

    def placed_on(self, series: Series, index: int = 0) -> LabelVolume:
        """The segments in the shape of `series.pixels`. A single picture goes on slice `index`."""
        if self.grid.affine is None or series.affine is None:
            return replace(self.labels, labels=self._by_shape(series, index))
        same_frame = self._check_frame_of_reference(series)
        if self.frame_thickness_mm is not None:
            return self._with_empty_planes(series).placed_on(series)
        if same_grid(self.grid, series):
            return self.labels
        voxels = np.argwhere(self.labels.labels)
        if not same_frame and not self._lies_on_grid(series, voxels):
            cause = "the mask does not lie on this scan's voxels or cover its field: it is for another scan"
            raise InputError(self.path, f"{cause}, or its geometry was lost when it was saved")
        self._check_inside(series, voxels)
        return resample_labels(self.labels, self.grid, series)

    def _with_empty_planes(self, series: Series) -> MaskFile:
        """A segmentation leaves out its empty frames. Without them its labels would spread across the gaps."""
        assert self.grid.affine is not None and self.grid.origins_mm is not None and series.affine is not None
        affine, normal = self.grid.affine.copy(), self.grid.slice_normal
        assert normal is not None
        depth_mm = float(np.linalg.norm(affine[:3, 0]))
        if self.frame_thickness_mm in (0, series.info.thickness_mm):  # copied from a scan whose slices may overlap
            scan_step_mm = np.abs(normal @ series.affine[:3, :3]).max()
            affine[:3, 0] *= min(scan_step_mm / depth_mm, 1)
            depth_mm = min(scan_step_mm, depth_mm)
        origins, places = [self.grid.origins_mm[0]], [0]
        for plane in self.grid.origins_mm[1:]:
            gap = plane - origins[-1]
            steps = abs(gap @ normal) / depth_mm
            if steps > 2.5:
                origins += [origins[-1] + gap / steps, plane - gap / steps]
            elif steps > 1.5:
                origins.append(origins[-1] + gap / 2)
            places.append(len(origins))
            origins.append(plane)
        labels = np.zeros((len(origins), *self.labels.labels.shape[1:]), self.labels.labels.dtype)
        labels[places] = self.labels.labels
        grid = Series(labels, affine, uneven_origins_mm=np.array(origins))
        return replace(self, grid=grid, labels=replace(self.labels, labels=labels), frame_thickness_mm=None)

    def _by_shape(self, series: Series, index: int) -> Array:
        """Without geometry on both sides, only the order of the voxels can be trusted, and only between like files."""
        labels, shape = self.labels.labels, series.pixels.shape
        if self.is_picture and labels.shape == (1, *shape[1:]):  # it was drawn on the slice as that is shown
            placed = np.zeros(shape, labels.dtype)
            placed[index] = labels[0]
            return placed
        stored, stored_shape = self.grid.reorientation.undo(labels), series.reorientation.undo(series.pixels).shape
        if stored.shape != stored_shape:
            sizes = (" × ".join(map(str, own[::-1])) for own in (stored.shape, stored_shape))
            raise InputError(self.path, "the mask is {} but the scan is {}".format(*sizes))
        if self.is_picture:  # a stack may have been drawn on the file or on what is shown
            ambiguous = series.reorientation != Reorientation()
        else:  # converters from DICOM flip the voxels in different ways
            ambiguous = bool(series.frames) and (series.affine is not None or self.grid.affine is not None)
        if ambiguous:
            lacking = "the mask" if self.grid.affine is None else "the scan"
            raise InputError(self.path, f"{lacking} has no geometry, so which way round the mask lies cannot be told")
        return np.ascontiguousarray(series.reorientation.apply(stored))

    def _check_frame_of_reference(self, series: Series) -> bool:
        """Whether the two are known to share their coordinates. Raises where they are known not to."""
        own, theirs = self.frame_of_reference_uid, series.info.frame_of_reference_uid
        if series.info.series_uid in self.series_uids or (own and own == theirs):
            return True
        if (own and theirs) or (self.series_uids and series.info.series_uid):
            raise InputError(self.path, "the segmentation is of another scan")
        return False

    def _points_mm(self, voxels: Array) -> Array:
        """(3, n) from (n, 3)."""
        assert self.grid.affine is not None and self.grid.origins_mm is not None
        return np.asarray((self.grid.origins_mm[voxels[:, 0]] + voxels[:, 1:] @ self.grid.affine[:3, 1:3].T).T)

    def _lies_on_grid(self, series: Series, labelled: Array) -> bool:
        """Whether the mask's grid was made from the scan's: turned, cropped, or resampled over the same field.

        Two scans' coordinates often overlap by chance, so a mask on any other grid may be another patient's.
        """
        shape, scan_shape = self.labels.labels.shape, series.pixels.shape
        through = labelled[0] if len(labelled) else np.zeros(3, int)
        shifted = False
        for axis, count in enumerate(shape):
            line = np.tile(through, (count, 1))
            line[:, axis] = np.arange(count)
            places = voxels_at(series, self._points_mm(line))
            spans = np.ptp(places, axis=1)
            along = int(spans.argmax())
            if np.delete(spans, along).max() > 2 * _ON_THE_GRID_VOXELS:
                return False
            if count == 1:
                continue
            own, step = np.sort(places[along]), max(spans[along] / (count - 1), 1)
            end_gaps = np.abs(own[[0, -1]] - (0, scan_shape[along] - 1))
            within = own[(own > -0.5) & (own < scan_shape[along] - 0.5)]
            on_voxels = len(within) and np.abs(within - within.round()).max() < _ON_THE_GRID_VOXELS
            resampled = abs(spans[along] / (count - 1) - 1) > 0.01 and end_gaps.max() < step + _ON_THE_GRID_VOXELS
            if not (on_voxels or resampled):
                return False
            shifted |= count == scan_shape[along] and end_gaps.min() > 0.5 and not resampled
        # A mask of the scan's own size that lies to one side of it was saved with another affine.
        return not (shifted and sorted(shape) == sorted(scan_shape))

    def _check_inside(self, series: Series, labelled: Array) -> None:
        places = voxels_at(series, self._points_mm(labelled[:: len(labelled) // 50_000 + 1]))
        outside = ((places < -0.501) | (places > np.reshape(series.pixels.shape, (3, 1)) - 0.499)).any(axis=0)
        if outside.any() and outside.mean() > _MOST_SHARE_OUTSIDE:
            raise InputError(
                self.path, f"{outside.mean():.0%} of the mask lies outside this scan: it is for another scan"
            )
