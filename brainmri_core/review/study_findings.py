"""The findings of a study's series, and the one answer that they give."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..analysis.study import StudyAnswer, study_answer, summary_of
from ..methods.answers import Answer
from ..scan.study_info import StudyInfo
from .findings import Findings
from .sign_off import SignOff, latest


def joined_notes(notes: Iterable[str]) -> str:
    """A study has one note. Series that were reviewed apart may each bring their own."""
    return "\n".join(note for note in dict.fromkeys(notes) if note)


@dataclass(frozen=True, eq=False)
class StudyFindings:
    info: StudyInfo
    findings: tuple[Findings, ...]  # at least one
    left_out: tuple[str, ...] = field(default=(), kw_only=True)  # series that could not be read or analysed

    @classmethod
    def of(cls, findings: Findings) -> StudyFindings:
        """One series as a study of its own."""
        return cls(findings.series.info.study, (findings,))

    @property
    def sign_off(self) -> SignOff | None:
        return latest(own.sign_off for own in self.findings)

    @property
    def verdict(self) -> str | None:
        return self.sign_off.verdict if self.sign_off else None

    @property
    def lacks_signed_measurements(self) -> bool:
        """Whether the series that was measured at the sign-off is not here, so that another stands in for it."""
        signed_on = self.sign_off.measured_on if self.sign_off else None
        return bool(signed_on) and self._with_fingerprint(signed_on) is None

    @property
    def note(self) -> str:
        return joined_notes([self.sign_off.note if self.sign_off else "", *self._notes_outside_sign_off])

    @property
    def _notes_outside_sign_off(self) -> list[str]:
        signed = self.sign_off
        return [
            own.review.note for own in self.findings if not (signed and own.sign_off and own.sign_off.id == signed.id)
        ]

    @cached_property
    def _present_answer(self) -> StudyAnswer:
        return study_answer([summary_of(own.series, own.result) for own in self.findings])

    @property
    def answer(self) -> Answer:
        """The model's: as it was signed, or else from the series' results."""
        if self.sign_off and self.sign_off.study_answer:
            return self.sign_off.study_answer
        return with_left_out(self._present_answer, len(self.left_out))

    @property
    def typed_from(self) -> Findings:
        signed = self._with_fingerprint(self.sign_off.typed_from if self.sign_off else None)
        return signed or self.findings[self._present_answer.typed_from]

    @cached_property
    def measured(self) -> Findings:
        """The series whose lesions stand for the study. One that the reviewer has outlined comes before the model's."""
        if signed := self._with_fingerprint(self.sign_off.measured_on if self.sign_off else None):
            return signed
        models_choice = self.findings[self._present_answer.measured_on]

        def rank(own: Findings) -> tuple[bool, ...]:
            by_reviewer = own.outline.by_reviewer or any(lesion.calipers_by_reader for lesion in own.lesions)
            outlined = by_reviewer and bool(own.lesions)
            # Oedema painted on the FLAIR does not take the measurements from a contrast T1 that shows the tumour.
            stands = own is models_choice and (bool(own.lesions) and own.sequence == "t1c")
            return own.sign_off is not None, stands, outlined, own is models_choice, own.sequence == "t1c"

        return max(self.findings, key=rank)

    def _with_fingerprint(self, fingerprint: str | None) -> Findings | None:
        return next((own for own in self.findings if fingerprint and own.series.fingerprint == fingerprint), None)


def with_left_out(answer: StudyAnswer, count: int) -> StudyAnswer:
    """An answer that lacks some of the study's series is flagged."""
    if not count:
        return answer
    reason = f"{count} series of this study could not be read or analysed."
    return replace(answer, reasons=(*answer.reasons, reason))
