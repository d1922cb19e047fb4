"""The public sets, and the figures by which a classifier is judged on them."""

import csv
from functools import cache
from typing import NamedTuple

import numpy as np

from tests.support import public_data, table_set, text_set


class Figures(NamedTuple):
    accuracy: float
    log_loss: float
    ece: float


@cache
def baselines(kind):
    """{set: its row of the peers' scores}."""
    with open(public_data("baselines.csv"), newline="") as file:
        return {row["set"]: row for row in csv.DictReader(file) if row["kind"] == kind}


@cache
def data(name, part):
    """(X, y), where X is an array of texts or a pandas frame, so that both can be indexed by rows."""
    if name in baselines("text"):
        X, y = text_set(name, part)
        return np.array(X, object), np.array(y)
    X, y = table_set(name, part)
    return X.to_pandas(), np.array(y)


def some(X, rows):
    return X[rows] if isinstance(X, np.ndarray) else X.iloc[rows]


def figures(classifier, X, y):
    """Accuracy in percent, log loss, and the expected calibration error of the top class over 15 bins."""
    probabilities = classifier.predict_proba(X)
    truth = y[:, None] == classifier.classes_
    right = truth[np.arange(len(y)), probabilities.argmax(axis=1)]
    confidence = probabilities.max(axis=1)
    bins = np.minimum((confidence * 15).astype(int), 14)
    log_loss = -np.log((probabilities * truth).sum(axis=1).clip(1e-15)).mean()
    return Figures(100 * right.mean(), log_loss, np.abs(np.bincount(bins, right - confidence)).sum() / len(y))


def judged(classifier, name):
    return figures(classifier, *data(name, "test"))


def mean(results):
    return Figures(*np.mean(list(results), axis=0))
