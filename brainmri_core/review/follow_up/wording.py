"""A comparison in a reader's words, the same in the window and in every report."""

from datetime import datetime

from ..sign_off import Signature
from ..wording import area_unit, counted, signature_text, volume_text
from .caveats import carried_text
from .comparison import Comparison, LesionChange
from .rano import ABSENT, NOT_ASSESSED, Size, change_text
from .visits import Visit


def when_text(comparison: Comparison, visit: Visit, identity: bool) -> str:
    """A date identifies a patient, so without `identity` only the interval is given. Empty where nothing is known."""
    info, days = visit.info, visit.days_before(comparison.current)
    parts = [info.date] if identity and info.date else []
    parts += [f"session {info.session}"] if info.session else []
    if days:
        parts.append(f"{counted(abs(days), 'day')} {'earlier' if days > 0 else 'later'}")
    return ", ".join(parts)


def visit_title(comparison: Comparison, visit: Visit, identity: bool) -> str:
    when = when_text(comparison, visit, identity)
    return f"{visit.name} ({when})" if when else visit.name


def whose_text(visit: Visit, identity: bool) -> str:
    """For a pane's corner."""
    info = visit.info
    names = (
        [info.patient_name, info.patient_id] if info.patient_name or info.patient_id else [info.name or info.path.name]
    )
    return "\n".join(name for name in dict.fromkeys(names) if name) if identity else visit.case_code


def outline_source(visit: Visit) -> str:
    if visit.findings.sign_off:
        return "signed-off outline"
    if visit.findings.outline.by_reviewer:
        return "edited outline, not signed off"
    return "; ".join(["model's outline, not signed off", *map(carried_text, visit.carried)])


def visit_text(comparison: Comparison, visit: Visit, identity: bool) -> str:
    role = ", the baseline" if visit is comparison.baseline else ""
    return f"{visit_title(comparison, visit, identity)}{role}: {visit.findings.measured_on}; {outline_source(visit)}."


def unit_of(visit: Visit) -> str:
    return "mm" if visit.findings.spacing_mm else "px"


def size_text(size: Size | None, unit: str) -> str:
    if size is None:
        return "not measured"
    if size == ABSENT:
        return "none"
    volume = "" if size.volume_ml is None else f", {volume_text(size.volume_ml)}"
    return f"{size.longest:.1f} × {size.perpendicular:.1f} {unit}, product {size.product:.0f} {area_unit(unit)}{volume}"


def status_text(change: LesionChange) -> str:
    if change.status == "merged":
        return f"merged from {len(change.prior)}"
    return f"split into {len(change.current)}" if change.status == "split" else change.status


def change_sentence(comparison: Comparison, change: LesionChange) -> str:
    notes = ["target"] if change.is_target else []
    if change.status != "matched":
        notes.append(status_text(change))
    heading = f"{change.name} ({', '.join(notes)})" if notes else change.name
    now = size_text(change.after, unit_of(comparison.current))
    before = size_text(change.before, unit_of(comparison.prior))
    sentence = f"{heading}: {now}; before, {before}."
    if change.product_change is None or not change.current:
        return sentence
    diameters = f"{change_text(change.longest_change)} and {change_text(change.perpendicular_change)}"
    volume = "" if change.volume_change is None else f", volume {change_text(change.volume_change)}"
    return f"{sentence} Diameters {diameters}, product {change_text(change.product_change)}{volume}."


def totals_text(comparison: Comparison) -> str:
    if not comparison.lesions:
        return "No lesion is outlined at either date."
    parts = []
    if (volumes := comparison.totals("volume_ml")) is not None:
        parts.append(_from_to("volume", " to ".join(map(volume_text, volumes)), comparison.volume_change))
    if (products := comparison.totals("product")) is not None:
        figures = f"{products[0]:.0f} to {products[1]:.0f} {area_unit(unit_of(comparison.current))}"
        parts.append(_from_to("sum of products", figures, comparison.product_change))
    which = "All lesions" if all(own.before and own.after for own in comparison.lesions) else "Compared lesions"
    return f"{which}: {'; '.join(parts) or 'their sizes cannot be compared'}."


def _from_to(title: str, figures: str, change: float | None) -> str:
    return f"{title} from {figures}" + ("" if change is None else f" ({change_text(change)})")


def standing_text(comparison: Comparison) -> str:
    """Whether the category is a suggestion or the reader's word."""
    confirmation, suggested = comparison.confirmation, comparison.suggested_category
    if confirmation is None:
        lapsed = comparison.current.choices.confirmation is not None
        return "suggested; the figures have changed since it was confirmed" if lapsed else "suggested, not confirmed"
    signature = Signature(name=confirmation.reviewer, time=datetime.fromisoformat(confirmation.time))
    instead = "" if confirmation.category == suggested else f", in place of the suggestion, {suggested}"
    return f"confirmed {signature_text(signature)}{instead}"


def category_text(comparison: Comparison) -> str:
    return f"{comparison.category} ({standing_text(comparison)})"


def scope_text(comparison: Comparison) -> str:
    findings = comparison.current.findings
    rules = "Judged as a non-enhancing tumour. " if comparison.is_non_enhancing else ""
    is_glioma = (findings.verdict or findings.answer.label) == "glioma"
    return rules + NOT_ASSESSED + ("" if is_glioma else " The criteria were written for gliomas.")
