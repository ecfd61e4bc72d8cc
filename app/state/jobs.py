"""Background work. A lane runs one job at a time, and drops whatever a cancelled job still has to say."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from brainmri_core.errors import Cancelled, UserError, describe
from brainmri_core.log import log_failure

_PROGRESS_INTERVAL_S = 0.05
_WAIT_STEP_S = 0.03


def failure_text(error: Exception) -> str:
    """What to tell the user. A failure that is not theirs to put right is also logged."""
    if isinstance(error, UserError):
        return str(error)
    log_failure(error)
    return describe(error) if isinstance(error, OSError) else f"Something went wrong: {describe(error)}"


class Job:
    """What a piece of work uses, on the lane's thread, to talk to the window."""

    def __init__(self, lane: Lane) -> None:
        self.cancelled = False
        self._lane = lane
        self._reported_at = 0.0

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def post(self, call: Callable[..., object], *arguments: Any) -> None:
        """Have the window's thread make this call, unless the job is cancelled first."""
        self.check()
        self._lane.posted.emit(self, partial(call, *arguments))

    def give_way(self, *lanes: Lane) -> None:
        """Wait while any of these has work, which the user is waiting for."""
        self.check()
        while any(lane.busy for lane in lanes):
            time.sleep(_WAIT_STEP_S)
            self.check()

    def progress(self, done: int, total: int) -> None:
        self.check()
        if time.monotonic() - self._reported_at > _PROGRESS_INTERVAL_S:
            self._reported_at = time.monotonic()
            self.post(self._lane.progressed.emit, done, total)


class Lane(QObject):
    posted = Signal(object, object)
    progressed = Signal(int, int)
    busy_changed = Signal(bool)
    failed = Signal(str)

    def __init__(self, parent: QObject, purpose: str = "") -> None:
        """A `purpose`, such as "exporting", marks work that the user asked for: quitting does not drop it unasked."""
        super().__init__(parent)
        self.purpose = purpose
        self._jobs: list[Job] = []
        self._thread = ThreadPoolExecutor(1)
        self._closed = False
        self._when_idle: list[Callable[[], object]] = []
        self.busy_changed.connect(self._call_if_idle)
        self.posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def run[Value](self, work: Callable[[Job], Value], done: Callable[[Value], object]) -> None:
        """Do `work` in place of what the lane was doing. `done` gets its outcome, on the window's thread."""
        self._cancel_jobs()
        self.queue(work, done)

    def queue[Value](self, work: Callable[[Job], Value], done: Callable[[Value], object]) -> None:
        """As `run`, but after the jobs that the lane already has."""
        if self._closed:
            return
        job = Job(self)
        self._jobs.append(job)
        self.busy_changed.emit(True)
        self._thread.submit(self._work, job, work, done)

    def when_idle(self, call: Callable[[], object]) -> None:
        """Make the call now, or as soon as the lane's jobs are over, however they end."""
        self._when_idle.append(call)
        self._call_if_idle()

    def _call_if_idle(self) -> None:
        while self._when_idle and not self.busy:
            self._when_idle.pop(0)()

    def _work(self, job: Job, work: Callable[[Job], Any], done: Callable[[Any], object]) -> None:
        try:
            job.check()
            try:
                outcome = work(job)
            except Exception as error:  # the one place where any failure of background work reaches the user
                done, outcome = self.failed.emit, failure_text(error)
            job.post(self._finish, job, done, outcome)
        except Cancelled:
            pass

    def _finish(self, job: Job, done: Callable[[Any], object], outcome: Any) -> None:
        self._jobs.remove(job)
        try:
            done(outcome)
        finally:
            self.busy_changed.emit(self.busy)  # last, as `done` may have started the next job

    def _deliver(self, job: Job, call: Callable[[], object]) -> None:
        if not job.cancelled:
            call()

    def _cancel_jobs(self) -> None:
        for job in self._jobs:
            job.cancelled = True
        self._jobs.clear()

    def cancel(self) -> None:
        self._cancel_jobs()
        self.busy_changed.emit(False)

    def close(self) -> None:
        """A job that is still running finds itself cancelled at its next step, and touches no Qt object again."""
        self._cancel_jobs()
        self._closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)
