"""Dense SURF and KAZE descriptors, counted as visual words. It outlines nothing."""

import numpy as np

from ..arrays import Array
from ..features.descriptors import kaze_descriptors, nearest_words, strongest, surf_descriptors
from ..slices import REFERENCE_SIDE_PX, Slice, stage
from .declaration import Method, Parameter, Settings, Stage

_KINDS = ("surf", "kaze")


@stage
def _descriptors(slice_: Slice, step: str, position: float) -> list[Array]:
    """Each with its place in the head appended, and in 8 bits, so that a data set's descriptors fit in memory."""
    offsets = np.linspace(-position, position, REFERENCE_SIDE_PX // int(step), dtype=np.float32)
    places = np.tile(np.stack(np.meshgrid(offsets, offsets), axis=-1).reshape(-1, 2), (4, 1))
    described = (describe(slice_.head, int(step)) for describe in (surf_descriptors, kaze_descriptors))
    return [np.rint(np.hstack([descriptors, places]) * 127) for descriptors in described]


def _features(slice_: Slice, settings: Settings) -> Array:
    """(2, descriptors, 66), which the model's vocabularies turn into counts."""
    kept = [
        descriptors[strongest(descriptors, settings["strongest"])]
        for descriptors in _descriptors(slice_, settings["step"], settings["position"])
    ]
    return np.stack(kept).astype(np.int8)


def _stages(slice_: Slice, settings: Settings) -> list[Stage]:
    step, stages = int(settings["step"]), []
    points = REFERENCE_SIDE_PX // step
    described = _descriptors(slice_, settings["step"], settings["position"])
    finest = [descriptors[: points * points] for descriptors in described]

    def tiles(values: Array) -> Array:
        return slice_.unframed(values.reshape(points, points).repeat(step, 0).repeat(step, 1))

    for kind, descriptors, words in zip(_KINDS, finest, settings["vocabularies"], strict=True):
        # Words are shaded by rank of their net vertical slope, so that like words look alike.
        shades = np.argsort(np.argsort(words[:, 1:64:4].sum(axis=1))) * 255 // len(words)
        stages.append(Stage(f"{kind.upper()} words", tiles(shades.astype(np.uint8)[nearest_words(descriptors, words)])))
    kept = np.isin(np.arange(points * points), strongest(described[0], settings["strongest"]))
    return [*stages, Stage("Descriptors kept; no outline", mask=tiles(kept))]


METHOD = Method(
    "surf-kaze",
    "A bag of SURF and KAZE words; it gives no outline",
    (
        Parameter("step", "Step", "8", "Pixels between descriptors, on a 256² slice.", choices=("8", "16", "32")),
        Parameter("strongest", "Strongest", 0.8, "The share of descriptors kept, by variance.", 0.1, 1, 0.05),
        Parameter(
            "position",
            "Position",
            0.5,
            "How much a word depends on its place in the head. The paper's method is 0.",
            0,
            1,
            0.05,
        ),
        Parameter("words", "Words", 400, "The size of each of the two vocabularies.", 8, 2000, live=False),
    ),
    ("svm", "tree", "naive-bayes", "knn", "bagging", "mlp"),
    _stages,
    features=_features,
    feature_names=lambda settings: [f"{kind}_word{word}" for kind in _KINDS for word in range(settings["words"])],
)
