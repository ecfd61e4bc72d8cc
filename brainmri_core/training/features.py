"""A method's features for many slices: for training, as a table, and for scikit-learn."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from ..arrays import Array
from ..errors import Progress, no_progress
from ..measure.overlap import dice
from ..methods import published_method_named
from ..methods.declaration import Settings
from ..methods.slices import Slice
from .dataset import Dataset, load_example, map_examples
from .fitting import feature_table, fit_vocabularies
from .manifest import Example


class Extracted(NamedTuple):
    features: list[Array]
    dice: Array  # NaN where there is no outline to compare
    seconds: Array


def _features_of(method_name: str, slice_: Slice, settings: Settings) -> Array:
    features = published_method_named(method_name).features(slice_, settings)
    return features if features.ndim > 1 else features.astype(np.float32)


def _extract(method_name: str, variants: Sequence[Settings], example: Example) -> list[tuple[Array, float, float]]:
    (slice_, reference), outline, rows = load_example(example), published_method_named(method_name).region, []
    for settings in variants:
        start = time.process_time()
        features = _features_of(method_name, slice_, settings)
        overlap = math.nan
        if outline and reference is not None and reference.any():
            overlap = dice(slice_.native(outline(slice_, settings)), reference)
        rows.append((features, overlap, time.process_time() - start))
    return rows


def extract(
    dataset: Dataset, method: str, variants: Sequence[Settings], progress: Progress = no_progress
) -> list[Extracted]:
    """One entry for each variant of the settings. Stages that they share are computed once."""
    by_example = list(map_examples(partial(_extract, method, variants), dataset.examples, progress))
    by_variant = (list(zip(*rows, strict=True)) for rows in zip(*by_example, strict=True))
    return [
        Extracted(list(features), np.array(overlaps), np.array(seconds)) for features, overlaps, seconds in by_variant
    ]


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer from 2-D images to a method's features. `fit` learns any vocabulary."""

    def __init__(self, method: str = "retinex-nlbp", parameters: dict[str, Any] | None = None) -> None:
        self.method = method
        self.parameters = parameters

    def _features(self, images: Sequence[Array]) -> list[Array]:
        return [_features_of(self.method, Slice(np.asarray(image)), self.settings_) for image in images]

    def fit(self, images: Sequence[Array], y: object = None) -> FeatureExtractor:
        self.settings_ = published_method_named(self.method).settings(self.parameters)
        words = self.settings_.get("words")
        self.arrays_ = fit_vocabularies(self._features(images), words) if words else {}
        return self

    def transform(self, images: Sequence[Array]) -> Array:
        return feature_table(self.arrays_, self._features(images))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        method = published_method_named(self.method)
        return np.array(method.feature_names(method.settings(self.parameters)), object)
