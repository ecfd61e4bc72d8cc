"""Reviews as JSON: format 2, which docs/storage.md describes, and the reading of format 1."""

import base64
import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any

import numpy as np

from ..measure.diameters import Calipers, as_line
from ..measure.lesions import Lesion
from ..methods.answers import Answer
from ..scan.segments import TUMOUR, Segment
from ..segment.voxels import Voxels
from .edits import Edits, Patch
from .identity import TrackedLesion
from .outline import DRAWN, Author, Outline
from .record import Annotation, Review
from .sign_off import Signature, SignOff

FORMAT, FORMAT_VERSION = "brainmri-review", 2

Json = Mapping[str, Any]
_Shape = tuple[int, ...]


def review_json(review: Review, fingerprint: str) -> dict[str, Any]:
    """Records' fields are the format's keys: renaming one needs a new version."""
    return {"format": FORMAT, "version": FORMAT_VERSION, "fingerprint": fingerprint, **_plain(review)}


def _plain(value: Any) -> Any:
    match value:
        case Voxels():
            return value.encoded
        case datetime():
            return value.isoformat()
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case tuple() | list():
            return [_plain(item) for item in value]
        case np.generic():
            return value.item()
        case str() | int() | float() | None:
            return value
    return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}


def review_from_json(stored: Json) -> Review:
    """Raises KeyError, TypeError or ValueError where it is damaged."""
    shape = tuple(stored["shape"])
    in_both_formats = {
        "shape": shape,
        "points": {int(index): (row, column) for index, (row, column) in stored["points"].items()},
        "note": stored["note"],
        "spacing_mm": _optional(tuple, stored["spacing_mm"]),
        "preset": stored["preset"],
    }
    if stored["version"] == 1:
        return Review(**in_both_formats, **_from_format_1(stored, shape))
    return Review(
        **in_both_formats,
        edits=_edits(stored["edits"], shape),
        tracked=tuple(_tracked(lesion, shape) for lesion in stored["tracked"]),
        annotations=tuple(_annotation(annotation) for annotation in stored["annotations"]),
        sequence=stored["sequence"],
        reference=_optional(_outline, stored["reference"], shape),
        follow_up=stored["follow_up"],
        sign_offs=tuple(_sign_off(sign_off, shape) for sign_off in stored["sign_offs"]),
    )


def _optional[Value](read: Callable[..., Value], stored: Any, *arguments: Any) -> Value | None:
    return None if stored is None else read(stored, *arguments)


def _annotation(stored: Json) -> Annotation:
    return Annotation(**{**stored, "start": tuple(stored["start"]), "end": tuple(stored["end"])})


def _patch(stored: Json, shape: _Shape) -> Patch:
    voxels = Voxels.decoded(stored["voxels"], shape)
    return Patch(segment=stored["segment"], author=Author(**stored["author"]), voxels=voxels)


def _edits(stored: Json, shape: _Shape) -> Edits:
    return Edits(
        segments=tuple(Segment(**segment) for segment in stored["segments"]),
        additions=tuple(_patch(patch, shape) for patch in stored["additions"]),
        erasures=tuple(_patch(patch, shape) for patch in stored["erasures"]),
        covered=Voxels.decoded(stored["covered"], shape),
    )


def _outline(stored: Json, shape: _Shape) -> Outline:
    return Outline(
        segments=tuple(Segment(**segment) for segment in stored["segments"]),
        voxels={name: Voxels.decoded(voxels, shape) for name, voxels in stored["voxels"].items()},
        authors=tuple(Author(**author) for author in stored["authors"]),
    )


def _calipers(stored: Json) -> Calipers:
    return Calipers(
        slice=stored["slice"], longest=as_line(stored["longest"]), perpendicular=as_line(stored["perpendicular"])
    )


def _tracked(stored: Json, shape: _Shape) -> TrackedLesion:
    voxels = Voxels.decoded(stored["voxels"], shape)
    return TrackedLesion(id=stored["id"], voxels=voxels, calipers=_optional(_calipers, stored["calipers"]))


def _lesion(stored: Json, shape: _Shape) -> Lesion:
    converted = {
        "voxels": Voxels.decoded(stored["voxels"], shape),
        "voxel": tuple(stored["voxel"]),
        "longest_line": as_line(stored["longest_line"]),
        "perpendicular_line": as_line(stored["perpendicular_line"]),
    }
    return Lesion(**{**stored, **converted})


def _answer(stored: Json) -> Answer:
    return Answer(**{**stored, "reasons": tuple(stored["reasons"])})


def _signature(stored: Json) -> Signature:
    return Signature(name=stored["name"], time=datetime.fromisoformat(stored["time"]))


def _sign_off(stored: Json, shape: _Shape) -> SignOff:
    lesions = stored["lesions"]
    converted = {
        "signed": _optional(_signature, stored["signed"]),
        "withdrawn": _optional(_signature, stored["withdrawn"]),
        "fingerprints": tuple(stored["fingerprints"]),
        "study_answer": _optional(_answer, stored["study_answer"]),
        "answer": _optional(_answer, stored["answer"]),
        "lesion_answers": {lesion: _answer(answer) for lesion, answer in stored["lesion_answers"].items()},
        "outline": _outline(stored["outline"], shape),
        "lesions": None if lesions is None else tuple(_lesion(lesion, shape) for lesion in lesions),
    }
    return SignOff(**{**stored, **converted})


def _from_format_1(stored: Json, shape: _Shape) -> dict[str, Any]:
    """It held whole slices, which no longer followed the model, and a verdict that stood for a sign-off."""
    mask, replaced = np.zeros(shape, bool), np.zeros((shape[0], 1, 1), bool)
    for index, packed in stored["masks"].items():
        replaced[int(index)] = True
        if packed:
            bits = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8)
            mask[int(index)] = np.unpackbits(bits)[: shape[1] * shape[2]].reshape(shape[1:])
    # A sign-off copied the model's slices in among the reviewer's, and they cannot be told apart.
    author = DRAWN if stored["verdict"] is None else Author("loaded", "an earlier version's review")
    outline = Outline((Segment(name=TUMOUR),), {TUMOUR: Voxels.of(mask)})
    edits = Edits()
    if replaced.any():
        edits = edits.with_outline(outline, author, Voxels.of(np.broadcast_to(replaced, shape)))
    annotations = tuple(
        Annotation(
            kind=own["kind"], start=(own["slice"], *own["start"]), end=(own["slice"], *own["end"]), text=own["text"]
        )
        for own in stored["annotations"]
    )
    sign_offs = () if stored["verdict"] is None else (_format_1_sign_off(stored, edits.over(Outline())),)
    return {"edits": edits, "annotations": annotations, "sign_offs": sign_offs}


def _format_1_sign_off(stored: Json, outline: Outline) -> SignOff:
    return SignOff(
        id=stored["fingerprint"][:32],
        signed=None,
        verdict=stored["verdict"],
        note=stored["note"],
        fingerprints=(stored["fingerprint"],),
        study_answer=None,
        typed_from=None,
        measured_on=None,
        answer=None,
        sequence=None,
        preset=None,
        method=None,
        outline=outline,
        lesions=None,
        lesion_answers={},
        segment_volumes_ml=None,
        key_slice=None,
    )
