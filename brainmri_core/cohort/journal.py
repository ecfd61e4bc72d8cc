"""The record, in an output folder, of the studies that are finished and of the files that were written for them.

It names no patient, whatever the exports do: the columns that could are left out, and added when a table is written.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..export.table import Row
from ..storage import open_private, replace_atomically

NAME, VERSION = ".brainmri-journal", 2


@dataclass(kw_only=True)
class Rows:
    """Of one series, or of the study."""

    entry: int | None  # the series' place in its case
    columns: Row
    files: dict[str, int] = field(default_factory=dict)  # each one's size, by its name


@dataclass(kw_only=True)
class Record:
    scans: str  # a digest of which study it is
    inputs: str  # a digest of all that its results depend on; empty if it should be tried again
    identity: bool
    formats: list[str]
    rows: list[Rows]
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def files(self) -> dict[str, int]:
        return {name: size for own in self.rows for name, size in own.files.items()}


def read(folder: Path) -> dict[str, Record]:
    """The last record of each study, by its `scans`."""
    path, records = folder / NAME, {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            stored = json.loads(line)
            if stored.pop("version") == VERSION:
                records[stored["scans"]] = Record(**stored | {"rows": [Rows(**own) for own in stored["rows"]]})
        except AttributeError, KeyError, TypeError, ValueError:  # cut off by an interruption, or of version 1
            continue
    return records


def rewrite(folder: Path, records: Iterable[Record]) -> None:
    if (folder / NAME).exists():
        replace_atomically(folder / NAME, "".join(map(_line, records)).encode(), private=True)


def append(folder: Path, record: Record) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / NAME, "a", encoding="utf-8", opener=open_private) as journal:
        journal.write(_line(record))


def _line(record: Record) -> str:
    return "\n" + json.dumps({"version": VERSION, **asdict(record)})
