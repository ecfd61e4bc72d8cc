"""A scan beside its priors: each lesion's change, and the category that RANO 2.0 suggests."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ...measure.lesions import Lesion
from ...scan.series import Series
from ..findings import Findings
from ..sign_off import Signature
from . import rano
from .alignment import Aligned, Alignment, align
from .carrying import Rulings
from .caveats import (
    NON_ENHANCING_SEQUENCES,
    Caveat,
    caveats_between,
    caveats_of,
    in_different_planes,
    on_one_scale,
)
from .choices import Choices, Confirmation
from .rano import Size, relative_change
from .steadying import steadied
from .tracks import OUT_OF_VIEW, OVERLOOKED, Gap, Lineage, Track, follow
from .visits import CURRENT, PRIOR, Visit

Status = Literal["matched", "new", "gone", "merged", "split"] | Gap
_BY_VOLUME_ALONE = "Judged by volume alone, as a target has a carried outline."
_GAP_FLAGS = {
    OUT_OF_VIEW: "Within only one of the two scans, and so not compared: {}.",
    OVERLOOKED: "Outlined at one date only, though the scans look alike there: {}. Outline at both, or delete.",
}


@dataclass(frozen=True, kw_only=True)
class LesionChange:
    """One lesion from the prior to now. A change of 0.4 is 40% larger; it is None where it cannot be given."""

    name: str
    status: Status
    prior: tuple[Lesion, ...]  # several before a merge
    current: tuple[Lesion, ...]  # several after a split
    before: Size | None  # None where its size at that date is unknown
    after: Size | None
    is_target: bool
    longest_change: float | None
    perpendicular_change: float | None
    product_change: float | None
    volume_change: float | None
    track: Track


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """Changes are from `prior`. The category is from the baseline and the nadir, among all the `visits`."""

    visits: tuple[Visit, ...]  # oldest first; the last is the current one
    prior: Visit
    lineage: Lineage
    unavailable_priors: int = 0  # known of, but gone or unreadable

    @property
    def current(self) -> Visit:
        return self.visits[-1]

    @property
    def tracks(self) -> tuple[Track, ...]:
        return self.lineage.tracks

    def prior_ids_of(self, lesion: Lesion) -> set[str]:
        """The IDs of the prior's lesions that a current one is matched with."""
        return {own.id for own in self.prior.findings.lesions} & self.lineage.ancestors[lesion.id]

    def tracking_uid(self, lesion: Lesion) -> str:
        """A lesion's DICOM tracking UID: the ID that it had when it was first seen."""
        return self.lineage.tracking_uids.get(lesion.id, lesion.id)

    # The changes.

    @cached_property
    def lesions(self) -> list[LesionChange]:
        place = self.visits.index(self.prior)
        return [self._change_of(track, place) for track in self.tracks if track.lesions[place] or track.lesions[-1]]

    def _change_of(self, track: Track, place: int) -> LesionChange:
        before, after = track.size(place), track.size(-1)

        def change(field: str) -> float | None:
            if before is None or after is None or not on_one_scale(self.prior, self.current):
                return None
            return relative_change(getattr(before, field), getattr(after, field))

        return LesionChange(
            name=track.name,
            status=track.gaps[place] or track.gaps[-1] or _status(len(track.lesions[place]), len(track.lesions[-1])),
            prior=track.lesions[place],
            current=track.lesions[-1],
            before=before,
            after=after,
            is_target=track in self.targets,
            longest_change=change("longest"),
            perpendicular_change=change("perpendicular"),
            product_change=change("product"),
            volume_change=change("volume_ml"),
            track=track,
        )

    def totals(self, field: str) -> tuple[float, float] | None:
        """The "product" or "volume_ml" of all lesions that both scans reach, summed at the prior and now."""
        seen = [(change.before, change.after) for change in self.lesions if change.before and change.after]
        before, after = ([getattr(sizes[side], field) for sizes in seen] for side in (0, 1))
        if None in before + after or (self.lesions and not seen) or not on_one_scale(self.prior, self.current):
            return None
        return sum(before), sum(after)

    @property
    def volume_change(self) -> float | None:
        """Of all lesions together: 0.4 is 40% larger. None without volumes, and where there was no lesion before."""
        totals = self.totals("volume_ml")
        return relative_change(*totals) if totals else None

    @property
    def product_change(self) -> float | None:
        """The same for the sum of the diameters' products."""
        totals = self.totals("product")
        return relative_change(*totals) if totals else None

    # The category.

    def _latest_choices(self) -> list[Choices]:
        """A baseline and targets, once chosen, hold for the later studies too."""
        return [visit.choices for visit in reversed(self.visits)]

    @cached_property
    def baseline(self) -> Visit:
        """The reader's choice, or else the earliest study that can be compared with this one."""
        priors = self.visits[:-1]
        for chosen in (choices.baseline for choices in self._latest_choices() if choices.baseline):
            for visit in priors:
                if visit.findings.series.fingerprint == chosen:
                    return visit
        return next((visit for visit in priors if not self._is_ruled_out(visit)), self.prior)

    @cached_property
    def eligible_targets(self) -> list[Track]:
        """The lesions that were measurable at the baseline, largest first."""
        place = self.visits.index(self.baseline)
        sizes = [(track.size(place), track) for track in self.tracks if track.gaps[-1] != OVERLOOKED]
        products = [(size.product, track) for size, track in sizes if size and size.measurable]
        return [track for _, track in sorted(products, key=lambda pair: -pair[0])]

    @cached_property
    def targets(self) -> list[Track]:
        for choices in self._latest_choices():
            chosen = [track for track in self.eligible_targets if track.ids.intersection(choices.targets or ())]
            if chosen:
                return chosen[: rano.MOST_TARGETS]
        return self.eligible_targets[: rano.MOST_TARGETS]

    def _caveats(self, prior: Visit) -> list[Caveat]:
        return [*caveats_between(prior, self.current), *caveats_of(prior)]

    def _is_ruled_out(self, prior: Visit) -> bool:
        return any(caveat.rules_out for caveat in self._caveats(prior))

    @cached_property
    def _judged_places(self) -> list[int]:
        """The baseline, the later dates that may be the nadir, and now. A cut-off target would make a false nadir."""
        first, last = self.visits.index(self.baseline), len(self.visits) - 1
        between = [
            place
            for place in range(first + 1, last)
            if not self._is_ruled_out(self.visits[place])
            and not any(lesion.cut_off for target in self.targets for lesion in target.lesions[place])
        ]
        return [first, *between, last]

    @cached_property
    def _courses(self) -> list[rano.Course]:
        return [
            rano.Course(
                name=track.name,
                sizes=tuple(track.size(place) for place in self._judged_places),
                is_target=track in self.targets,
            )
            for track in self.tracks
        ]

    @property
    def is_non_enhancing(self) -> bool:
        return self.current.findings.sequence in NON_ENHANCING_SEQUENCES

    @property
    def _has_carried_target(self) -> bool:
        """The diameters of one outline at two dates differ with the way that it was sliced; its volume does not."""
        return any(self.visits[at].carried_ids & target.ids for at in self._judged_places for target in self.targets)

    @cached_property
    def assessment(self) -> rano.Assessment:
        judged = [self.visits[place] for place in self._judged_places]
        measures = []
        if not self._has_carried_target and not any(in_different_planes(own, self.current) for own in judged[:-1]):
            measures.append(rano.PRODUCTS)
        if all(visit.findings.series.slice_extents_mm is not None for visit in judged):
            measures.append(rano.VOLUMES)
        ruled_out = self._is_ruled_out(self.baseline) or any(own.rules_out for own in caveats_of(self.current))
        if ruled_out or not measures:
            reason = "The baseline and the current scan cannot be compared by RANO's rules."
            return rano.Assessment(category=rano.NOT_EVALUABLE, arithmetic=(reason,))
        assessment = rano.assess(self._courses, [visit.name for visit in judged], measures, self.is_non_enhancing)
        if self._has_carried_target:
            return replace(assessment, arithmetic=(*assessment.arithmetic, _BY_VOLUME_ALONE))
        return assessment

    @property
    def suggested_category(self) -> str:
        return self.assessment.category

    @property
    def category(self) -> str:
        """The one that the reader confirmed, or else the suggestion: one of `rano.CATEGORIES`."""
        return self.confirmation.category if self.confirmation else self.suggested_category

    @cached_property
    def flags(self) -> list[str]:
        """Reasons to check the comparison before relying on it."""
        first = min(self.visits.index(self.baseline), self.visits.index(self.prior))
        caveats = [caveat for visit in self.visits[first:-1] for caveat in self._caveats(visit)]
        flags = [caveat.text for caveat in (*caveats, *caveats_of(self.current))]
        for gap, text in _GAP_FLAGS.items():
            if names := [change.name for change in self.lesions if change.status == gap]:
                flags.append(text.format(", ".join(names)))
        if not self.current.is_reviewed:
            new = [course.name for course in self._courses if course.is_new and course.now.measurable]
            flags += [f"{name} is new by the model's outline alone. Check that it is a lesion." for name in new]
        if not self.prior.is_reviewed:
            gone = [change.name for change in self.lesions if change.status == "gone" and change.is_target]
            flags += [f"{name} is a target by the model's outline alone. Check that it was a lesion." for name in gone]
        skipped = [
            visit.name
            for place, visit in enumerate(self.visits)
            if place > self._judged_places[0] and place not in self._judged_places
        ]
        flags += [f"{name}: left out of the search for the nadir." for name in skipped]
        if self.unavailable_priors:
            flags.append("A prior study could not be read, so the baseline and the nadir may be wrong.")
        return list(dict.fromkeys([*flags, *self.assessment.flags]))

    # The reader's confirmation.

    @cached_property
    def _figures(self) -> str:
        sizes = [
            [
                course.is_target,
                [size and (round(size.product, 1), round(size.volume_ml or 0, 3)) for size in course.sizes],
            ]
            for course in self._courses
        ]
        return hashlib.sha256(f"{self.suggested_category} {sizes}".encode()).hexdigest()

    @property
    def confirmation(self) -> Confirmation | None:
        """The reader's, for as long as the figures are the ones that were confirmed."""
        stored = self.current.choices.confirmation
        return stored if stored and stored.figures == self._figures else None

    def confirmed_as(self, category: str, reviewer: str) -> Confirmation:
        if category not in rano.CATEGORIES:
            raise ValueError(f"the category must be one of {', '.join(rano.CATEGORIES)}")
        signature = Signature.now(reviewer)
        return Confirmation(
            category=category,
            reviewer=signature.name,
            time=signature.time.isoformat(),
            figures=self._figures,
            tracking_uids={lesion.id: self.tracking_uid(lesion) for lesion in self.current.findings.lesions},
        )


def _status(before: int, after: int) -> Status:
    """From the number of a lesion's pieces at two dates."""
    if not before or not after:
        return "new" if after else "gone"
    return "merged" if after < before else "split" if after > before else "matched"


def compare(prior: Findings, current: Findings, earlier: Sequence[Findings] = ()) -> Comparison:
    """Compare a scan with its prior. `earlier` are the scans before the prior, oldest first."""
    return compare_course([*earlier, prior], current, len(earlier))


def compare_course(
    priors: Sequence[Findings],
    current: Findings,
    shown: int,
    find_alignment: Callable[[Series, Series], Alignment] = align,
    rulings: Rulings | None = None,
) -> Comparison:
    """As `compare`, with the changes given from any one of the priors.

    `find_alignment` may remember its answers, and `rulings` keeps those on carried outlines for the next call.
    """
    by_reader = Choices.of(current.review).alignments
    visits = []
    for number, findings in enumerate(priors, 1):
        if by_reader and findings.series.fingerprint in by_reader:
            alignment = Alignment(np.array(by_reader[findings.series.fingerprint]), Aligned.BY_READER)
        else:
            alignment = find_alignment(findings.series, current.series)
        name = f"{PRIOR} {number}" if len(priors) > 1 else PRIOR
        visits.append(Visit(name=name, findings=findings, own_findings=findings, alignment=alignment))
    in_place = Alignment(np.eye(4), Aligned.WELL)
    visits.append(Visit(name=CURRENT, findings=current, own_findings=current, alignment=in_place))
    visits = steadied(visits, {} if rulings is None else rulings)
    return Comparison(visits=tuple(visits), prior=visits[shown], lineage=follow(visits))
