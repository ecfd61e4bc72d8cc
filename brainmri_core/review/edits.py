"""A reviewer's edits: voxels laid over the model's outline, which follows the model everywhere else."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from ..errors import UserError
from ..scan.segments import STANDARD_NAMES, Segment, standard_segment
from ..segment.voxels import Voxels
from .outline import DRAWN, MODEL, Author, AuthorKind, Outline

EVERY_SEGMENT = ""


@dataclass(frozen=True, kw_only=True)
class Patch:
    """All that one author has added to one segment, or erased from it."""

    segment: str
    author: Author
    voxels: Voxels


_Patches = tuple[Patch, ...]


def _joined(patches: _Patches, new: Patch) -> _Patches:
    for index, patch in enumerate(patches):
        if (patch.segment, patch.author) == (new.segment, new.author):
            return (*patches[:index], replace(patch, voxels=patch.voxels | new.voxels), *patches[index + 1 :])
    return (*patches, new) if new.voxels else patches


def _without(patches: _Patches, voxels: Voxels, segments: Collection[str] | None = None) -> _Patches:
    remaining = (
        replace(patch, voxels=patch.voxels - voxels) if segments is None or patch.segment in segments else patch
        for patch in patches
    )
    return tuple(patch for patch in remaining if patch.voxels)


@dataclass(frozen=True, kw_only=True)
class Edits:
    """It never changes: each method returns new edits, which share every set that it did not touch."""

    segments: tuple[Segment, ...] = ()  # all that have been painted, loaded or named
    additions: _Patches = ()
    erasures: _Patches = ()  # each of one segment, or of EVERY_SEGMENT
    covered: Voxels = Voxels()  # painted or loaded over: the model's outline no longer counts here

    def __bool__(self) -> bool:
        return bool(self.additions or self.erasures or self.covered)

    def by(self, *kinds: AuthorKind) -> Voxels:
        """The voxels that still are as authors of these kinds painted them."""
        return Voxels.union(patch.voxels for patch in self.additions if patch.author.kind in kinds)

    def erased_by(self, *kinds: AuthorKind) -> Voxels:
        return Voxels.union(patch.voxels for patch in self.erasures if patch.author.kind in kinds)

    def with_segment(self, segment: Segment) -> Edits:
        """A name that is taken keeps its role."""
        if any(known.name == segment.name for known in self.segments):
            return self
        if not segment.name.strip():
            raise UserError("A segment needs a name.")
        named = standard_segment(segment.name) if segment.name in STANDARD_NAMES else replace(segment, author="")
        return replace(self, segments=(*self.segments, named))

    def without_segment(self, name: str) -> Edits:
        return replace(
            self,
            segments=tuple(segment for segment in self.segments if segment.name != name),
            additions=tuple(patch for patch in self.additions if patch.segment != name),
        )

    def renamed_segment(self, old: str, new: str) -> Edits:
        if old == new:
            return self
        if old in STANDARD_NAMES:
            raise UserError("Only your own segments can be renamed.")
        if not new.strip() or new in STANDARD_NAMES or any(segment.name == new for segment in self.segments):
            raise UserError("Each segment needs a name of its own.")
        return replace(
            self,
            segments=tuple(replace(own, name=new) if own.name == old else own for own in self.segments),
            additions=tuple(replace(own, segment=new) if own.segment == old else own for own in self.additions),
            erasures=tuple(replace(own, segment=new) if own.segment == old else own for own in self.erasures),
        )

    def painted(self, voxels: Voxels, segment: Segment | str, author: Author) -> Edits:
        """Tumour and oedema take the voxels from each other. Other segments, such as anatomy, lie over them."""
        if not voxels:
            return self
        given = standard_segment(segment) if isinstance(segment, str) else segment
        edits = self.with_segment(given)
        patch = Patch(segment=given.name, author=author, voxels=voxels)
        abnormal = {known.name for known in edits.segments if known.role != "other"}
        if given.name not in abnormal:
            return replace(edits, additions=_joined(_without(edits.additions, voxels, [given.name]), patch))
        return replace(
            edits,
            additions=_joined(_without(edits.additions, voxels, abnormal), patch),
            erasures=_without(edits.erasures, voxels),
            covered=edits.covered | voxels,
        )

    def erased(self, voxels: Voxels, segment: str | None, author: Author) -> Edits:
        segments = [segment] if segment else None
        patch = Patch(segment=segment or EVERY_SEGMENT, author=author, voxels=voxels)
        return replace(
            self,
            additions=_without(self.additions, voxels, segments),
            erasures=_joined(_without(self.erasures, voxels, segments), patch),
        )

    def restored(self, voxels: Voxels) -> Edits:
        """These voxels follow the model again."""
        return replace(
            self,
            additions=_without(self.additions, voxels),
            erasures=_without(self.erasures, voxels),
            covered=self.covered - voxels,
        )

    def with_outline(self, outline: Outline, author: Author, where: Voxels) -> Edits:
        """Inside `where`, this outline and nothing else. Its segments keep their names, roles and overlaps."""
        additions = _without(self.additions, where)
        in_use = {patch.segment for patch in additions}
        edits = Edits(
            segments=tuple(segment for segment in self.segments if segment.name in in_use),
            erasures=_without(self.erasures, where),
            covered=self.covered | where,
        )
        for segment in outline.segments:
            edits = edits.with_segment(segment)
            patch = Patch(segment=segment.name, author=author, voxels=outline.of(segment.name) & where)
            additions = _joined(additions, patch)
        return replace(edits, additions=additions)

    def over(self, model: Outline) -> Outline:
        """The outline that the reader sees."""
        if not self and not self.segments:
            return model
        uncovered = {name: voxels - self.covered for name, voxels in model.voxels.items()}
        kept = dict(uncovered)
        authors = [patch.author for patch in self.additions]
        for patch in self.erasures:
            for name in kept:
                if patch.segment in (name, EVERY_SEGMENT) and kept[name] & patch.voxels:
                    kept[name] -= patch.voxels
                    authors.append(patch.author)
        if not authors and uncovered != model.voxels:  # the model's outline was painted over, and the paint erased
            authors.append(DRAWN)
        if any(kept.values()) or not authors:
            authors.insert(0, MODEL)

        # A segment of the model's that a loaded outline has replaced is not listed as an empty one.
        still_shown = [segment for segment in model.segments if uncovered[segment.name] or not self.covered]
        known = {segment.name: segment for segment in (*still_shown, *self.segments)}
        segments, voxels = [], {}
        for name in sorted(known, key=_standard_first):
            added = Voxels.union(patch.voxels for patch in self.additions if patch.segment == name)
            voxels[name] = kept.get(name, Voxels()) | added
            unedited = voxels[name] is model.voxels.get(name)
            segments.append(replace(known[name], author="model" if unedited else "reviewer"))
        distinct = (author for index, author in enumerate(authors) if author not in authors[:index])
        return Outline(tuple(segments), voxels, tuple(distinct))


def _standard_first(name: str) -> int:
    return STANDARD_NAMES.index(name) if name in STANDARD_NAMES else len(STANDARD_NAMES)
