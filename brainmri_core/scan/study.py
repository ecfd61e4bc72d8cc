"""One patient's series of one visit, and how visits join into a patient."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ..errors import InputError
from .segments import LabelVolume
from .series import Series
from .study_info import StudyInfo, natural_key

__all__ = ["Reference", "Study", "StudyInfo", "natural_key", "priors_of"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Reference:
    """A label file that lies beside a study's scans, placed on one of them."""

    path: Path
    labels: LabelVolume


@dataclass(frozen=True, eq=False)
class Study:
    series: tuple[Series, ...]
    info: StudyInfo = StudyInfo()
    references: Mapping[int, tuple[Reference, ...]] = field(default_factory=dict)  # by index in `series`
    left_out: tuple[InputError, ...] = ()  # whole series and label files that could not be used


class _HasStudyInfo(Protocol):
    @property
    def info(self) -> StudyInfo: ...


def priors_of[Visit: _HasStudyInfo](current: _HasStudyInfo, studies: Iterable[Visit]) -> list[Visit]:
    """The same patient's earlier studies, oldest first. They may be loaded or only found."""
    earlier = [
        study for study in studies if study.info.same_patient(current.info) and study.info.is_before(current.info)
    ]
    return sorted(earlier, key=lambda study: sum(other.info.is_before(study.info) for other in earlier))
