"""The Compare tab: the choice of prior, the changes, and the category with its arithmetic."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QPushButton, QWidget

from brainmri_core.labels import sequence_title
from brainmri_core.review.follow_up import Comparison, wording
from brainmri_core.review.follow_up.rano import CATEGORIES
from brainmri_core.review.wording import counted

from ..shell import Shell
from ..widgets import STRETCH, button, column, drop_down, holding, icon_button, label, row, show_text
from .alignment import AlignmentControls
from .lesions import LesionChanges
from .pairing import PairDialog
from .plot import CourseGraph
from .state import FollowUp

_NO_PRIOR = "No earlier study of this patient is on the worklist. Open one, or pair any study with this one."


class ComparePanel(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._session = shell, shell.session
        self.follow_up = FollowUp(shell.session, self)
        self._shown: tuple[Comparison | None, bool] = None, False  # with or without identity
        self.message = label(style="muted")
        self.lesions, self.graph = LesionChanges(self.follow_up), CourseGraph()
        self.alignment, self.flags = AlignmentControls(shell, self.follow_up), label(style="flag")
        self.adopt = button("Use the carried outline", self.follow_up.adopt_carried, "small")
        self.adopt.setToolTip(
            "Make the outline that was carried from the prior this scan's own, to correct and sign it"
        )
        changes = self.adopt, self.lesions, self.flags, self.graph
        parts = self._category_part(), *changes, self._arithmetic_part(), self.alignment
        self.results = holding(column(*parts))
        self.setLayout(column(self._prior_part(), self.message, self.results, STRETCH, margin=8))
        self.follow_up.changed.connect(self._refresh)
        self.follow_up.lane.busy_changed.connect(self._refresh)
        self._refresh()

    def _prior_part(self) -> QWidget:
        self.prior = drop_down("No prior")
        self.prior.setToolTip("The study that the changes are given from")
        self.prior.activated.connect(self._prior_chosen)
        self.open_prior = icon_button("open-in-app", "Open the prior, to correct or sign it off", self._open_prior)
        self.unpair = icon_button("link-off", "Unpair", lambda: self.follow_up.unpair(self.prior.currentData()))
        self.pair = button("Pair…", self.ask_for_pair, "small")
        self.pair.setToolTip("Name any study as a prior of this one")
        chooser = row(self.prior, self.open_prior, self.unpair, self.pair)
        chooser.setStretch(0, 1)
        return holding(chooser)

    def _switch(self, name: str, text: str) -> QPushButton:
        action = self._shell.commands[name]
        widget = button(text, action.trigger, "small")
        widget.setCheckable(True)
        widget.setChecked(action.isChecked())
        widget.setToolTip(action.toolTip())
        action.toggled.connect(widget.setChecked)
        return widget

    def _category_part(self) -> QWidget:
        switches = [self._switch(*own) for own in (("flick", "Flick"), ("difference", "Difference"))]
        switches.append(self._switch("as_scanned", "As scanned"))
        self.category, self.standing = drop_down(), label(style="muted")
        self.category.setStyleSheet("QComboBox { font-size: 15px; font-weight: 600; }")
        for category in CATEGORIES:
            self.category.addItem(category.capitalize(), category)
        self.confirm = button("Confirm", self._confirm, "primary")
        self.category.activated.connect(self._name_confirm_button)
        decision = row(self.category, self.confirm)
        decision.setStretch(0, 1)
        heading = label("RANO 2.0 IMAGING CATEGORY", "heading")
        return holding(column(row(*switches), heading, decision, self.standing))

    def _arithmetic_part(self) -> QWidget:
        self.baseline, self.arithmetic = drop_down(), label(style="muted")
        self.baseline.setToolTip("After radiotherapy, RANO 2.0 takes the first scan that follows it")
        self.baseline.activated.connect(self._baseline_chosen)
        chooser = row(label("Baseline", wrap=False), self.baseline)
        chooser.setStretch(1, 1)
        return holding(column(label("ARITHMETIC", "heading"), chooser, self.arithmetic))

    def _refresh(self) -> None:
        comparison, identity = self.follow_up.comparison, self._session.show_identity
        self._list_priors()
        show_text(self.message, self._session.shown(self._message()))
        self.results.setVisible(comparison is not None)
        self.confirm.setEnabled(self.follow_up.is_current)
        self.adopt.setEnabled(self.follow_up.is_current)
        if comparison is not None and (comparison, identity) != self._shown:
            self._show(comparison, identity)
        self._shown = comparison, identity
        self._name_confirm_button()

    def _message(self) -> str:
        follow_up, case, reading = self.follow_up, self._session.case, self._session.reading
        if follow_up.problem or case is None or reading is None:
            return follow_up.problem
        if comparison := follow_up.comparison:
            sequence = comparison.prior.findings.sequence
            if sequence and sequence != reading.sequence and any(own.sequence == sequence for own in case.entries):
                return f"This study has {sequence_title(sequence)} too. Choose that series to compare like with like."
            return ""
        if not follow_up.prior_cases and not follow_up.paired:
            return _NO_PRIOR
        return "Comparing…" if reading.findings else "Waiting for this series' analysis…"

    @property
    def _is_confirmed(self) -> bool:
        """Whether the category in the list is the one that stands confirmed."""
        comparison = self.follow_up.comparison
        return bool(comparison and comparison.confirmation and comparison.category == self.category.currentData())

    def _name_confirm_button(self) -> None:
        self.confirm.setText("Withdraw" if self._is_confirmed else "Confirm")

    def _list_priors(self) -> None:
        """The latest first."""
        follow_up, reading = self.follow_up, self._session.reading
        titles = {case.code: self._session.title_of(case) for case in follow_up.prior_cases}
        titles |= {code: "A paired study" for code in follow_up.paired if code not in titles}
        chosen = None
        if comparison := follow_up.comparison:
            chosen, identity = comparison.prior.case_code, self._session.show_identity
            for visit in comparison.visits[:-1]:
                when = wording.when_text(comparison, visit, identity) or titles.get(visit.case_code, "")
                titles[visit.case_code] = f"{visit.name}: {when}"
        _fill(self.prior, dict(reversed(titles.items())), chosen)
        self.pair.setEnabled(reading is not None)
        self.unpair.setVisible(follow_up.can_unpair(self.prior.currentData()))
        self.open_prior.setEnabled(bool(titles))

    def _show(self, comparison: Comparison, identity: bool) -> None:
        standing = wording.standing_text(comparison)
        to_check = f" {counted(len(comparison.flags), 'flag')} below." if comparison.flags else ""
        self.standing.setText(f"{standing[0].upper()}{standing[1:]}.{to_check}")
        self.category.setCurrentIndex(CATEGORIES.index(comparison.category))
        show_text(self.flags, "\n".join(f"⚑ {flag}" for flag in comparison.flags))
        self.adopt.setVisible(bool(comparison.current.carried))
        self.lesions.show_comparison(comparison)
        self.graph.setVisible(bool(comparison.tracks))
        self.graph.show_comparison(comparison, identity)

        priors = comparison.visits[:-1]
        titles = {own.findings.series.fingerprint: wording.visit_title(comparison, own, identity) for own in priors}
        _fill(self.baseline, titles, comparison.baseline.findings.series.fingerprint)
        sources = [f"{visit.name}: {wording.outline_source(visit)}." for visit in comparison.visits]
        lines = [*comparison.assessment.arithmetic, wording.totals_text(comparison), *sources]
        self.arithmetic.setText("\n".join([*lines, wording.scope_text(comparison)]))
        self.alignment.show_comparison(comparison)

    def ask_for_pair(self) -> None:
        if (case := self._session.case) is not None:
            PairDialog(self._shell, case, self.follow_up.prior_cases, self.follow_up.pair).open()

    def _prior_chosen(self) -> None:
        code = self.prior.currentData()
        self.follow_up.choose(lambda choices: replace(choices, prior=code))

    def _open_prior(self) -> None:
        case = next((own for own in self.follow_up.prior_cases if own.code == self.prior.currentData()), None)
        if case is not None and case in self._session.cases:
            self._session.open_case(case)
        elif case is not None:
            self._session.open_paths([case.info.path], code=case.code)

    def _baseline_chosen(self) -> None:
        fingerprint = self.baseline.currentData()
        self.follow_up.choose(lambda choices: replace(choices, baseline=fingerprint))

    def _confirm(self) -> None:
        comparison, reviewer = self.follow_up.comparison, self._shell.reviewer
        if comparison is None or not self.follow_up.is_current:
            return
        if self._is_confirmed:
            self.follow_up.choose(lambda choices: replace(choices, confirmation=None))
        elif comparison.current.carried:  # else signing off would change the figures that were confirmed
            self._session.warn("First use the carried outline, or correct or sign off this scan's own.")
        elif not reviewer:
            self._session.warn("Type your name under Reviewer first.")
        else:
            self.follow_up.confirm(comparison.confirmed_as(self.category.currentData(), reviewer))


def _fill(box: QComboBox, titles: dict[str, str], chosen: str | None) -> None:
    """The list is left alone where it is the same, since the reader may have it open."""
    if [(box.itemData(line), box.itemText(line)) for line in range(box.count())] != list(titles.items()):
        box.clear()
        for key, title in titles.items():
            box.addItem(title, key)
    box.setCurrentIndex(max(box.findData(chosen), 0) if titles else -1)
