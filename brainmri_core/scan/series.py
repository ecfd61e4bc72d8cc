"""Pixels and geometry: the one type that every reader returns."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..arrays import Array, percentiles
from ..errors import InputError, SettingError
from .orientation import Reorientation, plane_name
from .study_info import StudyInfo

SEQUENCES = ("t1c", "t1", "t2", "flair")
_LIGHTEST_TISSUE_GREY = 0.6  # of white


@dataclass(frozen=True)
class SeriesInfo:
    """What is known of a series before its pixels are read."""

    path: Path = Path()  # its file, or the folder of its files
    name: str = ""  # tells it from the other series at that path
    sequence: str = ""  # t1c, t1, t2 or flair; empty where unknown
    not_typed: str = ""  # why it is shown but given no type, as a localiser is
    study_uid: str = ""
    series_uid: str = ""
    frame_of_reference_uid: str = ""
    patient_name: str = field(default="", repr=False)
    patient_id: str = field(default="", repr=False)
    study_date: str = field(default="", repr=False)
    study: StudyInfo = StudyInfo()  # the study that it was found in
    # As the header states them, for display; 0 where it does not. Measurements use the geometry.
    thickness_mm: float = 0.0
    repetition_ms: float = 0.0
    echo_ms: float = 0.0
    inversion_ms: float = 0.0

    @property
    def title(self) -> str:
        """Its name, or else its file's, which may hold a patient's."""
        return self.name or self.path.name

    @property
    def identity(self) -> str:
        return "  ".join(part for part in dict.fromkeys((self.patient_name, self.patient_id, self.study_date)) if part)


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceFrame:
    """The DICOM image that a stored slice came from."""

    path: Path
    member: str  # its name inside the archive at `path`, if that is one
    index: int  # in its file
    frames_in_file: int
    instance_uid: str


@dataclass(frozen=True, eq=False)
class Series:
    pixels: Array = field(repr=False)  # (slice, row, column), rescaled, higher = brighter
    affine: Array | None = None  # (slice, row, column) -> RAS+ mm
    info: SeriesInfo = SeriesInfo()
    spacing_without_affine_mm: tuple[float, float] | None = None  # between rows, between columns
    uneven_origins_mm: Array | None = None  # each slice's first pixel, where no affine fits them all
    stored_window: tuple[float, float] | None = None
    warnings: tuple[str, ...] = ()
    left_out: tuple[InputError, ...] = ()  # files of this series that could not be read
    reorientation: Reorientation = Reorientation()  # from the order in the file to that of `pixels`
    frames: tuple[SourceFrame, ...] = field(default=(), repr=False)  # DICOM sources, before reorientation
    nifti_header: bytes = field(default=b"", repr=False)  # a NIfTI source's, whose geometry its masks copy
    aspect_without_spacing: float = 1.0  # a pixel's height over its width, where only its shape is known
    fixed_fingerprint: str = field(default="", repr=False)  # see `with_fingerprint_of`

    def __post_init__(self) -> None:
        if self.pixels.ndim != 3:
            raise ValueError(f"pixels must be (slice, row, column), not of shape {self.pixels.shape}")

    @property
    def sequence(self) -> str:
        """One of SEQUENCES, or empty where the file does not tell."""
        return self.info.sequence

    def with_sequence(self, sequence: str) -> Series:
        """A copy with the user's correction and the same fingerprint. Naming a sequence lets the series be typed."""
        if sequence and sequence not in SEQUENCES:
            raise SettingError(f"there is no sequence {sequence!r}; there are {', '.join(SEQUENCES)}")
        info = replace(self.info, sequence=sequence, not_typed="" if sequence else self.info.not_typed)
        corrected = replace(self, info=info)
        vars(corrected).update(vars(self) | {"info": info})  # no cached property depends on the sequence
        return corrected

    def with_fingerprint_of(self, misread: Array) -> Series:
        """A copy that keeps the fingerprint, and so the reviews, from when its file was misread as these values.

        They are in the file's order. Values of another shape, or blank ones that many files share, are ignored.
        """
        pixels = self.reorientation.apply(misread)
        if pixels.shape != self.pixels.shape or pixels.min() == pixels.max():
            return self
        return replace(self, fixed_fingerprint=replace(self, pixels=pixels).fingerprint)

    def frame_at(self, voxel: Sequence[float]) -> SourceFrame | None:
        """The DICOM image that holds this (slice, row, column); None for other sources."""
        if not self.frames:
            return None
        stored = self.reorientation.to_old_indices(self.pixels.shape) @ (*voxel, 1)
        return self.frames[int(np.clip(round(stored[0]), 0, len(self.frames) - 1))]

    @property
    def pixel_spacing_mm(self) -> tuple[float, float] | None:
        """Between rows and between columns; None where unknown."""
        if self.affine is None:
            return self.spacing_without_affine_mm
        between_rows, between_columns = np.linalg.norm(self.affine[:3, 1:3], axis=0)
        return float(between_rows), float(between_columns)

    @property
    def aspect(self) -> float:
        """A pixel's height over its width."""
        spacing = self.pixel_spacing_mm
        return spacing[0] / spacing[1] if spacing else self.aspect_without_spacing

    @property
    def plane(self) -> str:
        return "" if self.affine is None else plane_name(self.affine)

    @cached_property
    def origins_mm(self) -> Array | None:
        if self.affine is None or self.uneven_origins_mm is not None:
            return self.uneven_origins_mm
        return np.asarray(self.affine[:3, 3] + np.arange(len(self.pixels))[:, None] * self.affine[:3, 0])

    @cached_property
    def slice_normal(self) -> Array | None:
        if self.affine is None:
            return None
        normal = np.cross(self.affine[:3, 1], self.affine[:3, 2])
        return np.asarray(normal / np.linalg.norm(normal))

    @cached_property
    def slice_extents_mm(self) -> Array | None:
        """The depth that each slice stands for: half way to each neighbour. None for a single slice."""
        if self.origins_mm is None or self.slice_normal is None or len(self.pixels) < 2:
            return None
        return np.asarray(np.abs(np.gradient(self.origins_mm @ self.slice_normal)))

    @property
    def source_affine(self) -> Array | None:
        """The affine of the voxels in their file's order, `reorientation.undo(pixels)`."""
        return (
            None
            if self.affine is None
            else self.affine @ np.linalg.inv(self.reorientation.to_old_indices(self.pixels.shape))
        )

    def to_patient(self, index: int, row: float, column: float) -> Array | None:
        if self.affine is None or self.origins_mm is None:
            return None
        return np.asarray(self.origins_mm[index] + self.affine[:3, 1:3] @ (row, column))

    def nearest_slice(self, point_mm: Array) -> int | None:
        """The slice through this point; None where the series does not reach it."""
        if self.origins_mm is None or self.slice_normal is None:
            return None
        distances = np.abs((self.origins_mm - point_mm) @ self.slice_normal)
        index = int(distances.argmin())
        reach_mm = 3.0 if self.slice_extents_mm is None else self.slice_extents_mm[index]
        return index if distances[index] <= reach_mm else None

    @cached_property
    def value_sample(self) -> Array:
        """Enough pixels from all through the series to set a window by."""
        step = max(1, min(self.pixels.shape[1:]) // 96)
        return self.pixels[:: max(1, len(self.pixels) // 12), ::step, ::step]

    @cached_property
    def default_window(self) -> tuple[float, float]:
        low, high = self.stored_window or self._window_from_pixels()
        return low, high if high > low else max(float(self.pixels.max()), low + 1)

    def _window_from_pixels(self) -> tuple[float, float]:
        low, high = percentiles(self.value_sample, 0.5, 99.8)
        tissue = self.value_sample[self.value_sample > low + (high - low) / 10]
        if self.affine is None or not tissue.size:  # a picture was windowed when it was saved
            return low, high
        # Without the scalp's fat the brightest values are the brain's own, which would then be shown as white.
        (usual,) = percentiles(tissue, 50)
        return low, max(high, low + (usual - low) / _LIGHTEST_TISSUE_GREY)

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same scan wherever it lies. Stored reviews are filed under it: never change it."""
        if self.fixed_fingerprint:
            return self.fixed_fingerprint
        geometry = None if self.affine is None else np.rint(self.affine * 100).astype(int).tolist()
        digest = hashlib.sha256(f"{self.pixels.shape} {geometry} {self.info.series_uid}".encode())
        for image in self.pixels:
            digest.update(np.ascontiguousarray(image, "<f4").data)
        return digest.hexdigest()
