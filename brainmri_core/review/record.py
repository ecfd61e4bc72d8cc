"""A reviewer's work on one series."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..measure.diameters import Calipers
from ..measure.grid import Spacing
from ..measure.lesions import Lesion
from ..scan.sections import Place, Point
from ..scan.segments import STANDARD_NAMES, Segment
from ..segment.voxels import Voxels
from .edits import Edits
from .identity import TrackedLesion, as_tracked, tracking
from .outline import DRAWN, Author, Outline
from .sign_off import Signature, SignOff


@dataclass(frozen=True, kw_only=True)
class Annotation:
    kind: Literal["ruler", "arrow", "text", "region"]  # a region is the ellipse in the box from start to end
    start: Place
    end: Place
    axis: int = 0  # across the plane that it was drawn in
    text: str = ""

    @property
    def index(self) -> int:
        """Of its plane, along `axis`."""
        return round(self.start[self.axis])


@dataclass(frozen=True, kw_only=True)
class Review:
    """It never changes: an edit makes a new one, so that an undo history is a list of them."""

    shape: tuple[int, ...] = (0, 0, 0)  # of its series; the store fills it in
    edits: Edits = Edits()
    tracked: tuple[TrackedLesion, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    points: Mapping[int, Point] = field(default_factory=dict)  # by slice: clicks that choose a method's region
    note: str = ""
    spacing_mm: Spacing | None = None  # typed, where the file has none
    sequence: str | None = None  # the reviewer's correction
    reference: Outline | None = None
    follow_up: Mapping[str, Any] = field(default_factory=dict)  # JSON, which `review.follow_up` reads and writes
    preset: Mapping[str, Any] | None = None  # the case's own method and parameters
    sign_offs: tuple[SignOff, ...] = ()  # oldest first; all but the last are withdrawn

    @property
    def sign_off(self) -> SignOff | None:
        """The one in force."""
        return self.sign_offs[-1] if self.sign_offs and self.sign_offs[-1].withdrawn is None else None

    @property
    def verdict(self) -> str | None:
        return self.sign_off.verdict if self.sign_off else None

    @property
    def has_work(self) -> bool:
        """Whether the reviewer has done more than look and tune."""
        marks = self.edits or self.annotations or self.points or self.calipers
        return bool(marks or self.note or self.spacing_mm or self.sequence is not None or self.sign_off)

    def same_signed_part(self, other: Review) -> bool:
        """A reference and a follow-up can be added to a signed case. Nothing else can change."""
        with_additions = replace(self, reference=other.reference, follow_up=other.follow_up, tracked=other.tracked)
        return with_additions == other and self.calipers == other.calipers

    @property
    def calipers(self) -> dict[str, Calipers]:
        return {lesion.id: lesion.calipers for lesion in self.tracked if lesion.calipers}

    def painted(self, voxels: Voxels, segment: Segment | str, author: Author = DRAWN) -> Review:
        return replace(self, edits=self.edits.painted(voxels, segment, author))

    def erased(self, voxels: Voxels, segment: str | None = None, author: Author = DRAWN) -> Review:
        """From one segment, or from all."""
        return replace(self, edits=self.edits.erased(voxels, segment, author))

    def restored(self, voxels: Voxels | None = None) -> Review:
        """These voxels, or all, follow the model again."""
        return replace(self, edits=Edits() if voxels is None else self.edits.restored(voxels))

    def with_segment(self, segment: Segment) -> Review:
        return replace(self, edits=self.edits.with_segment(segment))

    def renamed_segment(self, old: str, new: str) -> Review:
        return replace(self, edits=self.edits.renamed_segment(old, new))

    def without_segment(self, name: str) -> Review:
        """One of the model's is only emptied."""
        edits = self.edits.erased(self._every_voxel, name, DRAWN) if name in STANDARD_NAMES else self.edits
        return replace(self, edits=edits.without_segment(name))

    def with_outline(self, outline: Outline, author: Author, only: Voxels | None = None) -> Review:
        """This outline in place of the present one: everywhere, or `only` in these voxels."""
        return replace(
            self, edits=self.edits.with_outline(outline, author, self._every_voxel if only is None else only)
        )

    @property
    def _every_voxel(self) -> Voxels:
        if not all(self.shape):
            raise ValueError("this needs a review that was given its series' shape")
        return Voxels.filling(self.shape)

    def with_calipers(self, lesion: Lesion, calipers: Calipers | None) -> Review:
        """None returns the lesion to its automatic diameters."""
        others = (tracked for tracked in self.tracked if tracked.id != lesion.id)
        return replace(self, tracked=(*others, replace(as_tracked(lesion), calipers=calipers)))

    def with_annotation(self, annotation: Annotation) -> Review:
        return replace(self, annotations=(*self.annotations, annotation))

    def signed(self, sign_off: SignOff) -> Review:
        """Its lesions keep their identities, should it be withdrawn."""
        if self.sign_off and self.sign_off.id == sign_off.id:  # two of a study's series are copies of one scan
            return self
        tracked = tracking(sign_off.lesions, self.tracked) if sign_off.lesions else self.tracked
        return replace(self, sign_offs=(*self.sign_offs, sign_off), tracked=tracked)

    def withdrawn(self, signature: Signature) -> Review:
        if self.sign_off is None:
            return self
        return replace(self, sign_offs=(*self.sign_offs[:-1], replace(self.sign_off, withdrawn=signature)))
