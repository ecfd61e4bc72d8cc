"""All that the program keeps for its user: reviews, results, the worklist's answers and recent work."""

import contextlib
import hashlib
import json
import secrets
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..analysis.recipe import Recipe, recipe_of
from ..analysis.stored import ResultStore
from ..analysis.study import SeriesSummary
from ..errors import InputWarning, UserError, describe
from ..storage import home_folder, private_folder, replace_atomically
from ..version import __version__
from .cases import Case, Entry
from .recent import RecentWork
from .record import Review
from .store import Notice, ReviewStore

_NOTE_VERSION = 1


def _warn(text: str) -> None:
    warnings.warn(text, InputWarning, stacklevel=2)


class Home:
    """One for each window. `on_notice` may be called from any thread."""

    def __init__(self, folder: Path | None = None, on_notice: Notice = _warn) -> None:
        self.folder, self.on_notice = folder or home_folder(), on_notice
        with contextlib.suppress(OSError):  # reported when there is work to save
            private_folder(self.folder)
        self.reviews = ReviewStore(self.folder / "reviews", on_notice)
        self.results = ResultStore(self.folder / "results")
        self.recent = RecentWork(self.folder / "recent.json")

    def recipe_for(self, preset: Mapping[str, Any] | None, default: Recipe, warn: Notice | None = None) -> Recipe:
        """A case's own settings, or the default where it has none or they cannot be restored."""
        if not preset:
            return default
        try:
            if preset.get("model_version") == default.model.version:  # no need to read the model's file again
                return Recipe.choose(model=default.model, **preset["parameters"])
            return recipe_of(dict(preset), Path())
        except (UserError, KeyError) as error:
            if warn:
                warn(f"This case's own settings cannot be restored. {describe(error, show_paths=False)}")
            return default

    def secret(self) -> bytes:
        """Random bytes, made once, that key this user's pseudonyms."""
        path = self.folder / "pseudonym.key"
        if not path.exists():
            replace_atomically(path, secrets.token_hex(32).encode(), private=True)
        return path.read_bytes()

    def remember(self, entry: Entry, recipe: Recipe, review: Review) -> None:
        """Note the entry's fingerprint and answer under its files' names, so that `recall` need read no pixels."""
        note = {
            "version": _NOTE_VERSION,
            "fingerprint": entry.fingerprint,
            "inputs": _inputs(recipe, review),
            "answer": entry.answer and asdict(entry.answer),
        }
        with contextlib.suppress(OSError):  # the series is then analysed again
            if path := self._note_path(entry):
                replace_atomically(path, json.dumps(note).encode(), private=True)

    def review_of(self, entry: Entry) -> Review | None:
        """Without reading its pixels. None where there is no review, or these files have not been opened before."""
        note = self._note(entry)
        review = note and self.reviews.by_fingerprint(note["fingerprint"]).review
        return review if review and review != Review(shape=review.shape) else None

    def recall(self, case: Case, default_recipe: Recipe) -> None:
        """Fill in the case's status, verdict and answer from earlier runs, as far as its files are unchanged."""
        known = []
        for entry in case.entries:
            if note := self._note(entry):
                review = self.reviews.by_fingerprint(note["fingerprint"]).review
                entry.fingerprint = note["fingerprint"]
                entry.take_state_of(review)
                known.append((entry, note, review))
        for entry, note, review in known:
            recipe = self.recipe_for(review.preset or case.preset, default_recipe)
            if note["answer"] and note["inputs"] == _inputs(recipe, review):
                entry.answer, entry.model_version = SeriesSummary(**note["answer"]), recipe.model.version

    def _note(self, entry: Entry) -> dict[str, Any] | None:
        try:
            path = self._note_path(entry)
            note = json.loads(path.read_bytes()) if path else None
        except OSError, ValueError:
            return None
        return note if isinstance(note, dict) and note.get("version") == _NOTE_VERSION else None

    def _note_path(self, entry: Entry) -> Path | None:
        stamp = entry.source.files and files_stamp(entry)
        return self.folder / "answers" / f"{stamp}.json" if stamp else None


def files_stamp(entry: Entry) -> str:
    """Changes when one of the series' files does. Raises OSError where one is gone."""
    info = entry.source.info
    states = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, entry.source.files)]
    facts = [str(info.path), info.name, info.series_uid, entry.source.slice_count, states]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _inputs(recipe: Recipe, review: Review) -> str:
    """All that a series' answer depends on, beside its files."""
    settings = recipe.outline_settings
    return json.dumps([__version__, recipe.model.version, settings, sorted(review.points.items()), review.sequence])
