"""A study's report as PDF. Its text runs on to further pages, and never shrinks."""

import io
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image, ImageFont

from ..display.scene import Look
from ..display.series_scenes import outline_scene, section_of, series_title
from ..labels import RESEARCH_NOTE
from ..measure.lesions import Lesion
from ..review import wording
from ..review.cases import case_code
from ..review.follow_up import Comparison
from ..review.study_findings import StudyFindings
from . import picture
from .comparison import comparison_pictures
from .figures import plain_text_style
from .report_text import COMPARISON, FINDINGS, TITLE, report_sections

# In points, on A4.
_WIDTH, _HEIGHT, _MARGIN, _FOOT = 595.0, 842.0, 48.0, 60.0
_TEXT_WIDTH = _WIDTH - 2 * _MARGIN
_TEXT_SIZE, _LINE, _GAP = 9.0, 12.5, 6.0
_LARGE_ACROSS, _SMALL_ACROSS = 3, 4  # pictures in a row
_KEY_IMAGE_PX, _MOST_PICTURED_LESIONS = 480, 10
# Each column's title, and its distance from the margin.
_COLUMNS = {"Lesion": 0, "Side": 46, "Slice": 102, "Diameters": 145, "Product": 255, "Volume": 335, "RANO": 405}
_ACCENT, _MUTED = "#1f4e79", "#5a6068"


def report_pdf(
    study: StudyFindings, look: Look | None = None, identity: bool = False, comparison: Comparison | None = None
) -> bytes:
    with plain_text_style():
        pages = _Pages()
        pages.title(TITLE)
        for section in report_sections(study, identity, comparison):
            if section.heading:
                pages.heading(section.heading)
            for paragraph in section.paragraphs:
                if isinstance(paragraph, str):
                    pages.paragraph(paragraph)
                else:
                    pages.table_row(_cells(paragraph.lesion), paragraph.remarks)
            if section.heading == FINDINGS:
                _add_key_images(pages, study, look)
            elif section.heading == COMPARISON and comparison:
                pages.pictures(comparison_pictures(comparison, identity), across=_SMALL_ACROSS)
        patient = study.findings[0].series.info.identity if identity else ""
        return pages.finished(foot=patient or case_code(study.info))


def _add_key_images(pages: _Pages, study: StudyFindings, look: Look | None) -> None:
    """The largest lesion in three planes, and then the others on their key slices. A reference is not drawn."""
    measured = study.measured
    findings = replace(
        measured,
        review=replace(measured.review, reference=None),
        found_reference=None,
        known_outline=measured.outline,
        known_lesions=measured.lesions,
    )
    look = look or Look(window=findings.series.default_window)
    if not findings.lesions:
        scene = outline_scene(findings, section_of(findings, findings.key_slice), look, series_title(findings))
        pages.pictures([picture.draw_scene(scene, look, _KEY_IMAGE_PX)], _LARGE_ACROSS)
        return
    largest, *others = findings.lesions[:_MOST_PICTURED_LESIONS]
    planes = picture.key_images(findings, largest, _KEY_IMAGE_PX, look)
    images = planes + [picture.key_image(findings, lesion, _KEY_IMAGE_PX, look) for lesion in others]
    captions = [f"Lesion {lesion.number}" for lesion in [largest] * len(planes) + others]
    pages.pictures(images, _LARGE_ACROSS if len(images) <= _LARGE_ACROSS else _SMALL_ACROSS, captions)


def _cells(lesion: Lesion) -> list[str]:
    return [
        str(lesion.number),
        lesion.side.capitalize(),
        str(lesion.key_slice + 1),
        lesion.diameters_text,
        wording.product_text(lesion),
        "" if lesion.volume_ml is None else wording.volume_text(lesion.volume_ml),
        wording.measurable_text(lesion).capitalize(),
    ]


class _Pages:
    """Lays things out from the top down, and starts a page where the next does not fit."""

    def __init__(self) -> None:
        self._figures: list[Figure] = []
        self._top = 0.0  # from the page's bottom edge: where the next thing begins
        self._in_table = False

    def _make_room(self, height: float) -> None:
        if self._top - height < _FOOT:
            self._figures.append(Figure((_WIDTH / 72, _HEIGHT / 72)))
            self._top, self._in_table = _HEIGHT - _MARGIN, False

    def _line(self, text: str, height: float, indent: float = 0, **style: Any) -> None:
        self._make_room(height)
        self._top -= height
        self._figures[-1].text((_MARGIN + indent) / _WIDTH, self._top / _HEIGHT, text, **style)

    def title(self, text: str) -> None:
        self._line(text, 18, size=18, weight="bold", color=_ACCENT)
        self._top -= _GAP

    def heading(self, text: str) -> None:
        self._make_room(4 * _LINE)  # with its first lines
        self._line(text, 2 * _LINE, size=_TEXT_SIZE + 1.5, weight="bold", color=_ACCENT)
        rule = [(self._top - 4) / _HEIGHT] * 2
        self._figures[-1].add_artist(Line2D([_MARGIN / _WIDTH, 1 - _MARGIN / _WIDTH], rule, lw=0.5, color=_ACCENT))
        self._top -= _GAP

    def paragraph(self, text: str) -> None:
        if self._in_table:
            self._top, self._in_table = self._top - _GAP, False
        for line in _wrapped(text, _TEXT_WIDTH):
            self._line(line, _LINE, size=_TEXT_SIZE)
        self._top -= 2

    def table_row(self, cells: Sequence[str], remarks: str) -> None:
        self._make_room(4 * _LINE)
        if not self._in_table:
            self._cells(list(_COLUMNS), weight="bold")
        self._cells(cells)
        indent = _COLUMNS["Side"]
        for line in _wrapped(remarks, _TEXT_WIDTH - indent) if remarks else ():
            self._line(line, _LINE - 1, indent, size=_TEXT_SIZE - 1, color=_MUTED)
        self._in_table = True

    def _cells(self, cells: Sequence[str], **style: Any) -> None:
        self._top -= _LINE + 2
        for text, indent in zip(cells, _COLUMNS.values(), strict=True):
            self._line(text, 0, indent, size=_TEXT_SIZE, **style)

    def pictures(self, images: Sequence[Image.Image], across: int, captions: Sequence[str] = ()) -> None:
        for first in range(0, len(images), across):
            self._row(images[first : first + across], across, captions[first : first + across])

    def _row(self, images: Sequence[Image.Image], across: int, captions: Sequence[str]) -> None:
        width = (_TEXT_WIDTH - (across - 1) * _GAP) / across
        height = min(max(width * image.height / image.width for image in images), _HEIGHT / 3)
        self._make_room(_GAP + height + _LINE)
        self._top -= _GAP + height
        figure = self._figures[-1]
        lefts = [(_MARGIN + number * (width + _GAP)) / _WIDTH for number in range(len(images))]
        for left, image in zip(lefts, images, strict=True):
            axes = figure.add_axes((left, self._top / _HEIGHT, width / _WIDTH, height / _HEIGHT), anchor="NW")
            axes.imshow(image, interpolation="none")
            axes.set_axis_off()
        if captions:
            self._top -= _LINE
            for left, caption in zip(lefts, captions, strict=True):
                figure.text(left, (self._top + 3) / _HEIGHT, caption, size=_TEXT_SIZE - 1, color=_MUTED)

    def finished(self, foot: str) -> bytes:
        style: dict[str, Any] = {"size": _TEXT_SIZE - 1, "color": _MUTED}
        content = io.BytesIO()
        with PdfPages(content, metadata={"Title": TITLE, "Creator": "brainmri", "CreationDate": None}) as document:
            for number, figure in enumerate(self._figures, 1):
                who = next(_wrapped(foot, _TEXT_WIDTH / 2))
                figure.text(_MARGIN / _WIDTH, 0.04, RESEARCH_NOTE, **style)
                figure.text(
                    1 - _MARGIN / _WIDTH, 0.04, f"{who}, page {number} of {len(self._figures)}", ha="right", **style
                )
                document.savefig(figure)
        return content.getvalue()


@cache
def _face() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 1000)


@cache
def _letter_width(letter: str) -> float:
    """Wide scripts come from another font, in which each sign is a square, or else as a wider placeholder."""
    is_wide = unicodedata.east_asian_width(letter) in "WF"
    return _TEXT_SIZE * (1.15 if is_wide else _face().getlength(letter) / 1000)


def _wrapped(text: str, width: float) -> Iterator[str]:
    """Lines break between words, or inside a word that is longer than a line."""
    line, used = "", 0.0
    for letter in " ".join(text.split()):
        line, used = line + letter, used + _letter_width(letter)
        if used > width:
            full, space, rest = line.rpartition(" ")
            if not space:
                full, rest = line[:-1], letter
            yield full
            line, used = rest, sum(map(_letter_width, rest))
    yield line
