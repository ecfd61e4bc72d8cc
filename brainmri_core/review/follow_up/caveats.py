"""What makes two dates' measurements less than comparable."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...scan.registration import POOR_FIT
from ...scan.study_info import StudyInfo
from ..wording import volume_text
from .alignment import Aligned, is_volume
from .visits import CURRENT, PRIOR, Carried, Visit, volume_of

NON_ENHANCING_SEQUENCES = ("flair", "t2")  # RANO reads the two as one
_OTHER_PLANE_DEGREES = 30
_NOTABLE = 0.15  # of a lesion's volume


class Caveat(NamedTuple):
    text: str
    rules_out: bool = False  # whether no category can rest on such a comparison


def _contrast(sequence: str) -> str:
    return "t2" if sequence in NON_ENHANCING_SEQUENCES else sequence


def sequences_clash(first: Visit, second: Visit) -> bool:
    """Whether the scans are known, not only guessed, to show different parts of a tumour."""
    contrasts = {_contrast(visit.findings.series.info.sequence) for visit in (first, second)}
    return len(contrasts) > 1 and "" not in contrasts


def in_different_planes(prior: Visit, current: Visit) -> bool:
    """Whether the slices cut the head so differently that diameters on them cannot be compared."""
    prior_normal, normal = prior.findings.series.slice_normal, current.findings.series.slice_normal
    if prior_normal is None or normal is None:
        return False
    turned = prior.alignment.matrix[:3, :3] @ prior_normal if prior.alignment.is_trusted else prior_normal
    return bool(abs(turned @ normal) < np.cos(np.radians(_OTHER_PLANE_DEGREES)))


def on_one_scale(prior: Visit, current: Visit) -> bool:
    """Whether both are measured in millimetres, or both in the pixels of pictures of one size."""
    first, second = prior.findings, current.findings
    if first.spacing_mm or second.spacing_mm:
        return bool(first.spacing_mm and second.spacing_mm)
    return first.series.pixels.shape[1:] == second.series.pixels.shape[1:]


def _lesion_and_source(carried: Carried) -> tuple[str, str]:
    numbers = " + ".join(str(lesion.number) for lesion in carried.lesions)
    return f"lesion {numbers}", {CURRENT: "the current scan", PRIOR: "the prior"}.get(carried.source, carried.source)


def _own_text(carried: Carried) -> str:
    return volume_text(volume_of(carried.instead_of)) if carried.instead_of else "nothing"


def carried_text(carried: Carried) -> str:
    lesion, source = _lesion_and_source(carried)
    return f"{lesion} is measured on the outline carried from {source}; the model itself outlined {_own_text(carried)}"


def _carrying_caveats(visit: Visit) -> Iterator[Caveat]:
    def is_notable(carried: Carried) -> bool:
        return not np.isclose(volume_of(carried.instead_of), volume_of(carried.lesions), _NOTABLE)

    for carried in visit.carried:
        # A prior's small correction needs no check. The current scan's always differs from its own report.
        if visit.name == CURRENT or is_notable(carried):
            yield Caveat(f"{visit.name}: {carried_text(carried)}. The scans look alike there. Check the outline.")
    for carried in filter(is_notable, visit.held_back):
        lesion, source = _lesion_and_source(carried)
        yield Caveat(
            f"{visit.name}: the signed outline holds {_own_text(carried)} of {lesion}, where the one from {source} "
            f"would hold {volume_text(volume_of(carried.lesions))}. The change may lie in the outlines alone."
        )


def caveats_of(visit: Visit) -> Iterator[Caveat]:
    """Those of one scan."""
    findings, name = visit.findings, visit.name
    if findings.answer.label is None and not findings.lesions and not findings.sign_off:
        yield Caveat(f"{name}: the scan was not outlined.", rules_out=True)
    if not findings.spacing_mm:
        yield Caveat(f"{name}: the pixel size is unknown, so sizes are in pixels. Give the spacing.", rules_out=True)
    if not findings.sign_off and not findings.result.recipe.method.finds_lesions:
        yield Caveat(f"{name}: this method outlines a region on every slice, whether or not it is a lesion.")
    if not visit.is_reviewed and findings.lesions and findings.answer.doubt == "lesion":
        yield Caveat(f"{name}: the model is unsure of the lesion, so its outline may be far off. Check it.")
    yield from _carrying_caveats(visit)
    if cut_off := [str(lesion.number) for lesion in findings.lesions if lesion.cut_off]:
        which = f"lesion {cut_off[0]} is" if len(cut_off) == 1 else f"lesions {', '.join(cut_off)} are"
        yield Caveat(f"{name}: {which} cut off by the end of the slab, and may be larger.")


def caveats_between(prior: Visit, current: Visit) -> Iterator[Caveat]:
    yield from _identity_caveats(prior, current)
    name, before, now = prior.name, prior.findings, current.findings
    if before.sequence != now.sequence:
        yield Caveat(
            f"{name}: the sequence differs ({before.measured_on}, against {now.measured_on} now). "
            "Outlines on different sequences differ even without growth.",
            rules_out=sequences_clash(prior, current),
        )
    elif not now.sequence:
        yield Caveat(f"{name}: the sequences are unknown. Check that they are the same.")

    if before.method != now.method and not (prior.is_reviewed or current.is_reviewed):
        yield Caveat(f"{name}: it was outlined by another method, or with other settings.")

    if is_volume(before.series) != is_volume(now.series):
        yield Caveat(f"{name}: only one of the two scans is a volume with a known geometry.", rules_out=True)
    elif prior.alignment.how is Aligned.NOT_AT_ALL:
        yield Caveat(f"{name}: the pictures cannot be aligned. Check that they show the same level, at the same zoom.")
    elif prior.alignment.how is Aligned.POORLY:
        yield Caveat(f"{name}: {POOR_FIT[0].lower()}{POOR_FIT[1:]} Check the matches.")
    if in_different_planes(prior, current):
        yield Caveat(f"{name}: the slices lie in another plane, so the diameters cannot be compared.")

    for empty, other in ((prior, current), (current, prior)):
        if other.findings.lesions and not empty.findings.lesions and not empty.findings.sign_off:
            yield Caveat(f"{empty.name}: no lesion is outlined. Check that none was missed.")


def _identity_caveats(prior: Visit, current: Visit) -> Iterator[Caveat]:
    if identities_differ(prior.info, current.info):
        heads_differ_too = prior.alignment.how is Aligned.POORLY
        yield Caveat(f"{prior.name}: the patient's identity differs from the current study's.", heads_differ_too)
    if is_later(prior.info, current.info):
        yield Caveat(f"{prior.name}: it is dated after the current study. If that is right, growth reads as shrinkage.")


def is_later(prior: StudyInfo, current: StudyInfo) -> bool:
    """The times within one day often belong to the series, and say nothing of visits."""
    return current.is_before(prior) and not (prior.date and prior.date == current.date)


def identities_differ(first: StudyInfo, second: StudyInfo) -> bool:
    """Whether the files name two people. Files that name nobody do not."""
    if first.patient_key and second.patient_key:
        return not first.same_patient(second)
    pairs = ((first.patient_id, second.patient_id), (first.patient_name, second.patient_name))
    return any(one and other and one.casefold() != other.casefold() for one, other in pairs)
