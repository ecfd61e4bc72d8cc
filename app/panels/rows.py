"""A list whose rows each have a thumbnail and a few lines. Only those on the screen are ever described."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractListModel, QMimeData, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QResizeEvent
from PySide6.QtWidgets import QListView, QStyledItemDelegate, QStyleOptionViewItem

from brainmri_core.review.cases import Entry, Status
from brainmri_core.review.wording import status_text

from .. import colours
from ..icons import glyph
from ..state.background import Background
from ..widgets import plain_tip

_THUMBNAIL_PX, _LINE_PX, _MARGIN_PX, _STRIPE_PX, _MARK_PX = 46, 15, 3, 3, 13
_Index = QModelIndex | QPersistentModelIndex
_ROLE = Qt.ItemDataRole


@dataclass(frozen=True, kw_only=True)
class Badge:
    text: str = ""
    colour: str = colours.MUTED
    icon: str = ""


def badge_for(status: Status, needs_review: bool) -> Badge:
    if needs_review and status is not Status.UNREADABLE:
        text = "Review, edited" if status is Status.EDITED else "Needs review"
        return Badge(text=text, colour=colours.FLAGGED, icon="flag")
    colour, icon = {
        Status.NEW: (colours.MUTED, ""),
        Status.EDITED: (colours.EDITED, "pencil"),
        Status.SIGNED: (colours.SIGNED, "check-circle"),
        Status.UNREADABLE: (colours.FAILED, "alert-circle"),
    }[status]
    return Badge(text=status_text(status), colour=colour, icon=icon)


@dataclass(frozen=True, kw_only=True)
class Row:
    title: str
    details: tuple[str, ...]
    badge: Badge
    pictured: Entry

    @property
    def text(self) -> str:
        return "\n".join(line for line in (self.title, *self.details, self.badge.text) if line)


class _Rows(QAbstractListModel):
    def __init__(self, view: RowList) -> None:
        super().__init__(view)
        self._view = view

    def rowCount(self, parent: _Index = QModelIndex()) -> int:  # noqa: B008
        return len(self._view.items)

    def data(self, index: _Index, role: int = _ROLE.DisplayRole) -> Any:
        if role not in (_ROLE.ToolTipRole, _ROLE.AccessibleTextRole):
            return None
        text = self._view.row_at(index.row()).text
        return plain_tip(text) if role == _ROLE.ToolTipRole else text

    def flags(self, index: _Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsDragEnabled

    def mimeData(self, indexes: Sequence[QModelIndex]) -> QMimeData:
        dragged = QMimeData()
        dragged.setData(self._view.drag_type, str(indexes[0].row()).encode())
        return dragged


class _RowPainter(QStyledItemDelegate):
    def __init__(self, view: RowList, background: Background) -> None:
        super().__init__(view)
        self._view, self._background = view, background

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(_THUMBNAIL_PX, self._view.row_px)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        row, box = self._view.row_at(index.row()), option.rect
        if self._view.items[index.row()] is self._view.current:
            painter.fillRect(box, QColor(colours.CURRENT))
        box = box.adjusted(0, _MARGIN_PX, 0, -_MARGIN_PX)
        if row.badge.icon:
            painter.fillRect(QRect(box.left(), box.top(), _STRIPE_PX, box.height()), QColor(row.badge.colour))
        picture = QRect(box.left() + _STRIPE_PX + 2, box.top(), _THUMBNAIL_PX, box.height())
        self._draw_thumbnail(painter, picture, row.pictured)
        line = QRect(picture.right() + 7, picture.top(), box.right() - picture.right() - 10, _LINE_PX)
        _draw_line(painter, line, row.title, colours.TEXT)
        for detail in row.details:
            line.translate(0, _LINE_PX)
            _draw_line(painter, line, detail, colours.MUTED)
        line.translate(0, _LINE_PX)
        if row.badge.icon:
            painter.drawPixmap(line.left(), line.top() + 1, glyph(row.badge.icon, row.badge.colour, _MARK_PX))
            line.setLeft(line.left() + _MARK_PX + 3)
        _draw_line(painter, line, row.badge.text, row.badge.colour)

    def _draw_thumbnail(self, painter: QPainter, box: QRect, entry: Entry) -> None:
        painter.fillRect(box, Qt.GlobalColor.black)
        if entry.thumbnail is None:
            self._background.want_thumbnail(entry)
            return
        rows, columns = entry.thumbnail.shape
        image = QImage(entry.thumbnail.data, columns, rows, columns, QImage.Format.Format_Grayscale8)
        fitted = QRect(box.topLeft(), image.size().scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio))
        fitted.moveCenter(box.center())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(fitted, image)


def _draw_line(painter: QPainter, box: QRect, text: str, colour: str) -> None:
    """Names are cut in the middle, as those of one cohort differ at their ends."""
    painter.setPen(QColor(colour))
    fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, box.width())
    painter.drawText(box, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, fitted)


class RowList(QListView):
    def __init__(
        self,
        describe: Callable[[Any], Row],
        chosen: Callable[[Any], object],
        background: Background,
        *,
        details: int,
        drag_type: str = "",
    ) -> None:
        """Each row has this many `details`. With a `drag_type`, it can be dragged, as its number of that MIME type."""
        super().__init__(uniformItemSizes=True)
        self.items: list[Any] = []
        self.current: object = None
        self.row_px = (details + 2) * _LINE_PX + 2 * _MARGIN_PX
        self.drag_type, self._describe = drag_type, describe
        self._rows = _Rows(self)
        self.setModel(self._rows)
        self.setItemDelegate(_RowPainter(self, background))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setDragEnabled(bool(drag_type))
        self.clicked.connect(lambda index: chosen(self.items[index.row()]))

    def row_at(self, number: int) -> Row:
        return self._describe(self.items[number])

    def show_items(self, items: Sequence[Any], current: object) -> None:
        if items != self.items:
            self._rows.layoutAboutToBeChanged.emit()  # a reset would scroll back to the top
            self.items = list(items)
            self._rows.layoutChanged.emit()
        has_moved, self.current = current is not self.current, current
        if has_moved:
            self._scroll_to_current()
        self.viewport().update()

    def _scroll_to_current(self) -> None:
        if self.current in self.items:
            self.scrollTo(self._rows.index(self.items.index(self.current)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().height() < event.oldSize().height():  # as when the list of series comes under it
            self._scroll_to_current()
