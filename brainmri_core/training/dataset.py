"""A labelled data set, split so that no patient and no duplicate is on both sides."""

import hashlib
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..analysis.model import Model
from ..arrays import Array, Mask, resize
from ..errors import InputError, Progress, SettingError, no_progress
from ..methods.slices import Slice
from ..readers import open_series
from ..readers.mask import load_mask
from ..scan.series import SEQUENCES
from .manifest import Example, list_examples

FOLDS = 5
_DUPLICATE, _LOOK_ALIKE = 0.998, 0.92  # correlations of thumbnails


def load_example(example: Example) -> tuple[Slice, Mask | None]:
    series = open_series(example.path)[0]
    if len(series.pixels) > 1:
        raise InputError(example.path, f"it holds {len(series.pixels)} slices, and a data set takes one a file")
    slice_ = Slice(series.pixels[0], series.aspect, sequence=example.sequence if example.sequence in SEQUENCES else "")
    return slice_, load_mask(example.mask, series)[0] if example.mask else None


def map_examples[Value](
    work: Callable[[Example], Value],
    examples: Sequence[Example],
    progress: Progress = no_progress,
    worth_processes: float = 150,
) -> Iterator[Value]:
    """In order. Starting processes takes seconds, so a list no longer than `worth_processes` is worked through here."""
    parallel = Parallel(-1 if len(examples) > worth_processes else 1, return_as="generator")
    for done, value in enumerate(parallel(delayed(work)(example) for example in examples), 1):
        progress(done, len(examples))
        yield value


@dataclass(frozen=True)
class Dataset:
    examples: list[Example]  # each with a patient and a fold
    thumbnails: Array  # (n, 1024), of zero mean and unit length
    digests: Array  # of each image, by which a model knows what it was trained on
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.examples)

    def column(self, name: str) -> Array:
        return np.array([getattr(example, name) for example in self.examples])

    @property
    def classes(self) -> list[str]:
        return sorted({example.label for example in self.examples})

    def where(self, chosen: Array) -> Dataset:
        examples = [example for example, keep in zip(self.examples, chosen, strict=True) if keep]
        return replace(self, examples=examples, thumbnails=self.thumbnails[chosen], digests=self.digests[chosen])

    def unseen_by(self, model: Model) -> Dataset:
        """Without the patients that the model was trained or calibrated on."""
        patients = self.column("patient")
        unseen = ~np.isin(patients, patients[np.isin(self.digests, model.arrays.get("seen_digests", []))])
        if not unseen.any():
            raise SettingError("the model was trained on every patient of this data set, so it cannot be tested on it")
        return self.where(unseen)

    def split_by_slice(self) -> Dataset:
        """Optimistic: neighbouring slices of one patient fall on both sides."""
        folds = _dealt(np.arange(len(self)), self.column("label"), FOLDS, shuffled=True) + 1
        return replace(
            self, examples=[replace(e, fold=int(fold)) for e, fold in zip(self.examples, folds, strict=True)]
        )

    def half(self, name: str) -> Dataset:
        """`select` or `report`: one of two fixed halves, with look-alike images kept together."""
        groups = _linked(len(self), _similar_pairs(self.thumbnails, _LOOK_ALIKE))
        grouped = replace(
            self, examples=[replace(e, patient=str(g)) for e, g in zip(self.examples, groups, strict=True)]
        )
        return grouped.where(_dealt(groups, self.column("label"), 2) == ("select", "report").index(name))


def _thumbnail(example: Example) -> tuple[Array, int]:
    pixels = open_series(example.path)[0].pixels[0]
    small = (
        resize(pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32), (32, 32)).ravel().astype(np.float32)
    )
    digest = int.from_bytes(hashlib.sha256(small.tobytes()).digest()[:7])
    small -= small.mean()
    return small / (np.linalg.norm(small) or 1), digest


def _similar_pairs(thumbnails: Array, correlation: float) -> Array:
    blocks = range(0, len(thumbnails), 1024)
    return np.vstack(
        [np.argwhere(thumbnails[top : top + 1024] @ thumbnails.T > correlation) + (top, 0) for top in blocks]
    )


def _linked(count: int, pairs: Array) -> Array:
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _dealt(groups: Array, labels: Array, parts: int, shuffled: bool = False) -> Array:
    """Deal out whole groups, largest first, each to the part with the fewest of its commonest label."""
    label_numbers = np.unique(labels, return_inverse=True)[1]
    in_group = np.zeros((groups.max() + 1, label_numbers.max() + 1), int)
    np.add.at(in_group, (groups, label_numbers), 1)
    order = np.argsort(-in_group.sum(axis=1), kind="stable")
    held, part_of = np.zeros((parts, in_group.shape[1]), int), np.zeros(len(in_group), int)
    for group in np.random.default_rng(0).permutation(order) if shuffled else order:
        part_of[group] = held[:, in_group[group].argmax()].argmin()
        held[part_of[group]] += in_group[group]
    return np.asarray(part_of[groups])


def _thinned(examples: list[Example], shares: Mapping[str, float]) -> list[Example]:
    if unknown := set(shares) - {example.source for example in examples}:
        raise SettingError(f"the data set has no source {unknown.pop()!r}")
    draws = np.random.default_rng(0).random(len(examples))
    return [example for example, draw in zip(examples, draws, strict=True) if draw < shares.get(example.source, 1)]


def load_dataset(
    data: str | os.PathLike[str], shares: Mapping[str, float] | None = None, progress: Progress = no_progress
) -> Dataset:
    """A manifest, or folders class/patient/image or class/image. `shares` keeps only part of a source."""
    examples = _thinned(list_examples(Path(data)), shares or {})
    if not examples:
        raise SettingError("no image is left of the data set")
    thumbnails, digests = map(np.array, zip(*map_examples(_thumbnail, examples, progress, math.inf), strict=True))
    warnings = []
    if unknown := sum(not example.patient for example in examples):
        warnings.append(
            f"The patients of {unknown} image(s) are unknown. If some share a patient, the figures are optimistic."
        )
    first_of: dict[str | int, int] = {}
    same_patient = np.array([(i, first_of.setdefault(example.patient or i, i)) for i, example in enumerate(examples)])
    groups = _linked(len(examples), np.vstack([same_patient, _similar_pairs(thumbnails, _DUPLICATE)]))
    if joined := len(first_of) - groups.max() - 1:
        warnings.append(f"{joined} duplicate(s) were found, and each is kept on its original's side of every split.")
    given = np.array([example.fold for example in examples])
    if given.all() and len(set(given)) >= 3:
        folds = np.unique(given, return_inverse=True)[1][np.unique(groups, return_index=True)[1]][groups] + 1
    else:
        folds = _dealt(groups, np.array([example.label for example in examples]), FOLDS) + 1
    names = [examples[first].patient or f"image {first}" for first in np.unique(groups, return_index=True)[1]]
    examples = [
        replace(e, patient=names[group], fold=int(fold)) for e, group, fold in zip(examples, groups, folds, strict=True)
    ]
    return Dataset(examples, thumbnails, digests, tuple(warnings))
