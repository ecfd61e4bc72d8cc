"""The folder of reviews. Work that this window has not seen is never overwritten, and work is never dropped."""

import hashlib
import json
import threading
import time
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from ..errors import InputError, UserError, describe
from ..scan.series import Series
from ..storage import NewerFormat, check_format, private_folder, replace_atomically
from .file_format import FORMAT, FORMAT_VERSION, review_from_json, review_json
from .record import Review

Notice = Callable[[str], object]  # is told what the user should know, in words that name no patient

_NEWER = "A newer brainmri has reviewed this scan. Upgrade to see that work, or to change the case."
_DAMAGED = "This scan's stored review is damaged. It is kept beside the new one, under another name."
_CHANGED_ELSEWHERE = "This case was changed in another window, and is now shown as it was saved there."


class StoredReview:
    """One series' review, and the file that keeps it. All who hold that series in one window share this object."""

    def __init__(self, store: ReviewStore, fingerprint: str, shape: tuple[int, ...]) -> None:
        self.fingerprint = fingerprint
        self.path = store.folder / f"{fingerprint}.json"
        self.review = Review(shape=shape)
        self.problem = ""  # why the file cannot be read
        self._store = store
        self._seen: bytes | None = None  # the file, as last read or written

    @property
    def can_save(self) -> bool:
        """A newer version's file is left exactly as it is."""
        return self.problem != _NEWER

    def refresh(self) -> bool:
        """Take in what another window has saved. True if there was anything."""
        with self._store.lock:
            if self._store.is_unsaved(self):
                return False
            changed = self.read()
        if changed:
            self._store.on_notice(self.problem or _CHANGED_ELSEWHERE)
        return changed

    def read(self) -> bool:
        try:
            content = self._content()
        except OSError as error:  # whatever is saved later is checked against the file again
            self.problem = f"This scan's stored review cannot be read: {describe(error, show_paths=False)}."
            return False
        if content == self._seen:
            return False
        self._seen, self.problem = content, ""
        if content is None:
            return False
        try:
            stored = json.loads(content)
            check_format(self.path, stored, FORMAT, FORMAT_VERSION)
            if stored["fingerprint"] != self.fingerprint:
                raise ValueError("it is of another scan")
            self.review = review_from_json(stored)
        except NewerFormat:
            self.problem = _NEWER
        except InputError, AttributeError, LookupError, TypeError, ValueError, zlib.error:
            self.problem = _DAMAGED
        return True

    def save(self, review: Review) -> None:
        """If the disk will not take it, the user is told, and the review stays in memory until `flush` succeeds."""
        with self._store.lock:
            if not self.can_save:
                raise UserError(_NEWER)
            self.review = review
            self._store.mark_unsaved(self)
            self._store.flush()

    def write(self) -> None:
        with self._store.lock:
            content = json.dumps(review_json(self.review, self.fingerprint)).encode()
            private_folder(self.path.parent)
            if self._content() not in (self._seen, None):
                aside = self._aside("conflict")
                replace_atomically(aside, content, private=True)
                self.read()
                self._store.on_notice(f"{_CHANGED_ELSEWHERE} What you had here is kept as {aside.name}.")
            else:
                if self.problem == _DAMAGED and self._seen is not None:
                    replace_atomically(self._aside("unread"), self._seen, private=True)
                replace_atomically(self.path, content, private=True)
                self._seen, self.problem = content, ""
            self._store.mark_saved(self)

    def _content(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError, NotADirectoryError:
            return None

    def _aside(self, why: str) -> Path:
        return self.path.with_suffix(f".{why}-{time.time_ns()}")


class ReviewStore:
    """One JSON file a series, named after its fingerprint, so that it follows the scan and not the path."""

    def __init__(self, folder: Path, on_notice: Notice) -> None:
        self.folder, self.on_notice = folder, on_notice
        self._held: WeakValueDictionary[str, StoredReview] = WeakValueDictionary()
        self._unsaved: dict[str, StoredReview] = {}
        # Held from reading a review until a change to it is saved. One serves all, as a sign-off spans several.
        self.lock = threading.RLock()

    def open(self, series: Series) -> StoredReview:
        stored = self.by_fingerprint(series.fingerprint, series.pixels.shape)
        if stored.review.has_work:
            self.leave_signpost(series)
        return stored

    def warning_for(self, series: Series) -> str:
        """Of a review that cannot be read, or that was made when the series had other files. Else it is empty."""
        stored = self.by_fingerprint(series.fingerprint)
        return stored.problem or ("" if stored.review.has_work else self._other_version(series))

    def by_fingerprint(self, fingerprint: str, shape: tuple[int, ...] = (0, 0, 0)) -> StoredReview:
        with self.lock:
            stored = self._held.setdefault(fingerprint, StoredReview(self, fingerprint, shape))
            if not self.is_unsaved(stored):
                stored.read()
            if not all(stored.review.shape):
                stored.review = replace(stored.review, shape=shape)
        return stored

    def is_unsaved(self, stored: StoredReview) -> bool:
        return stored.fingerprint in self._unsaved

    def mark_unsaved(self, stored: StoredReview) -> None:
        self._unsaved[stored.fingerprint] = stored

    def mark_saved(self, stored: StoredReview) -> None:
        self._unsaved.pop(stored.fingerprint, None)

    def flush(self) -> bool:
        """Write whatever is only in memory. False if some of it still is."""
        failure = None
        for stored in list(self._unsaved.values()):
            try:
                stored.write()
            except OSError as error:
                failure = error
        if failure:
            cause = describe(failure, show_paths=False)
            self.on_notice(f"Your work could not be saved ({cause}). It is still in memory, and saving is tried again.")
        return failure is None

    def _signpost(self, series: Series) -> Path:
        """A file under a name that stays the same when the series loses or gains a file."""
        info = series.info
        name = f"{info.series_uid or info.path} {info.name}".encode(errors="replace")
        return self.folder / "series" / hashlib.sha256(name).hexdigest()

    def leave_signpost(self, series: Series) -> None:
        path, content = self._signpost(series), series.fingerprint.encode()
        try:
            if not path.exists() or path.read_bytes() != content:
                replace_atomically(path, content, private=True)
        except OSError:  # the review itself cannot be saved either, which is reported
            pass

    def _other_version(self, series: Series) -> str:
        try:
            fingerprint = self._signpost(series).read_text()
        except OSError, ValueError:
            return ""
        review = self.by_fingerprint(fingerprint).review
        if not review.has_work:
            return ""
        then, now = review.shape[0], len(series.pixels)
        difference = f"it had {then} slices, and it now has {now}" if then != now else "its pixels were different"
        work = "signed off" if review.sign_off else "reviewed"
        return f"This series was {work} when {difference}. That work is kept, and returns with the files as they were."
