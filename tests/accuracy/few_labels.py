"""Experiments with few labels, which the tests run small and the benchmarks in full."""

from typing import NamedTuple

import numpy as np

from deciban import Classifier
from tests.accuracy.measures import data, figures

SUGGEST_SETS = ("ag_news_7600", "banking77", "trec", "sms_spam", "waimai_zh")
UNLABELLED_SETS = ("ag_news_7600", "subj", "trec", "sms_spam", "waimai_zh", "mr", "banking77")


class Outcome(NamedTuple):
    """The test accuracy of the usual way and of ours, and of ours the ECE and the accuracy that it announced."""

    usual: float
    ours: float
    ece: float
    announced: float

    @property
    def gain(self):
        return self.ours - self.usual


def _compare(usual, ours, asked):
    found, announced = figures(ours, *asked), ours.expected_accuracy_
    return Outcome(
        figures(usual, *asked).accuracy,
        found.accuracy,
        found.ece,
        np.nan if announced is None else 100 * announced,
    )


def average(outcomes):
    return Outcome(*np.nanmean(list(outcomes), axis=0))


def shuffle(name, seed, part="train"):
    X, y = data(name, part)
    order = np.random.default_rng(seed).permutation(len(y))
    return X[order], y[order]


def try_suggesting(name, seed, budgets, step=20, pile=4000):
    """From an empty model, which learns `step` rows at a time: an outcome at each number of labels."""
    X, y = (part[:pile] for part in shuffle(name, seed))
    ours, usual, texts = Classifier(), Classifier(), list(X)
    for done in range(0, max(budgets), step):
        rows = ours.suggest(texts, step)
        ours.partial_fit(X[rows], y[rows])
        usual.partial_fit(X[done : done + step], y[done : done + step])
        if done + step in budgets:
            yield _compare(usual, ours, data(name, "test"))


def _make_unequal(X, y):
    """With one row in ten of every class but the first."""
    kept = (y == min(y)) | (np.arange(len(y)) % 10 == 0)
    return X[kept], y[kept]


def try_unlabelled(name, seed, each, pile=5000, unequal=False):
    """With `each` labels for each class. If `unequal`, one class is ten times as common in the pile and the test."""
    (X, y), asked = shuffle(name, seed), data(name, "test")
    taught = np.concatenate([np.flatnonzero(y == label)[:each] for label in np.unique(y)])
    rest = np.delete(X, taught), np.delete(y, taught)
    if unequal:
        rest, asked = _make_unequal(*rest), _make_unequal(*asked)
    ours = Classifier().fit(X[taught], y[taught], unlabelled=rest[0][:pile])
    return _compare(Classifier().fit(X[taught], y[taught]), ours, asked)
