"""What can go wrong in ways that a user can put right, and how long work is stopped."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath

# Called with (done, total). It stops the work by raising `Cancelled`.
Progress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    pass


@contextmanager
def waiting_for(lock: threading.Lock, progress: Progress) -> Iterator[None]:
    """Hold the lock. While another thread has it, `progress` can still stop this one."""
    while not lock.acquire(timeout=0.03):
        progress(0, 0)
    try:
        yield
    finally:
        lock.release()


class Cancelled(BaseException):
    """Like KeyboardInterrupt, it must not be taken for a file's fault on its way up."""


class UserError(Exception):
    """Its message is meant for the user as it stands."""


class InputError(UserError):
    """A file cannot be used. The message names it and the cause, and never a patient."""

    def __init__(self, path: PurePath | str, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class SettingError(UserError, ValueError):
    """An unknown method, classifier or parameter, or a value out of range."""


class ExportError(UserError):
    """This scan cannot be written in the format asked for."""


class Locked(UserError):
    """A signed-off case cannot be changed."""

    def __str__(self) -> str:
        return "This case is signed off. Withdraw the sign-off to change it."


class InputWarning(UserWarning):
    """Something was left out, and the rest was used."""


def describe(error: BaseException, show_paths: bool = True) -> str:
    """An error as one line for the user. Paths, and an unexpected error's own words, can hold a patient's name."""
    if isinstance(error, InputError) and not show_paths:
        return f"A file cannot be used: {error.cause}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename and show_paths else error.strerror
    if isinstance(error, UserError):
        return str(error)
    return f"unexpected {type(error).__name__}" + (f": {error}" if show_paths else "")
