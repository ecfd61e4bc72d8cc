"""The comparison of the active series with its priors, kept up to date in the background."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from brainmri_core.display.compare import PriorView
from brainmri_core.errors import UserError
from brainmri_core.review.cases import Case
from brainmri_core.review.follow_up import Comparison
from brainmri_core.review.follow_up.choices import Choices, Confirmation
from brainmri_core.review.follow_up.priors import Priors
from brainmri_core.review.follow_up.steadying import adoption
from brainmri_core.review.open_series import OpenSeries
from brainmri_core.review.record import Review
from brainmri_core.scan.study import priors_of

from ..state.jobs import Job, Lane
from ..state.session import Session


class FollowUp(QObject):
    changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.session, self.lane = session, Lane(self)
        self.view: PriorView | None = None  # after an edit, the last one stays on show until the next is ready
        self.prior_cases: list[Case] = []
        self.problem = ""
        self._priors: Priors | None = None
        self._reading: OpenSeries | None = None
        self._compared: object = None  # the inputs of the latest comparison that was begun
        self._wanted = False
        self.lane.failed.connect(self._failed)
        self.lane.busy_changed.connect(self._catch_up)
        for signal in (session.opened, session.activated, session.result_changed, session.cases_changed):
            signal.connect(self._catch_up)
        session.identity_changed.connect(self.changed)

    @property
    def comparison(self) -> Comparison | None:
        """Always of the active series, even if the panes ask before this object has heard of a change."""
        return self.view.comparison if self.view and self._reading is self.session.reading else None

    @property
    def is_current(self) -> bool:
        """Whether the comparison is of the outlines and the choices as they now stand."""
        comparison, reading = self.comparison, self.session.reading
        return bool(
            comparison and reading and comparison.current.own_findings is reading.findings and not self.lane.busy
        )

    @property
    def paired(self) -> dict[str, str]:
        return self._priors.paired if self._priors else {}

    def set_wanted(self, wanted: bool) -> None:
        self._wanted = wanted
        self._catch_up()

    def _catch_up(self) -> None:
        if self._reading is not self.session.reading:
            self._turn_to_active()
        if not self._wanted or self._priors is None or self._reading is None or self.lane.busy:
            return
        try:
            prior_cases = self._priors.among(self.session.cases)
        except UserError as refusal:
            self._failed(str(refusal))
            return
        findings = self._reading.findings
        inputs = findings, [(case, *case.entries) for case in prior_cases], self.paired
        if inputs != self._compared:
            self._compared, self.prior_cases = inputs, prior_cases
            if findings is not None:  # else the session is still at work, and will say when it has finished
                self.lane.run(partial(_compare, self._priors, self._reading, list(self.session.cases)), self._show)
            self.changed.emit()

    def _turn_to_active(self) -> None:
        case = self.session.current
        if self._priors is None or self._priors.current is not case:
            self._priors = Priors(case, self.session.default_recipe) if case else None
        self._reading, self._compared = self.session.reading, None
        self.view, self.prior_cases, self.problem = None, [], ""
        self.lane.cancel()
        self.changed.emit()

    def _show(self, view: PriorView | None) -> None:
        self.view, self.problem = view, ""
        self.changed.emit()

    def _failed(self, problem: str) -> None:
        self.view, self.problem = None, problem
        self.changed.emit()

    def choose(self, change: Callable[[Choices], Choices], reading: OpenSeries | None = None) -> None:
        """Change the reader's choices: one step that can be undone, and that a sign-off does not lock."""

        def changed(review: Review) -> Review:
            return change(Choices.of(review)).stored_in(review)

        self.session.change_review(changed, reading)

    def pair(self, case: Case) -> None:
        where = {case.code: str(case.info.path)}
        self.choose(lambda choices: replace(choices, paired={**choices.paired, **where}, prior=case.code))

    def confirm(self, confirmation: Confirmation) -> None:
        """The priors are noted too, so that a later report finds them even if they are not on the worklist."""
        where = {case.code: str(case.info.path) for case in self.prior_cases}
        self.choose(lambda choices: replace(choices, paired={**choices.paired, **where}, confirmation=confirmation))

    def adopt_carried(self) -> None:
        """Make the outlines that were carried to the current scan its own: one edit that can be undone."""
        if self.comparison and self.is_current:
            self.session.change_review(adoption(self.comparison.current))

    def can_unpair(self, code: str) -> bool:
        """Not a study that would be a prior anyway."""
        case = self.session.case
        if case is None or code not in self.paired:
            return False
        return all(prior.code != code for prior in priors_of(case, self.session.cases))

    def unpair(self, code: str) -> None:
        def without(choices: Choices) -> Choices:
            paired = {own: path for own, path in choices.paired.items() if own != code}
            return replace(choices, paired=paired, prior=None if choices.prior == code else choices.prior)

        for reading in self.session.readings.values():
            self.choose(without, reading)


def _compare(priors: Priors, reading: OpenSeries, cases: list[Case], job: Job) -> PriorView | None:
    comparison = priors.compare(reading, cases, job.progress)
    return PriorView(comparison).prepare() if comparison else None
