"""A study whose headers have been read, and the label files that lie with it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from ..errors import InputError, Progress, no_progress
from ..scan.series import Series
from ..scan.study import Reference, Study, StudyInfo, natural_key
from .mask import MaskFile, read_stored_mask
from .source import SeriesSource
from .stored_file import StoredFile


@dataclass(frozen=True, eq=False)
class StudySource:
    """It holds no pixels, unless it wraps a study that was loaded already."""

    info: StudyInfo
    sources: tuple[SeriesSource, ...]
    label_files: tuple[StoredFile, ...] = ()
    loaded: Study | None = None

    @classmethod
    def of(cls, study: Study) -> StudySource:
        sources = (SeriesSource(own.info, len(own.pixels), (), partial(_as_it_is, own)) for own in study.series)
        return cls(study.info, tuple(sources), loaded=study)

    def references_for(self, series: Series) -> tuple[tuple[Reference, ...], tuple[InputError, ...]]:
        """The label files that fit this series, placed on it, and what is wrong with those that cannot be used.

        A file that does not fit is no problem while it may be for another of the study's series.
        """
        if self.loaded:
            same = (index for index, own in enumerate(self.loaded.series) if own.pixels is series.pixels)
            return self.loaded.references.get(next(same, -1), ()), ()
        problems: list[InputError] = []
        misfits: list[InputError] = []
        references = tuple(_placed(self.masks(problems), series, misfits))
        return references, tuple(problems + misfits if len(self.sources) == 1 else problems)

    def load(self, progress: Progress = no_progress) -> Study:
        """Raises `InputError` if no series can be read. Otherwise what was left out is in the study."""
        if self.loaded:
            return self.loaded
        all_series, problems = [], []
        for source in self.sources:
            try:
                all_series.append(source.load(progress))
            except InputError as error:
                problems.append(error)
        if not all_series:
            raise problems[0]
        masks = self.masks(problems)
        misfits: list[InputError] = []
        placed = {index: tuple(_placed(masks, series, misfits)) for index, series in enumerate(all_series)}
        used = {reference.path for references in placed.values() for reference in references}
        problems += {misfit.path: misfit for misfit in misfits if misfit.path not in used}.values()
        references = {index: own for index, own in placed.items() if own}
        return Study(tuple(all_series), self.info, references, tuple(problems))

    def masks(self, problems: list[InputError]) -> list[MaskFile]:
        """The label files that can be read. What is wrong with the others is added to `problems`."""
        masks = []
        for file in self.label_files:
            try:
                masks.append(read_stored_mask(file))
            except InputError as error:
                problems.append(error)
        return masks


def _as_it_is(series: Series, progress: Progress) -> Series:
    return series


def _placed(masks: list[MaskFile], series: Series, misfits: list[InputError]) -> Iterator[Reference]:
    for mask in () if series.info.not_typed else masks:
        try:
            if mask.one_slice and mask.grid.affine is None and len(series.pixels) > 1:
                raise InputError(mask.path, "it is one picture, and does not say which slice it is for")
            yield Reference(path=mask.path, labels=mask.placed_on(series))
        except InputError as error:
            misfits.append(error)


def study_of(info: StudyInfo, sources: Iterable[SeriesSource], label_files: Iterable[StoredFile]) -> StudySource:
    """Each series is told which study it is in."""
    ordered = sorted(sources, key=lambda source: (natural_key(source.info.path), natural_key(source.info.name)))
    told = (replace(source, info=replace(source.info, study=info)) for source in ordered)
    return StudySource(info, tuple(told), tuple(label_files))
