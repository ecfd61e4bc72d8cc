"""Fitting each classifier, and copying what it learnt into the arrays of `classify.scorers`.

Each takes standardised features (n, d), class numbers (n,) from 0 with none missing, and returns (scorer, arrays).
"""

import json
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from ..arrays import Array
from ..classify.scorers import squared_distances

Fitted = tuple[str, dict[str, Array]]
# One tree: split features, split values, left and right children (−1 at a leaf), and scores (nodes, classes).
_Tree = tuple[Array, Array, Array, Array, Array]


def _halved(features: Array) -> Array:
    """Stored examples are most of a model file, and 16 bits lose nothing that matters."""
    return features.astype(np.float16).astype(np.float32)


def svm(features: Array, classes: Array) -> Fitted:
    """An RBF kernel, one class against the rest."""
    examples, gamma = _halved(features), np.float32(1 / features.shape[1])
    kernel = np.exp(-gamma * squared_distances(examples, examples)).astype(np.float64)
    weights, bias = np.zeros((len(examples), classes.max() + 1), np.float32), []
    for number in range(classes.max() + 1):
        machine = SVC(C=5, kernel="precomputed").fit(kernel, classes == number)
        weights[machine.support_, number] = machine.dual_coef_[0]
        bias.append(machine.intercept_[0])
    used = weights.any(axis=1)
    return "kernel", {
        "examples": examples[used],
        "weights": weights[used],
        "bias": np.array(bias),
        "gamma": np.array(gamma),
    }


def knn(features: Array, classes: Array) -> Fitted:
    return "neighbours", {"examples": _halved(features), "votes": np.eye(classes.max() + 1, dtype=np.float32)[classes]}


def _joined(trees: Iterable[_Tree]) -> Fitted:
    parts, roots = [], [0]
    for features, values, left, right, scores in trees:
        leaf, own = left < 0, np.arange(len(left))
        children = np.where(leaf[:, None], own[:, None], np.column_stack([left, right])) + roots[-1]
        single = values.astype(np.float32)
        single = np.where(single > values, np.nextafter(single, np.float32(-np.inf)), single)
        parts.append((np.where(leaf, 0, features), single, children, scores * leaf[:, None]))
        roots.append(roots[-1] + len(left))
    types = {"split_features": np.int32, "split_values": np.float32, "children": np.int32, "leaf_scores": np.float32}
    columns = zip(types.items(), zip(*parts, strict=True), strict=True)
    return "trees", {name: np.concatenate(part).astype(kind) for (name, kind), part in columns} | {
        "roots": np.array(roots[:-1])
    }


def _trees(make: Callable[..., Any], **options: Any) -> Callable[[Array, Array], Fitted]:
    def fit(features: Array, classes: Array) -> Fitted:
        fitted = make(random_state=0, **options).fit(features, classes)
        trees = [tree.tree_ for tree in getattr(fitted, "estimators_", [fitted])]
        return _joined(
            (t.feature, t.threshold, t.children_left, t.children_right, t.value[:, 0] / len(trees)) for t in trees
        )

    return fit


def _boosted_trees(booster: Any, class_of: Callable[[int], int], class_count: int) -> Iterable[_Tree]:
    for number, tree in enumerate(
        json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    ):
        values = np.array(tree["split_conditions"], np.float32)  # at a leaf, its score
        scores = values[:, None] * np.eye(class_count)[class_of(number)]
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        # XGBoost goes right at the split value itself.
        yield np.array(tree["split_indices"]), np.nextafter(values, np.float32(-np.inf)), left, right, scores


def gentleboost(features: Array, classes: Array, rounds: int = 100, bins: int = 32) -> Fitted:
    """Friedman, Hastie and Tibshirani (2000), one class against the rest, with trees of 10 splits.

    A Newton step on the loss exp(−y·F) is GentleBoost's weighted least-squares tree, so XGBoost grows them.
    """
    import xgboost

    data, count = xgboost.QuantileDMatrix(features, max_bin=bins), classes.max() + 1
    options = {"eta": 1, "lambda": 0, "min_child_weight": 1e-3, "base_score": 0, "max_bin": bins, "nthread": 1}
    options |= {"grow_policy": "lossguide", "max_leaves": 11, "max_depth": 0}  # type: ignore[dict-item]
    trees: list[_Tree] = []
    for number in range(count):
        signs = np.where(classes == number, 1.0, -1.0)

        def objective(scores: Array, _: object, signs: Array = signs) -> tuple[Array, Array]:
            weights = np.exp(-signs * scores - (-signs * scores).max())
            weights /= weights.mean()
            return -signs * weights, weights

        booster = xgboost.train(options, data, rounds, obj=objective)
        trees += _boosted_trees(booster, lambda _, number=number: number, count)  # type: ignore[misc]
    return _joined(trees)


def xgboost_trees(features: Array, classes: Array) -> Fitted:
    import xgboost

    count = int(classes.max()) + 1
    options = {"objective": "multi:softprob", "num_class": count, "eta": 0.15, "max_depth": 4, "max_bin": 32}
    options |= {"colsample_bytree": 0.3, "subsample": 0.7, "base_score": 0, "nthread": 1}
    booster = xgboost.train(options, xgboost.QuantileDMatrix(features, classes, max_bin=32), 200)
    return _joined(_boosted_trees(booster, lambda number: number % count, count))


def _output_layer(weights: Array, bias: Array) -> dict[str, Array]:
    if weights.shape[1] == 1:  # with two classes, scikit-learn scores only the second
        weights, bias = np.hstack([np.zeros_like(weights), weights]), np.hstack([np.zeros_like(bias), bias])
    return {"weights": weights.astype(np.float32), "bias": bias.astype(np.float32)}


def _fit_quietly(estimator: Any, features: Array, classes: Array) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the limits on passes are meant
        return estimator.fit(features, classes)


def max_entropy(features: Array, classes: Array) -> Fitted:
    fitted = _fit_quietly(LogisticRegression(alpha=max(1, features.shape[1] / 10), max_iter=200), features, classes)
    return "layers", _output_layer(fitted.coef_.T, fitted.intercept_)


def mlp(features: Array, classes: Array) -> Fitted:
    passes = max(20, min(400, 600_000 // len(features) // (1 + features.shape[1] // 200)))
    fitted = _fit_quietly(MLPClassifier((64,), alpha=0.3, max_iter=passes, random_state=0), features, classes)
    hidden = {"hidden_weights": fitted.coefs_[0], "hidden_bias": fitted.intercepts_[0]}
    return "layers", hidden | _output_layer(fitted.coefs_[1], fitted.intercepts_[1])


def naive_bayes(features: Array, classes: Array) -> Fitted:
    fitted = GaussianNB(var_smoothing=1e-2).fit(features, classes)
    return "gaussians", {
        "means": fitted.theta_,
        "variances": fitted.var_ + 1e-9,
        "log_priors": np.log(fitted.class_prior_),
    }


CLASSIFIERS: dict[str, Callable[[Array, Array], Fitted]] = {
    "svm": svm,
    "knn": knn,
    "forest": _trees(RandomForestClassifier, n_estimators=100),
    "gentleboost": gentleboost,
    "mlp": mlp,
    "tree": _trees(DecisionTreeClassifier, max_leaf_nodes=101),
    "pruned-tree": _trees(DecisionTreeClassifier, criterion="entropy", min_samples_leaf=2, ccp_alpha=0.005),
    "random-tree": _trees(DecisionTreeClassifier, criterion="entropy", max_features="log2"),
    "bagging": _trees(RandomForestClassifier, n_estimators=10, max_features=None, min_samples_leaf=2),
    "max-entropy": max_entropy,
    "xgboost": xgboost_trees,
    "naive-bayes": naive_bayes,
}
