"""What a method needs of a model file, and of the caller that sets it to work."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..arrays import Array
from ..classify.network import Network
from ..classify.tuning import Tuning
from ..errors import Progress, no_progress
from ..segment.regions import Point
from .answers import SeriesAnswer

_MOST_THREADS = 8


class Trained(Protocol):
    """`analysis.model.Model` is the one that there is."""

    @property
    def classes(self) -> list[str]: ...
    @property
    def healthy(self) -> str | None: ...
    @property
    def caution(self) -> str: ...
    @property
    def settings(self) -> dict[str, Any]: ...
    @property
    def arrays(self) -> dict[str, Array]: ...
    @property
    def tuning(self) -> Tuning: ...
    @property
    def network(self) -> Network: ...
    @property
    def brain_checker(self) -> Trained: ...
    def calibrated(self, scores: Array, sequence: str = "") -> dict[str, float]: ...
    def scores(self, table: Array) -> Array: ...


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True, kw_only=True)
class Work:
    points: Mapping[int, Point] = field(default_factory=dict)  # by slice: where the user clicked, to choose the region
    progress: Progress = no_progress
    on_early: Callable[[SeriesAnswer], None] | None = None  # gets a first answer, where there is a quick one
    threads: int | None = None

    def each[Item, Value](
        self, compute: Callable[[Item], Value], items: Iterable[Item], percent: Sequence[float] = (0, 100)
    ) -> Iterator[Value]:
        """In order, on several threads. Progress is reported as going from one percentage to the other."""
        listed, (first, last) = list(items), percent
        pool = ThreadPoolExecutor(self.threads or min(available_cores(), _MOST_THREADS))
        try:
            for done, value in enumerate((pool.map if len(listed) > 1 else map)(compute, listed), 1):
                self.progress(round(first + (last - first) * done / len(listed)), 100)
                yield value
        finally:
            pool.shutdown(cancel_futures=True)
