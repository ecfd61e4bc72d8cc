"""A comparison with priors as text, rows of a table and pictures, for the reports that include it."""

from dataclasses import replace
from typing import Any

from PIL import Image

from ..display.compare import PriorView
from ..display.compare_plot import course_plot, quantities
from ..display.scene import Look
from ..display.series_scenes import outline_scene, section_of
from ..review.follow_up import Comparison, LesionChange, wording
from ..review.follow_up.rano import MOST_TARGETS, Size
from .picture import draw_scene

_SIZE_FIELDS = {
    "longest_diameter": "longest",
    "perpendicular_diameter": "perpendicular",
    "diameter_product": "product",
    "volume_ml": "volume_ml",
}


def comparison_lines(comparison: Comparison, identity: bool = False) -> list[str]:
    """Paragraphs. Dates are given only with `identity`."""
    return [
        f"RANO 2.0 imaging category: {wording.category_text(comparison)}.",
        *(f"Check: {flag}" for flag in comparison.flags),
        *(wording.visit_text(comparison, visit, identity) for visit in comparison.visits),
        f"Changes are from {wording.visit_title(comparison, comparison.prior, identity)}.",
        *(wording.change_sentence(comparison, change) for change in comparison.lesions),
        wording.totals_text(comparison),
        *comparison.assessment.arithmetic,
        wording.scope_text(comparison),
    ]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def comparison_columns(comparison: Comparison, identity: bool = False) -> dict[str, Any]:
    """For a study's row. A change of 0.4 is 40% larger."""
    prior, confirmation = comparison.prior, comparison.confirmation
    return {
        "prior_case": prior.case_code,
        **({"prior_date": prior.info.date} if identity else {}),
        "days_since_prior": prior.days_before(comparison.current),
        "compared_on": comparison.current.findings.measured_on,
        "total_volume_change": _rounded(comparison.volume_change),
        "total_product_change": _rounded(comparison.product_change),
        "category": comparison.category,
        "suggested_category": comparison.suggested_category,
        "category_confirmed_by": confirmation.reviewer if confirmation else "",
        "comparison_flags": " ".join(comparison.flags),
    }


def comparison_rows(comparison: Comparison, identity: bool = False) -> list[dict[str, Any]]:
    """A row for each lesion at either date, followed by the study's columns; those alone where there is no lesion."""
    columns = comparison_columns(comparison, identity)
    return [_lesion_row(comparison, change) | columns for change in comparison.lesions] or [columns]


def _lesion_row(comparison: Comparison, change: LesionChange) -> dict[str, Any]:
    dates = {"prior": comparison.prior, "current": comparison.current}
    return {
        "lesion": change.name,
        "tracking_uid": " ".join(map(comparison.tracking_uid, change.current or change.prior)),
        "status": change.status,
        "target": change.is_target,
        "unit": wording.unit_of(comparison.current),
        **_size_columns(change.before, prefix="prior_"),
        **_size_columns(change.after),
        "longest_change": _rounded(change.longest_change),
        "perpendicular_change": _rounded(change.perpendicular_change),
        "product_change": _rounded(change.product_change),
        "volume_change": _rounded(change.volume_change),
        "carried_outline": " ".join(name for name, visit in dates.items() if visit.carried_ids & change.track.ids),
    }


def _size_columns(size: Size | None, prefix: str = "") -> dict[str, float | None]:
    return {prefix + name: _rounded(getattr(size, field)) if size else None for name, field in _SIZE_FIELDS.items()}


def comparison_pictures(comparison: Comparison, identity: bool = False, side_px: int = 320) -> list[Image.Image]:
    """For each of the first lesions, the prior and then the current scan where each was measured; last, the plot."""
    view, current = PriorView(comparison), comparison.current.findings
    look = Look(window=current.series.default_window)
    scenes = []
    shown = sorted(comparison.lesions, key=lambda change: not (change.is_target or change.status == "new"))
    for change in shown[:MOST_TARGETS]:
        voxel = view.voxel_of(change)
        index = change.current[0].key_slice if change.current else voxel[0]
        own_index = change.prior[0].key_slice if change.prior else view.own_slice_at(voxel)
        now = view.with_prior_outline(outline_scene(current, section_of(current, index), look), index, identity)
        scenes += [replace(own, corner=change.name) for own in (view.prior_as_scanned(own_index, look, identity), now)]
    pictures = [draw_scene(scene, look, side_px) for scene in scenes]
    return [*pictures, _plot(comparison, identity, side_px)] if comparison.tracks else pictures


def _plot(comparison: Comparison, identity: bool, side_px: int) -> Image.Image:
    # Only this picture needs Matplotlib, which takes long to import.
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    field, title = next(iter(quantities(comparison).items()))
    plot = course_plot(comparison, field, identity)
    inches = 3.2
    figure = Figure(figsize=(inches, inches), dpi=side_px / inches, layout="constrained")
    axes = figure.subplots()
    for curve in plot.curves:
        axes.plot(plot.positions, curve.values, "o-", color=curve.colour, label=curve.name, clip_on=False)
    axes.set_xticks(plot.positions, plot.dates, rotation=30, horizontalalignment="right")
    axes.set(ylabel=title, ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize="small")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")
