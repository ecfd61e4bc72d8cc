"""The cases that were last worked on, for the start page."""

import contextlib
import json
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from ..errors import InputError
from ..storage import check_format, json_bytes, replace_atomically
from .cases import Case, Status

FORMAT, FORMAT_VERSION = "brainmri-recent", 1
_MOST_CASES = 12


@dataclass(frozen=True, kw_only=True)
class RecentCase:
    code: str  # as `Case.code`, which tells it from other cases at these paths
    name: str  # may be the patient's
    paths: tuple[Path, ...]
    status: Status
    label: str | None  # the verdict, else the model's type
    time: datetime

    def title(self, show_identity: bool = True) -> str:
        return self.name if show_identity else self.code


class RecentWork:
    """A convenience: where its file cannot be read or written, the list is empty and nothing is said."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def list(self) -> list[RecentCase]:
        """The latest first."""
        try:
            stored = json.loads(self._path.read_bytes())
            check_format(self._path, stored, FORMAT, FORMAT_VERSION)
            return [
                RecentCase(
                    code=case["code"],
                    name=case["name"],
                    paths=tuple(map(Path, case["paths"])),
                    status=Status(case["status"]),
                    label=case["label"],
                    time=datetime.fromisoformat(case["time"]),
                )
                for case in stored["cases"]
            ]
        except OSError, InputError, KeyError, TypeError, ValueError:
            return []

    def add(self, case: Case) -> None:
        """Put the case first, as it now stands. The sample has no files, and is not listed."""
        files = dict.fromkeys(file for entry in case.entries for file in entry.source.files)
        if not files:
            return
        latest = RecentCase(
            code=case.code,
            name=case.title(),
            paths=(case.info.path,) if case.info.path.exists() else tuple(files),  # it may lie inside an archive
            status=case.status,
            label=case.label,
            time=datetime.now().astimezone(),
        )
        cases = [latest, *(other for other in self.list() if other.code != case.code)][:_MOST_CASES]
        rows = [
            asdict(own) | {"paths": [str(path) for path in own.paths], "time": own.time.isoformat()} for own in cases
        ]
        with contextlib.suppress(OSError):
            content = json_bytes({"format": FORMAT, "version": FORMAT_VERSION, "cases": rows})
            replace_atomically(self._path, content, private=True)

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)
