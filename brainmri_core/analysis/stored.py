"""Results kept on disk, so that returning to a case does not analyse it again.

They can always be made anew: one that is damaged, or from another version, is simply passed over.
"""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, Mask
from ..methods.answers import Answer, LesionAnswer, SliceAnswer
from ..scan.segments import OEDEMA
from ..scan.series import Series
from ..segment.lesion_map import LesionMap
from ..storage import replace_atomically
from ..version import __version__
from .recipe import Recipe
from .result import Result

_FORMAT_VERSION = 1
_MOST_KEPT = 2000


def _answer_fields(answer: Answer) -> dict[str, Any]:
    return {own.name: getattr(answer, own.name) for own in fields(Answer)}


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}


class ResultStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, series: Series, recipe: Recipe) -> Path:
        """One file for each series and model: that of its latest settings."""
        made_from = [_FORMAT_VERSION, __version__, recipe.model.version, series.fingerprint]
        made_from += [series.info.sequence, series.info.not_typed, series.warnings]
        # Files that differ only in how their values are to be shown can share a fingerprint.
        made_from.append(zlib.crc32(series.value_sample.tobytes()))
        return self.folder / f"{hashlib.sha256(repr(made_from).encode()).hexdigest()[:40]}.npz"

    def save(self, series: Series, result: Result) -> None:
        if result.provisional:
            return
        header = {
            "answer": _answer_fields(result),
            "facts": {name: getattr(result, name) for name in ("key_slice", "sequence", "stated_sequence")},
            "settings": result.recipe.outline_settings,
            "points": list(result.points.items()),
            "slices": [_answer_fields(own) | {"sequence": own.sequence} for own in result.slices],
            "lesions": [_answer_fields(own) | {"voxel": own.voxel} for own in result.lesions],
            "segments": list(result.segments),
        }
        arrays: dict[str, Any] = {"header": np.array(json.dumps(header))}
        for name, mask in result.segments.items():
            occupied = np.flatnonzero(mask.any(axis=(1, 2)))
            arrays |= {f"{name} slices": occupied, name: np.packbits(mask[occupied])}
        for number, lesion in enumerate(result.lesions):
            arrays[f"levels {number}"] = lesion.lesion_map.levels
            arrays |= {f"positions {number} {axis}": own for axis, own in enumerate(lesion.lesion_map.positions)}
        np.savez_compressed(content := io.BytesIO(), **arrays)
        replace_atomically(self._path(series, result.recipe), content.getvalue(), private=True)
        self._forget_oldest()

    def _forget_oldest(self) -> None:
        paths = list(self.folder.glob("*.npz"))
        if len(paths) > _MOST_KEPT:
            for path in sorted(paths, key=lambda path: path.stat().st_mtime)[: _MOST_KEPT // 10]:
                path.unlink(missing_ok=True)

    def load(self, series: Series, recipe: Recipe) -> Result | None:
        """The result that this recipe gave, if it is stored. Its `points` are the clicks that it was made with."""
        try:
            with np.load(io.BytesIO(self._path(series, recipe).read_bytes())) as stored:
                arrays = dict(stored)
        except OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error:
            return None
        header, shape = json.loads(str(arrays["header"])), series.pixels.shape
        if header["settings"] != recipe.outline_settings:
            return None
        segments, mask = {name: np.zeros(shape, bool) for name in header["segments"]}, np.zeros(shape, bool)
        for name, segment in segments.items():
            occupied = arrays[f"{name} slices"]
            segment[occupied] = _unpacked(arrays[name], (len(occupied), *shape[1:]))
            if name != OEDEMA:
                mask[occupied] |= segment[occupied]
        return Result(
            **_with_tuples(header["answer"]),
            **header["facts"],
            slices=tuple(SliceAnswer(**_with_tuples(own)) for own in header["slices"]),
            lesions=tuple(
                LesionAnswer(**_with_tuples(own), lesion_map=_lesion_map(arrays, number))
                for number, own in enumerate(header["lesions"])
            ),
            mask=mask,
            segments=segments,
            recipe=recipe,
            points={index: (row, column) for index, (row, column) in header["points"]},
        )


def _unpacked(bits: Array, shape: tuple[int, ...]) -> Mask:
    return np.unpackbits(bits, count=int(np.prod(shape))).reshape(shape).view(bool)


def _lesion_map(arrays: dict[str, Array], number: int) -> LesionMap:
    positions = tuple(arrays[f"positions {number} {axis}"] for axis in range(3))
    return LesionMap(levels=arrays[f"levels {number}"], positions=positions)
