"""The confusion matrix, ROC and precision-recall curves of an evaluation."""

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from ..export.figures import drawing
from .metrics import Predictions


def evaluation_png(predictions: Predictions) -> bytes:
    truth, classes = predictions.truth, predictions.classes
    known = truth >= 0
    counts = np.zeros((len(classes), len(classes) + 1), int)
    np.add.at(counts, (truth[known], predictions.predicted[known]), 1)
    with drawing((14, 4.5), "png", layout="constrained") as (figure, content):
        confusion, roc, precision_recall = figure.subplots(1, 3)
        confusion.imshow(counts, cmap="Blues", vmax=counts.max() * 1.6)
        confusion.set_xticks(range(len(classes) + 1), [*classes, "not typed"], rotation=30)
        confusion.set_yticks(range(len(classes)), classes)
        confusion.set(xlabel="Answer", ylabel="Truth", title="Confusion")
        for (row, column), count in np.ndenumerate(counts):
            confusion.text(column, row, count, ha="center", va="center")
        names = []
        for number, name in enumerate(classes):
            positive, scores = truth[known] == number, predictions.probabilities[known, number]
            if positive.any() and not positive.all():
                names.append(name)
                roc.plot(*roc_curve(positive, scores)[:2])
                precision_recall.plot(*precision_recall_curve(positive, scores)[1::-1])
        roc.set(xlabel="False positive rate", ylabel="Sensitivity", title="ROC")
        roc.legend(roc.lines, names)
        precision_recall.set(xlabel="Recall", ylabel="Precision", title="Precision and recall")
    return content.getvalue()
