"""Small builders that every panel uses."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QMessageBox,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from .icons import icon
from .state.jobs import Lane

STRETCH = None
ROW_HEIGHT_PX = 22


def label(text: str = "", style: str = "", wrap: bool = True) -> QLabel:
    """Always plain text: names, notes and file names are never taken for markup."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setObjectName(style)
    return widget


def plain_tip(text: str) -> str:
    """Text for a tool tip, which Qt would otherwise search for markup."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


class ElidedLabel(QLabel):
    """One line that takes whatever width there is. What does not fit is cut from the middle."""

    def __init__(self, text: str = "", style: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setObjectName(style)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        box = self.contentsRect()
        with QPainter(self) as painter:
            shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, box.width())
            painter.drawText(box, self.alignment(), shown)


def show_text(widget: QLabel, text: str) -> None:
    widget.setText(text)
    widget.setVisible(bool(text))


def button(text: str, pressed: Callable[[], object], style: str = "") -> QPushButton:
    widget = QPushButton(text, autoDefault=False)
    widget.setObjectName(style)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that Space still fits the image after a click
    widget.clicked.connect(lambda: pressed())
    return widget


class SingleClickButton(QPushButton):
    """A double click presses it once. By the second click, the next case may be under the mouse."""

    def __init__(self, text: str) -> None:
        super().__init__(text, autoDefault=False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        event.accept()


def icon_button(icon_name: str, tip: str, pressed: Callable[[], object]) -> QToolButton:
    widget = QToolButton()
    widget.setIcon(icon(icon_name))
    widget.setIconSize(QSize(16, 16))
    widget.setToolTip(tip)
    widget.setAccessibleName(tip)
    widget.setObjectName("small")
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda: pressed())
    return widget


class _WheelPasser(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_wheel = event.type() == QEvent.Type.Wheel
        if is_wheel:
            event.ignore()
        return is_wheel


def passing_the_wheel[Widget: QWidget](widget: Widget) -> Widget:
    """The wheel scrolls the panel that this control is in, and never changes what passes under the mouse."""
    widget.installEventFilter(_WheelPasser(widget))
    return widget


def drop_down(placeholder: str = "") -> QComboBox:
    """A list that leaves the keys to the viewer, and that long entries do not widen."""
    box = QComboBox(placeholderText=placeholder)
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return passing_the_wheel(box)


class Table(QTableWidget):
    """Rows of plain text, of which one can be chosen. The column `widest` takes the spare width."""

    def __init__(self, headings: Sequence[str], widest: int = 0) -> None:
        super().__init__(0, len(headings))
        self.setHorizontalHeaderLabels(list(headings))
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(ROW_HEIGHT_PX)
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT_PX)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setMinimumSectionSize(16)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(widest, QHeaderView.ResizeMode.Stretch)

    def show_rows(self, rows: Sequence[Sequence[str]]) -> None:
        self.setRowCount(len(rows))
        for line, texts in enumerate(rows):
            for place, text in enumerate(texts):
                self.cell(line, place).setText(text)

    def cell(self, line: int, place: int) -> QTableWidgetItem:
        item = self.item(line, place)
        if item is None:
            item = QTableWidgetItem()
            self.setItem(line, place, item)
        return item

    def fit_rows(self, least: int, most: int) -> None:
        """Be as high as the rows need, within these counts."""
        heading_px = 0 if self.horizontalHeader().isHidden() else self.horizontalHeader().sizeHint().height()
        rows_px = ROW_HEIGHT_PX * min(max(self.rowCount(), least), most)
        self.setFixedHeight(heading_px + rows_px + 2 * self.frameWidth())

    def choose_row(self, line: int | None) -> None:
        if line is None:
            self.clearSelection()
        else:
            self.selectRow(line)


def _filled[Layout: QBoxLayout](layout: Layout, items: tuple[QWidget | QLayout | None, ...], margin: int) -> Layout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(6)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        elif item is not None:
            layout.addWidget(item)
    return layout


def row(*items: QWidget | QLayout | None, margin: int = 0) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, margin)


def column(*items: QWidget | QLayout | None, margin: int = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, margin)


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


class LaneProgress(QWidget):
    """A bar and a Cancel button, shown while a lane works."""

    def __init__(self, lane: Lane, title: str) -> None:
        super().__init__()
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(90)
        self.cancel = icon_button("close", "Cancel", lane.cancel)
        self.setLayout(row(label(title, "muted", wrap=False), self._bar, self.cancel))
        self.hide()
        lane.busy_changed.connect(self.hide)
        lane.progressed.connect(self._progressed)

    def _progressed(self, done: int, total: int) -> None:
        self._bar.setRange(0, total)
        self._bar.setValue(done)
        self.show()


def keeping_its_place[Widget: QWidget](widget: Widget) -> Widget:
    """Hiding this widget leaves a gap, so that those around it do not move."""
    policy = widget.sizePolicy()
    policy.setRetainSizeWhenHidden(True)
    widget.setSizePolicy(policy)
    return widget


def restyle(widget: QWidget, style: str) -> None:
    """Give a widget another of the theme's named styles."""
    if widget.objectName() != style:
        widget.setObjectName(style)
        widget.style().polish(widget)


def show_in_dialog(parent: QWidget, title: str, content: QWidget, size_px: tuple[int, int]) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(content, row(STRETCH, button("Close", dialog.reject)), margin=14))
    dialog.resize(*size_px)
    dialog.show()


def show_plain(parent: QWidget, title: str, text: str) -> None:
    show_in_dialog(parent, title, QPlainTextEdit(text, readOnly=True), (720, 360))


def ask(parent: QWidget, title: str, question: str, *answers: str) -> str | None:
    """The answer that is chosen, or None for Cancel. The first is the default."""
    box = QMessageBox(QMessageBox.Icon.Warning, title, question, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    box.setDefaultButton(buttons[0])
    box.exec()
    box.deleteLater()
    return next((answer for answer, own in zip(answers, buttons, strict=True) if own is box.clickedButton()), None)
