"""The table of the lesions' changes, where the reader picks the targets and corrects a match."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QMenu, QTableWidgetItem, QWidget

from brainmri_core.display.compare_plot import curve_colour
from brainmri_core.measure.lesions import Lesion
from brainmri_core.review.follow_up import Comparison, LesionChange
from brainmri_core.review.follow_up.rano import MOST_TARGETS, change_text
from brainmri_core.review.follow_up.wording import change_sentence

from .. import colours
from ..widgets import ROW_HEIGHT_PX, Table, button, column, label, show_text
from .state import FollowUp

_MOST_ROWS = 5
_TARGET_COLUMN = 0


class LesionChanges(QWidget):
    def __init__(self, follow_up: FollowUp) -> None:
        super().__init__()
        self._follow_up = follow_up
        self._comparison: Comparison | None = None
        self.table = Table(["Lesion", "", "Product", "Volume"], widest=1)
        self.table.setToolTip("Ticked lesions are the targets")
        self.table.setStyleSheet(f"QTableView::indicator:unchecked {{ border: 1px solid {colours.DISABLED}; }}")
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.details = label(style="muted")
        self.correct = button("Correct the match", lambda: None, "small")
        self.matches = QMenu(self.correct)
        self.correct.setMenu(self.matches)
        self.setLayout(column(self.table, self.details, self.correct))
        self.matches.aboutToShow.connect(self._offer_matches)
        self.table.itemSelectionChanged.connect(self._describe)
        self.table.cellClicked.connect(self._go_to)
        self.table.itemChanged.connect(self._target_ticked)

    @property
    def _chosen(self) -> LesionChange | None:
        rows = self.table.selectionModel().selectedRows()
        return self._comparison.lesions[rows[0].row()] if rows and self._comparison else None

    def show_comparison(self, comparison: Comparison) -> None:
        chosen, changes = self._chosen, comparison.lesions
        self._comparison = None  # so that filling the table is not taken for the reader's doing
        self.table.show_rows([_texts(change) for change in changes])
        for line, change in enumerate(changes):
            cell = self.table.cell(line, _TARGET_COLUMN)
            state = Qt.CheckState.Checked if change.is_target else Qt.CheckState.Unchecked
            cell.setData(Qt.ItemDataRole.CheckStateRole, state if change.track in comparison.eligible_targets else None)
            colour = curve_colour(comparison, change.track)
            cell.setData(Qt.ItemDataRole.ForegroundRole, QColor(colour) if colour else None)
        header_px = self.table.horizontalHeader().sizeHint().height()
        self.table.setFixedHeight(header_px + min(len(changes), _MOST_ROWS) * ROW_HEIGHT_PX + 4)
        same = (line for line, change in enumerate(changes) if chosen and change.track.ids & chosen.track.ids)
        self.table.choose_row(next(same, 0) if changes else None)
        self._comparison = comparison
        self.setVisible(bool(changes))
        self._describe()

    def _describe(self) -> None:
        chosen = self._chosen
        show_text(self.details, change_sentence(self._comparison, chosen) if self._comparison and chosen else "")
        self.correct.setEnabled(chosen is not None)

    def _go_to(self, line: int) -> None:
        view, session = self._follow_up.view, self._follow_up.session
        if view is not None and (chosen := self._chosen):
            if chosen.current and not view.comparison.current.is_only_carried(chosen.current[0]):
                session.choose_lesion(chosen.current[0].id)
            else:
                session.set_cursor(view.voxel_of(chosen))

    def _target_ticked(self, cell: QTableWidgetItem) -> None:
        if (comparison := self._comparison) is None:
            return
        targets = set(comparison.targets) ^ {comparison.lesions[cell.row()].track}
        if not 1 <= len(targets) <= MOST_TARGETS:
            self._follow_up.session.inform(f"Choose from one to {MOST_TARGETS} target lesions.")
            self.show_comparison(comparison)
            return
        baseline = comparison.visits.index(comparison.baseline)
        ids = sorted(track.lesions[baseline][0].id for track in targets)
        self._follow_up.choose(lambda choices: replace(choices, targets=ids))

    def _offer_matches(self) -> None:
        """For each of the row's lesions, a tick beside each lesion of the other date that it is taken to be."""
        self.matches.clear()
        comparison, chosen = self._comparison, self._chosen
        if comparison is None or chosen is None:
            return
        prior, current = comparison.prior.findings.lesions, comparison.current.findings.lesions
        for lesion in chosen.current or current:
            for earlier in prior if chosen.current else chosen.prior:
                text = f"Lesion {lesion.number} was the prior's lesion {earlier.number} ({earlier.diameters_text})"
                action = self.matches.addAction(text)
                action.setCheckable(True)
                action.setChecked(earlier.id in comparison.prior_ids_of(lesion))
                action.triggered.connect(partial(self._toggle_match, comparison, lesion, earlier))
        self.matches.addSeparator()
        automatic = self.matches.addAction("Match all lesions automatically")
        automatic.setEnabled(bool(comparison.current.choices.matches))
        automatic.triggered.connect(lambda: self._follow_up.choose(lambda choices: replace(choices, matches={})))

    def _toggle_match(self, comparison: Comparison, lesion: Lesion, earlier: Lesion, *_: object) -> None:
        match = {lesion.id: sorted(comparison.prior_ids_of(lesion) ^ {earlier.id})}
        self._follow_up.choose(lambda choices: replace(choices, matches={**choices.matches, **match}))


def _texts(change: LesionChange) -> tuple[str, ...]:
    status = "" if change.status == "matched" else change.status
    numbers = " + ".join(str(lesion.number) for lesion in change.current or change.prior)
    return (
        numbers if change.current else f"Prior's {numbers}",
        status,
        change_text(change.product_change),
        change_text(change.volume_change),
    )
