"""Series in, result out: the one path of the viewer, the command line and Python."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .answers import SeriesAnswer, SliceAnswer, series_answer, untyped
from .arrays import Mask
from .errors import Progress, no_progress
from .model import bundled_model
from .recipe import Recipe
from .segment.morphology import label_regions
from .segment.regions import Point
from .series import Series
from .slices import Slice

_THIN_SLICE_MM = 3.0


@dataclass(frozen=True)
class Result(SeriesAnswer):
    slices: tuple[SliceAnswer, ...] = field(repr=False)
    mask: Mask = field(repr=False)  # the shape of series.pixels
    recipe: Recipe = field(repr=False)


def analyze(
    series: Series, method: str | None = None, *, points: Mapping[int, Point] | None = None, **options: Any
) -> Result:
    """Type and outline a series.

    `options` are the method's parameters, and `classifier`, `model` or `preset`.
    `points` gives, for a slice's index, the (row, column) whose region to take.
    """
    return run_recipe(series, Recipe.choose(method, **options), points)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_recipe(
    series: Series,
    recipe: Recipe,
    points: Mapping[int, Point] | None = None,
    *,
    known: Mapping[int, SliceAnswer] | None = None,
    first_slice: int = 0,
    on_slice: Callable[[int, SliceAnswer], None] | None = None,
    progress: Progress = no_progress,
    threads: int | None = None,
) -> Result:
    """Work outward from `first_slice`. Slices in `known` are outlined again, but not typed again."""
    count = len(series.pixels)
    mask, answers = np.zeros(series.pixels.shape, bool), dict(known or {})
    if series.info.not_typed:
        answers = dict.fromkeys(range(count), untyped(recipe.model, series.info.not_typed))
    elif len(answers) < count:
        _ = (
            recipe.model if recipe.model.graph else bundled_model("network")
        ).forward  # load it once, not once a thread

    def work(index: int) -> SliceAnswer:
        slice_ = Slice.of(series, index, (points or {}).get(index))
        answer = answers.get(index) or recipe.answer(slice_)
        if (outline := recipe.outline(slice_, answer)).any():  # memory that is never written costs nothing
            mask[index] = outline
        return answer

    order = sorted(range(count), key=lambda index: abs(index - first_slice))
    pool = ThreadPoolExecutor(threads or min(available_cores(), 8))
    try:
        for done, (index, answer) in enumerate(
            zip(order, (pool.map if count > 1 else map)(work, order), strict=True), 1
        ):
            answers[index] = answer
            if on_slice:
                on_slice(index, answer)
            progress(done, count)
    finally:
        pool.shutdown(cancel_futures=True)
    slices = tuple(answers[index] for index in range(count))
    whole = series_answer(series, slices, recipe.model)
    if recipe.model.graph:
        _keep_consistent(mask, series, slices, whole.lesion_slices)
    return Result(**vars(whole), slices=slices, mask=mask, recipe=recipe)


def _keep_consistent(mask: Mask, series: Series, slices: Sequence[SliceAnswer], lesion_slices: frozenset[int]) -> None:
    """Clear the learned outline outside the lesions, and of specks that thin neighbouring slices do not have."""
    for index, answer in enumerate(slices):
        if answer.lesion_map and index not in lesion_slices:
            mask[index] = False
    extents = series.slice_extents_mm
    for index in sorted(lesion_slices) if extents is not None and extents.max() <= _THIN_SLICE_MM else ():
        labels = label_regions(mask[index])
        beside = np.any([mask[other] for other in (index - 1, index + 1) if 0 <= other < len(mask)], axis=0)
        mask[index] &= np.isin(labels, labels[beside])
