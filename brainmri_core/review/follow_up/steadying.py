"""One outline for both dates, where the model's own would show a change that the scans do not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...measure.lesions import Lesion
from ...scan.segments import TUMOUR, standard_segment
from ..editing import Edit, Editor, in_turn
from ..outline import MODEL, Author, Outline
from .carrying import Carriage, Rulings
from .caveats import sequences_clash
from .tracks import follow
from .visits import Carried, Visit, volume_of, voxels_of

_MOST_LESIONS = 6  # the largest; each takes a fit of its own
_PARTLY_MISSED = 0.75  # of the prior's volume

type Lesions = Sequence[Lesion]


def steadied(visits: Sequence[Visit], rulings: Rulings) -> list[Visit]:
    """A reader's outline leads. Without one, the current scan's does, so that its report has one set of figures."""
    *priors, current = visits
    usable = [prior for prior in priors if _can_share_outlines(prior, current)]
    if usable and not current.findings.outline.by_reviewer:
        leader = next((prior for prior in reversed(usable) if prior.is_reviewed), usable[-1])
        pairs = [(before, now) for before, now in _pairs(leader, current) if _leads(leader, current, before, now)]
        current = _with_carried(current, leader, pairs, rulings)
    for place, prior in enumerate(priors):
        corrected_now = current.findings.outline.by_reviewer and not prior.findings.outline.by_reviewer
        if prior in usable and (corrected_now or not prior.is_reviewed):
            given = {lesion.id for own in current.carried if own.source == prior.name for lesion in own.lesions}
            pairs = [(now, before) for before, now in _pairs(prior, current) if given.isdisjoint(own.id for own in now)]
            priors[place] = _with_carried(prior, current, pairs, rulings)
    return [*priors, current]


def _can_share_outlines(prior: Visit, current: Visit) -> bool:
    def has_lesions_outlined(visit: Visit) -> bool:
        findings = visit.findings
        return visit.is_reviewed or (findings.result.recipe.method.finds_lesions and findings.answer.label is not None)

    alike = prior.alignment.is_trusted and not sequences_clash(prior, current)
    return alike and has_lesions_outlined(prior) and has_lesions_outlined(current)


def _pairs(prior: Visit, current: Visit) -> Iterator[tuple[Lesions, Lesions]]:
    """Each lesion's pieces before and now."""
    tracks = sorted(follow([prior, current]).tracks, key=lambda track: -max(map(volume_of, track.lesions)))
    for track in tracks[:_MOST_LESIONS]:
        before, now = track.lesions
        yield before, now


def _leads(prior: Visit, current: Visit, before: Lesions, now: Lesions) -> bool:
    """The model misses part of a main lesion more often than it invents one."""
    is_main = any(lesion.number == 1 for lesion in before)
    partly_missed = is_main and volume_of(now) < _PARTLY_MISSED * volume_of(before)
    return prior.is_reviewed or (partly_missed and not current.is_reviewed)


def _with_carried(target: Visit, source: Visit, pairs: list[tuple[Lesions, Lesions]], rulings: Rulings) -> Visit:
    """Each pair is the source's lesions and the target's."""
    lesions, carried = list(target.findings.lesions), []
    last_number = len(lesions)
    for theirs, own in pairs:
        if not theirs or any(lesion.cut_off for lesion in theirs) or any(lesion.calipers_by_reader for lesion in own):
            continue
        pieces = Carriage(source=source, target=target, lesions=theirs, own=own).overruling(rulings)
        others = [lesion for lesion in lesions if lesion not in own]
        if not pieces or any(piece.voxels & other.voxels for piece in pieces for other in others):
            continue
        # The reader's choices and the reports know a lesion by its ID and its number.
        named = [replace(piece, id=old.id, number=old.number) for piece, old in zip(pieces, own, strict=False)]
        named += [replace(piece, number=last_number + at) for at, piece in enumerate(pieces[len(own) :], 1)]
        last_number = max(last_number, named[-1].number)
        lesions = others + named
        carried.append(Carried(source=source.name, lesions=tuple(named), instead_of=tuple(own)))
    if not carried:
        return target
    if target.is_reviewed:
        return replace(target, held_back=tuple(carried))
    lesions.sort(key=lambda lesion: -(lesion.volume_ml or 0))
    findings = replace(target.findings, known_outline=_outline_of(lesions), known_lesions=lesions)
    return replace(target, findings=findings, carried=tuple(carried))


def _outline_of(lesions: Lesions) -> Outline:
    return Outline((standard_segment(TUMOUR, "model"),), {TUMOUR: voxels_of(lesions)}, (MODEL,))


def adoption(visit: Visit) -> Edit:
    """The edit that puts a visit's carried outlines in the place of its own."""
    own = visit.own_findings
    editor = Editor(series=own.series, sequence=own.sequence, outline=own.outline, review=own.review)
    return in_turn(
        editor.replace(voxels_of(carried.instead_of), carried.voxels, Author("copied", "the prior"))
        for carried in visit.carried
    )
