"""What the reader decided about a comparison. It is kept in the review of the later scan, as `Review.follow_up`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ...errors import UserError
from ..record import Review

VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Confirmation:
    category: str
    reviewer: str
    time: str  # ISO 8601, with the zone
    figures: str  # a digest of all that the category was judged on; the confirmation lapses when they change
    tracking_uids: Mapping[str, str]  # by lesion ID, so that a later study inherits them without the first at hand


@dataclass(frozen=True, kw_only=True)
class Choices:
    """Scans are named by their fingerprints, and lesions by their IDs."""

    paired: Mapping[str, str] = field(default_factory=dict)  # named or confirmed priors: case code -> path
    prior: str | None = None  # the case code of the study that changes are given from; by default the latest
    alignments: Mapping[str, Sequence[Sequence[float]]] = field(default_factory=dict)  # 4x4, from a prior to here
    matches: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the earlier lesions that each one is
    baseline: str | None = None
    targets: Sequence[str] | None = None
    confirmation: Confirmation | None = None

    @classmethod
    def of(cls, review: Review) -> Choices:
        stored: dict[str, Any] = dict(review.follow_up)
        if stored.pop("version", VERSION) > VERSION:
            raise UserError("This study was compared in a newer version of brainmri. Upgrade to see the comparison.")
        confirmation = stored.pop("confirmation", None)
        return cls(**stored, confirmation=confirmation and Confirmation(**confirmation))

    def stored_in(self, review: Review) -> Review:
        return replace(review, follow_up={} if self == Choices() else {"version": VERSION, **asdict(self)})
