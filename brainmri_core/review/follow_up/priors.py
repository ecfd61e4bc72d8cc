"""An open case's earlier studies: finding them, comparing with them, and keeping what was worked out."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ...analysis.recipe import Recipe
from ...errors import Progress, UserError, no_progress
from ...readers import find_studies
from ...scan.series import Series
from ...scan.study import priors_of
from ..cases import Case
from ..findings import Findings
from ..open_case import OpenCase
from ..open_series import OpenSeries
from .alignment import Alignment, align
from .carrying import Rulings
from .choices import Choices
from .comparison import Comparison, compare_course
from .pairing import closest_series, series_to_compare


def _counterpart(prior: OpenCase, current: Findings, progress: Progress = no_progress) -> Findings:
    """The prior's series to compare. Its other series are read only if none is known to be of the same sequence."""
    entries = [entry for entry in prior.case.answering if entry.sequence and entry.sequence == current.sequence]
    candidates = []
    for entry in entries:
        with contextlib.suppress(UserError):  # another series may still serve
            candidates.append(prior.load(entry, progress).analyse(progress))
    if not any(findings.sequence == current.sequence for findings in candidates):
        study = prior.complete(progress)
        candidates = [study.measured, *study.findings]
    return closest_series(candidates, current)


class Priors:
    """`compare` is slow the first time, and is for one thread at a time."""

    def __init__(self, current: OpenCase, default_recipe: Recipe) -> None:
        self.current, self._default_recipe = current, default_recipe
        self._opened: dict[Case, OpenCase] = {}
        self._found_again: list[Case] = []  # paired studies that are not on the worklist
        self._alignments: dict[tuple[str, str], Alignment] = {}
        self._rulings: Rulings = {}

    @property
    def paired(self) -> dict[str, str]:
        """The studies that the reader has named as priors: each one's case code, and where it lay."""
        reviews = [opened.review for opened in self.current.series.values()]
        return {code: path for review in reviews for code, path in Choices.of(review).paired.items()}

    def among(self, cases: Iterable[Case]) -> list[Case]:
        """The same patient's earlier studies and those that the reader has paired, oldest first."""
        current, cases = self.current.case, list(cases)
        priors = priors_of(current, cases)
        if paired := self.paired:
            by_code = {case.code: case for case in (*self._found_again, *cases)}
            for case in (by_code[code] for code in paired if code in by_code):
                if case not in priors and case is not current:
                    later = (place for place, other in enumerate(priors) if case.info.is_before(other.info))
                    priors.insert(next(later, len(priors)), case)
        return priors

    def _find_paired(self, cases: Sequence[Case], progress: Progress) -> int:
        """Look for the paired studies that are not at hand where they last lay. Returns how many stay missing."""
        missing = 0
        for code, path in self.paired.items():
            if all(case.code != code for case in (*cases, *self._found_again)):
                studies = find_studies([Path(path)], progress).studies if Path(path).exists() else []
                found = [case for case in map(Case, studies) if case.code == code]
                self._found_again += found
                missing += not found
        return missing

    def _open(self, case: Case) -> OpenCase:
        if case not in self._opened:
            self._opened[case] = OpenCase(case, self.current.home, self._default_recipe)
        self._opened[case].refresh()
        return self._opened[case]

    def _aligned(self, prior: Series, current: Series) -> Alignment:
        pair = prior.fingerprint, current.fingerprint
        if pair not in self._alignments:
            self._alignments[pair] = align(prior, current)
        return self._alignments[pair]

    def compare(self, series: OpenSeries, cases: Sequence[Case], progress: Progress = no_progress) -> Comparison | None:
        """One of the case's series with its priors among `cases`. None if it has no prior."""
        unavailable = self._find_paired(cases, progress)
        prior_cases = self.among(cases)
        if not prior_cases and unavailable:
            raise UserError("The study that was paired with this one is no longer where it was. Open it again.")
        if not prior_cases:
            return None
        current = series.analyse(progress)
        priors: dict[str, Findings] = {}
        for case in prior_cases:
            try:
                priors[case.code] = _counterpart(self._open(case), current, progress)
            except UserError:
                unavailable += 1
        if not priors:
            raise UserError("The prior study cannot be read. Open it to see why.")
        chosen = Choices.of(current.review).prior
        place = list(priors).index(chosen) if chosen in priors else len(priors) - 1
        comparison = compare_course(list(priors.values()), current, place, self._aligned, self._rulings)
        return replace(comparison, unavailable_priors=unavailable)

    def compare_for_report(self, cases: Sequence[Case], progress: Progress = no_progress) -> Comparison | None:
        """The same for the series that stands for the study."""
        study = self.current.complete(progress)
        self._find_paired(cases, progress)
        sequences = {entry.sequence for case in self.among(cases)[-1:] for entry in case.answering}
        fingerprint = series_to_compare(study, sequences).series.fingerprint
        series = next(own for own in self.current.series.values() if own.entry.fingerprint == fingerprint)
        return self.compare(series, cases, progress)
