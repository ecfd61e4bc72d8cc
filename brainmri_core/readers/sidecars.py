"""The small text files that describe a scan or its labels, in UTF-8 as BIDS has them."""

import csv
import json
import math
import re
from typing import Any

from ..errors import InputError
from .damage import decoding
from .file_names import stem_of
from .sequence import Clues
from .stored_file import StoredFile

_MOST_BYTES = 2**24
_LONGEST_ECHO_S, _LONGEST_REPETITION_S = 1, 30


def _text(file: StoredFile) -> str:
    with decoding(file.location, "file"):
        return file.read(_MOST_BYTES).decode("utf-8-sig", errors="replace")


def read_json(file: StoredFile) -> dict[str, Any]:
    """Empty where there is no such file."""
    try:
        content = json.loads(_text(file), strict=False) if file.exists() else {}
    except ValueError, RecursionError:
        raise InputError(file.location, "it is not valid JSON in UTF-8") from None
    if not isinstance(content, dict):
        raise InputError(file.location, "it does not hold a JSON object")
    return content


def read_table(file: StoredFile, *columns: str) -> list[dict[str, str]]:
    """The rows of a BIDS .tsv file that has these columns; none where there is no such file."""
    if not file.exists():
        return []
    with decoding(file.location, "table"):
        rows = [
            [cell.strip() for cell in row] for row in csv.reader(_text(file).splitlines(keepends=True), "excel-tab")
        ]
    header, *rows = [row for row in rows if any(row)] or [[]]
    names = [name.lower() for name in header]
    if missing := [column for column in columns if column not in names]:
        raise InputError(file.location, f"its first row has no column {missing[0]!r}: save it with tabs, in UTF-8")
    return [dict(zip(names, row + [""] * len(names), strict=False)) for row in rows]


def beside(file: StoredFile, suffix: str) -> StoredFile:
    """The file of the same name but for its suffix, which need not exist."""
    return file.beside(stem_of(file.location.name) + suffix)


def sidecar_number(sidecar: dict[str, Any], key: str) -> float:
    """0 where it is missing or no number."""
    try:
        value = float(str(sidecar.get(key)).replace(",", "."))
    except ValueError:
        return 0.0
    return value if math.isfinite(value) else 0.0


def sidecar_clues(sidecar: dict[str, Any]) -> Clues:
    """What the JSON file that BIDS and dcm2niix put beside a scan says of its sequence."""

    def texts(key: str) -> tuple[str, ...]:
        value = sidecar.get(key)
        return tuple(part for part in (value if isinstance(value, list) else [value]) if isinstance(part, str))

    echo, repetition, inversion = (
        sidecar_number(sidecar, f"{name}Time") for name in ("Echo", "Repetition", "Inversion")
    )
    # BIDS gives times in seconds, but sidecars made by hand often hold DICOM's milliseconds.
    ms_per_unit = 1 if echo > _LONGEST_ECHO_S or max(repetition, inversion) > _LONGEST_REPETITION_S else 1000
    return Clues(
        description=" ".join(texts("SeriesDescription")),
        protocol=" ".join(texts("ProtocolName")),
        modality=" ".join(texts("Modality")),
        image_type=texts("ImageType"),
        agent=" ".join(texts("ContrastBolusIngredient") or texts("ContrastBolusAgent")),
        techniques=frozenset(re.findall("[A-Z]{2}", " ".join(texts("ScanningSequence")))),
        sequence_name=" ".join(texts("SequenceName")),
        echo_ms=round(echo * ms_per_unit, 3),
        repetition_ms=round(repetition * ms_per_unit, 3),
        inversion_ms=round(inversion * ms_per_unit, 3),
    )
