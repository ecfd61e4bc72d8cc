"""Running a function over many items in other processes, which end when this one does, however it ends."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import islice

import cv2

_AHEAD = 4  # items for each process: enough to keep it busy, and few enough for their values to fit in memory


def in_processes[Item, Value](work: Callable[[Item], Value], items: Iterable[Item], count: int) -> Generator[Value]:
    """The values come in the order of the items."""
    items = iter(items)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), initializer=_start_worker)
    try:
        pending: deque[Future[Value]] = deque(pool.submit(work, item) for item in islice(items, _AHEAD * count))
        while pending:
            value = pending.popleft().result()
            pending.extend(pool.submit(work, item) for item in islice(items, 1))
            yield value
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it, once
    cv2.setNumThreads(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
