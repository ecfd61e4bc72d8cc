"""The histogram, with Kapur's entropy curve and a threshold line that can be dragged."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import QWidget

from brainmri_core.arrays import Array
from brainmri_core.display.scene import STAGE_COLOUR, THRESHOLD_COLOUR
from brainmri_core.methods.declaration import Histogram

from .. import colours
from .plots import AXIS_TEXT_PX, blank_picture, draw_axis_title, small_font

_LEVELS = 256
_TICKS = (0, 64, 192, 255)  # the axis' title stands where 128 would
_ALIGN = Qt.AlignmentFlag
_BAR_COLOURS = [QColor(colours.BASE).rgb(), QColor(colours.DISABLED).rgb()]


def _shares(heights: Array) -> Array:
    """Of the plot's height."""
    return np.asarray(0.94 * heights / max(heights.max(initial=0), 1e-9))


class HistogramView(QWidget):
    dragged = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.histogram: Histogram | None = None
        self._plot, self._axes = QRectF(), QPixmap()
        self.setFixedHeight(76)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setCursor(Qt.CursorShape.SplitHCursor)
        self.setToolTip(
            "How many pixels have each grey level, on a square-root scale.\n"
            "The blue line is the threshold: drag to set it."
        )

    def show_histogram(self, histogram: Histogram | None) -> None:
        if histogram is not self.histogram:
            self.histogram = histogram
            self.update()

    def _across(self, level: float) -> float:
        return self._plot.left() + (level + 0.5) * self._plot.width() / _LEVELS

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._plot = QRectF(self.rect().adjusted(AXIS_TEXT_PX, 0, 0, -AXIS_TEXT_PX))
        self._axes = blank_picture(self)
        with QPainter(self._axes) as painter:
            self._draw_axes(painter)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._axes)
            if self.histogram is not None:
                self._draw_curves(painter, self.histogram)

    def _draw_axes(self, painter: QPainter) -> None:
        plot = self._plot
        painter.fillRect(plot, QColor(colours.BASE))
        painter.setFont(small_font(self))
        painter.setPen(QColor(colours.MUTED))
        draw_axis_title(painter, QRectF(0, 0, AXIS_TEXT_PX, plot.height()), "Pixels")
        below = QRectF(plot.left(), plot.bottom(), plot.width(), AXIS_TEXT_PX)
        painter.drawText(below, _ALIGN.AlignCenter, "Grey level")
        for level in _TICKS:
            width = painter.fontMetrics().horizontalAdvance(str(level))
            left = min(max(self._across(level) - width / 2, plot.left()), plot.right() - width)
            painter.drawText(QRectF(left, below.top(), width + 1, below.height()), _ALIGN.AlignVCenter, str(level))

    def _draw_curves(self, painter: QPainter, histogram: Histogram) -> None:
        """The bars are one small picture: as a polygon they would slow each slice step."""
        plot = self._plot
        rows = int(plot.height())
        is_bar = np.arange(rows, 0, -1)[:, None] <= np.ceil(rows * _shares(np.sqrt(histogram.counts)))
        bars = QImage(is_bar.view(np.uint8).data, _LEVELS, rows, _LEVELS, QImage.Format.Format_Indexed8)
        bars.setColorTable(_BAR_COLOURS)
        painter.drawImage(plot, bars)
        entropy = histogram.entropy
        if entropy is not None and (defined := np.flatnonzero(np.isfinite(entropy))[::2]).size:
            down = plot.bottom() - plot.height() * _shares(entropy[defined] - entropy[defined].min())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(STAGE_COLOUR), 1))
            painter.drawPolyline(list(map(QPointF, map(self._across, defined.tolist()), down.tolist(), strict=True)))
            painter.setFont(small_font(self))
            painter.drawText(plot.adjusted(0, 1, -3, 0), _ALIGN.AlignTop | _ALIGN.AlignRight, "Entropy")
        painter.setPen(QPen(QColor(THRESHOLD_COLOUR), 2))
        for level in histogram.thresholds:
            painter.drawLine(QLineF(self._across(level), plot.top(), self._across(level), plot.bottom()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        share = (event.position().x() - self._plot.left()) / self._plot.width()
        self.dragged.emit(int(np.clip(share * _LEVELS, 0, _LEVELS - 1)))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
