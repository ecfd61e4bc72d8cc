"""Whose a study is and when it was made, and the order of a patient's visits."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePath


def natural_key(text: PurePath | str) -> list[str | int]:
    """Sorts scan2 before scan10."""
    return [int(part) if place % 2 else part.casefold() for place, part in enumerate(re.split(r"(\d+)", str(text)))]


# Sessions that are named by a word, in the order of time. Numbered ones come in the middle.
_EARLY_SESSION = re.compile(r"pre|base|^bl$|screen|initial", re.IGNORECASE)
_LATE_SESSION = re.compile(r"follow|^fu|recur", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class StudyInfo:
    """What is known of a study before its pixels are read. `key` and `patient_key` can hold identity and paths."""

    key: str = field(default="", repr=False)  # the same whenever this study is found again
    path: Path = Path()  # its one file, or the folder of its files
    name: str = ""  # the DICOM description, or what its files are called
    uid: str = ""  # the DICOM study's, or else one of its series'
    patient_key: str = field(default="", repr=False)  # empty unless there is a real ID or a BIDS subject
    patient_name: str = field(default="", repr=False)
    patient_id: str = field(default="", repr=False)
    date: str = field(default="", repr=False)  # YYYY-MM-DD; empty where it is missing or a placeholder
    time: str = field(default="", repr=False)  # HHMMSS, or the start of that
    session: str = ""  # its label in a BIDS data set

    @property
    def identity(self) -> str:
        return "  ".join(part for part in dict.fromkeys((self.patient_name, self.patient_id, self.date)) if part)

    def same_patient(self, other: StudyInfo) -> bool:
        return bool(self.patient_key) and self.patient_key == other.patient_key

    def is_before(self, other: StudyInfo) -> bool:
        """By date where both have one, else by session. False where the order cannot be told."""
        if self.date and other.date and (self.date, self.time) != (other.date, other.time):
            return (self.date, self.time) < (other.date, other.time)
        return bool(self.session and other.session) and _session_order(self.session) < _session_order(other.session)


def _session_order(session: str) -> tuple[int, list[str | int]]:
    stage = 0 if _EARLY_SESSION.search(session) else 2 if _LATE_SESSION.search(session) else 1
    return stage, natural_key(session)
