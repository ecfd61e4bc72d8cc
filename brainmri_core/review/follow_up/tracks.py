"""Matching lesions across dates. A track is one lesion over all dates, with whatever it merged with or split into."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Final, Literal

from ...measure.lesions import MEASURABLE_MM, Lesion
from .rano import ABSENT, Size
from .sightings import Sighting
from .visits import Visit

# Why a lesion without an outline at some date cannot be called absent there.
Gap = Literal["out of view", "outlined once"]
OUT_OF_VIEW: Final = "out of view"
OVERLOOKED: Final = "outlined once"


@dataclass(frozen=True, eq=False, kw_only=True)
class Track:
    name: str
    lesions: tuple[tuple[Lesion, ...], ...]  # at each date, largest first
    gaps: tuple[Gap | None, ...]  # at each date

    @property
    def ids(self) -> set[str]:
        return {lesion.id for pieces in self.lesions for lesion in pieces}

    def size(self, place: int) -> Size | None:
        if self.gaps[place]:
            return None
        if not (pieces := self.lesions[place]):
            return ABSENT
        volumes = [piece.volume_ml for piece in pieces if piece.volume_ml is not None]
        return Size(
            longest=pieces[0].longest_diameter,
            perpendicular=pieces[0].perpendicular_diameter,
            product=sum(piece.diameter_product for piece in pieces),
            volume_ml=sum(volumes) if volumes else None,
            measurable=any(map(_is_measurable, pieces)),
        )


def _is_measurable(lesion: Lesion) -> bool:
    """On a single slice, only the diameters can tell."""
    if lesion.measurable is None:
        return lesion.unit == "mm" and lesion.perpendicular_diameter >= MEASURABLE_MM
    return lesion.measurable


@dataclass(frozen=True, kw_only=True)
class Lineage:
    """Lesions are named by their IDs."""

    tracks: tuple[Track, ...]
    tracking_uids: Mapping[str, str]
    ancestors: Mapping[str, frozenset[str]]  # the lesions of all earlier dates that each current one comes from


def follow(visits: Sequence[Visit]) -> Lineage:
    sightings = [[Sighting(visit, lesion) for lesion in visit.findings.lesions] for visit in visits]
    groups = {sighting: frozenset([sighting]) for at_visit in sightings for sighting in at_visit}
    uids: dict[Sighting, str] = {}
    ancestors: dict[Sighting, frozenset[str]] = defaultdict(frozenset)
    earlier: list[Sighting] = []
    last_seen: list[Sighting] = []  # a lesion that has gone stays here, in case it comes back
    for visit, present in zip(visits, sightings, strict=True):
        links = _corrected(_links(last_seen, present), earlier, present, visit.choices.matches)
        for before, after in links:
            joined = groups[before] | groups[after]
            groups |= dict.fromkeys(joined, joined)
            ancestors[after] |= ancestors[before] | {before.lesion.id}
        uids |= _inherited_uids(links, present, uids)
        continued = {before for before, _ in links}
        last_seen = present + [sighting for sighting in last_seen if sighting not in continued]
        earlier += present

    # Today's lesions come first, and then those that have gone, the latest first.
    ordered = [sighting for at_visit in reversed(sightings) for sighting in at_visit]
    members: dict[frozenset[Sighting], list[Sighting]] = {}
    for sighting in ordered:
        members.setdefault(groups[sighting], []).append(sighting)
    return Lineage(
        tracks=tuple(_track(own, visits) for own in members.values()),
        tracking_uids={sighting.lesion.id: uid for sighting, uid in uids.items()},
        ancestors={sighting.lesion.id: ancestors[sighting] for sighting in sightings[-1]},
    )


_Link = tuple[Sighting, Sighting]  # earlier, later


def _links(earlier: list[Sighting], later: list[Sighting]) -> list[_Link]:
    """Lesions that overlap are one. Of the rest, near ones are paired off, those most alike in place and size first."""
    links = [pair for pair in product(earlier, later) if Sighting.overlaps(*pair)]
    linked = {sighting for pair in links for sighting in pair}
    for pair in sorted(product(earlier, later), key=lambda pair: Sighting.unlikeness_to(*pair)):
        if linked.isdisjoint(pair) and Sighting.may_be(*pair):
            links.append(pair)
            linked.update(pair)
    return links


def _corrected(
    links: list[_Link], earlier: list[Sighting], later: list[Sighting], matches: Mapping[str, Sequence[str]]
) -> list[_Link]:
    """The reader's matches replace a lesion's own, unless the earlier lesions that they name are no longer there."""
    by_id = {sighting.lesion.id: sighting for sighting in earlier}
    for sighting in later:
        named = matches.get(sighting.lesion.id)
        found = [by_id[own] for own in named or () if own in by_id]
        if named is not None and (found or not named):
            links = [link for link in links if link[1] is not sighting] + [(before, sighting) for before in found]
    return links


def _inherited_uids(links: list[_Link], later: list[Sighting], uids: Mapping[Sighting, str]) -> dict[Sighting, str]:
    """A merged lesion takes the UID of its largest parent; after a split, the largest piece keeps it."""
    inherited: dict[Sighting, str] = {}
    for sighting in later:
        parents = sorted((before for before, after in links if after is sighting), key=lambda own: own.lesion.number)
        free = [uids[parent] for parent in parents if parent in uids and uids[parent] not in inherited.values()]
        if not free and sighting.visit.is_only_carried(sighting.lesion):
            continue  # no report of that date ever named it
        confirmation = sighting.visit.choices.confirmation
        remembered = confirmation.tracking_uids if confirmation and not uids else {}
        inherited[sighting] = free[0] if free else remembered.get(sighting.lesion.id, sighting.lesion.id)
    return inherited


def _track(members: list[Sighting], visits: Sequence[Visit]) -> Track:
    """`members` start with the latest date's, the largest first."""
    latest = members[0]
    numbers = " + ".join(str(own.lesion.number) for own in members if own.visit is latest.visit)
    lesions = tuple(tuple(own.lesion for own in members if own.visit is visit) for visit in visits)
    gaps: dict[int, Gap] = {}
    for place, visit in enumerate(visits):
        nearest = min(members, key=lambda own: abs(visits.index(own.visit) - place))
        if not lesions[place] and not nearest.is_in_view_of(visit):
            gaps[place] = OUT_OF_VIEW
        elif not lesions[place] and nearest.was_overlooked_in(visit):
            gaps[place] = OVERLOOKED
    return Track(
        name=f"Lesion {numbers}" if latest.visit is visits[-1] else f"{latest.visit.name}'s lesion {numbers}",
        lesions=lesions,
        gaps=tuple(map(gaps.get, range(len(visits)))),
    )
