"""Trained classifiers as plain arrays, so that they need no training library and outlive its versions.

Each scorer maps (arrays, standardised features (n, d)) to class scores (n, classes).
"""

from collections.abc import Callable, Mapping

import numpy as np

from ..arrays import Array
from ..features.descriptors import word_histograms

Arrays = Mapping[str, Array]
NEIGHBOUR_COUNT = 3
_DEEPEST_TREE = 1000


def squared_distances(features: Array, others: Array) -> Array:
    lengths = np.einsum("ij,ij->i", features, features)[:, None] + np.einsum("ij,ij->i", others, others)
    return np.asarray(np.maximum(lengths - 2 * features @ others.T, 0))


def _trees(arrays: Arrays, features: Array) -> Array:
    """A sum over trees. A leaf's children are itself."""
    nodes, rows = np.tile(arrays["roots"], (len(features), 1)), np.arange(len(features))[:, None]
    for _ in range(_DEEPEST_TREE):
        above = features[rows, arrays["split_features"][nodes]] > arrays["split_values"][nodes]
        nodes, previous = arrays["children"][nodes, above.view(np.uint8)], nodes
        if (nodes == previous).all():
            break
    return np.asarray(arrays["leaf_scores"][nodes].sum(axis=1))


def _kernel(arrays: Arrays, features: Array) -> Array:
    likeness = np.exp(-arrays["gamma"] * squared_distances(features, arrays["examples"]))
    return np.asarray(likeness @ arrays["weights"] + arrays["bias"])


def _neighbours(arrays: Arrays, features: Array) -> Array:
    distances = squared_distances(features, arrays["examples"])
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :NEIGHBOUR_COUNT]
    # The nearer neighbour settles a tie.
    return np.asarray((arrays["votes"][nearest] * (1 - 0.01 * np.arange(nearest.shape[1]))[:, None]).sum(axis=1))


def _layers(arrays: Arrays, features: Array) -> Array:
    if "hidden_weights" in arrays:
        features = np.maximum(features @ arrays["hidden_weights"] + arrays["hidden_bias"], 0)
    return np.asarray(features @ arrays["weights"] + arrays["bias"])


def _gaussians(arrays: Arrays, features: Array) -> Array:
    precision, means = 1 / arrays["variances"], arrays["means"]
    constant = arrays["log_priors"] + (np.log(precision) - means**2 * precision).sum(axis=1) / 2
    return np.asarray(constant + features @ (means * precision).T - features**2 @ precision.T / 2)


SCORERS: dict[str, Callable[[Arrays, Array], Array]] = {
    "trees": _trees,
    "kernel": _kernel,
    "neighbours": _neighbours,
    "layers": _layers,
    "gaussians": _gaussians,
}


def feature_row(arrays: Arrays, features: Array) -> Array:
    """A method's features for one slice as one row: descriptors are counted as words."""
    if "vocabularies" not in arrays:
        return features
    return word_histograms(features / np.float32(127), arrays["vocabularies"])


def compressed(table: Array) -> Array:
    """A signed square root: histograms and texture energies have long tails."""
    return np.asarray(np.sign(table) * np.sqrt(np.abs(table)), np.float32)


def standardised(arrays: Arrays, table: Array) -> Array:
    return np.asarray(((compressed(table[:, arrays["columns"]]) - arrays["centre"]) / arrays["spread"]).clip(-5, 5))


def class_scores(scorer: str, arrays: Arrays, table: Array) -> Array:
    return SCORERS[scorer](arrays, standardised(arrays, table))
