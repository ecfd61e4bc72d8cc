"""A sign-off: the fixed record of what a reviewer accepted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..measure.lesions import Lesion
from ..methods.answers import Answer
from .outline import Outline


@dataclass(frozen=True, kw_only=True)
class Signature:
    name: str
    time: datetime  # with its offset from UTC

    @classmethod
    def now(cls, name: str) -> Signature:
        return cls(name=name.strip(), time=datetime.now().astimezone().replace(microsecond=0))


@dataclass(frozen=True, kw_only=True)
class SignOff:
    """Each series of the study keeps a copy, with its own part. What format 1 did not record is None."""

    # The study's part.
    id: str
    signed: Signature | None
    verdict: str
    note: str
    fingerprints: tuple[str, ...]  # of the series that were signed together
    study_answer: Answer | None
    typed_from: str | None  # the fingerprint of the series that gave the type
    measured_on: str | None  # and of the one that gave the measurements

    # This series' part.
    answer: Answer | None
    sequence: str | None
    preset: Mapping[str, Any] | None  # the model's version, and the parameters that shaped the outline
    method: str | None  # the same in words
    outline: Outline
    lesions: tuple[Lesion, ...] | None
    lesion_answers: Mapping[str, Answer]
    segment_volumes_ml: Mapping[str, float | None] | None
    key_slice: int | None

    withdrawn: Signature | None = None

    @property
    def reviewer(self) -> str:
        return self.signed.name if self.signed else ""


def latest(sign_offs: Iterable[SignOff | None]) -> SignOff | None:
    """Series that were opened apart can have been signed apart."""
    present = (sign_off for sign_off in sign_offs if sign_off)
    return max(present, key=lambda sign_off: sign_off.signed.time.timestamp() if sign_off.signed else 0, default=None)
