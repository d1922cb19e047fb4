"""The Naive Bayes models that `compare` scores. Each is trained on a fold's training rows alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from deciban.evaluation.dataset import Dataset
from deciban.evaluation.folds import Fold
from deciban.evaluation.metrics import log_losses, probability_of
from deciban.evaluation.ranking import Floats, Ints
from deciban.evaluation.rows import LabelIndex, split_batches
from deciban.model import Model, fit
from deciban.schema.settings import Settings

TEXT_VARIANTS = ("multinomial", "binarized", "bernoulli", "complement")
#: Tried in this order, so that a tie goes to the more usual value.
ALPHAS = (1.0, 0.3, 3.0, 0.1, 10.0, 0.03, 0.01, 0.001)
#: Alpha is tried on inner folds until this many rows have been scored, or this many cells.
TUNING_ROWS, TUNING_CELLS = 1500, 300_000


class FoldResult(NamedTuple):
    """For each held-out row, whether it was classed rightly, and its log loss."""

    right: Any
    losses: Floats
    setting: float | None = None


FoldScorer = Callable[[Fold], FoldResult]


def score_probabilities(probabilities: Floats, truth: Ints) -> FoldResult:
    return FoldResult(probabilities.argmax(axis=1) == truth, log_losses(probability_of(probabilities, truth)))


class Variants:
    """The model that `train` would make with `settings`, and the textbook models that suit the columns."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self._dataset, self._settings = dataset, settings
        self._cheapest = replace(settings, plain=True, ngrams=1, encoder=None)
        #: The kind of each column, as all the rows show it.
        self.kinds = fit(*dataset.rows(np.arange(len(dataset.truth))), self._cheapest).kinds()
        self._kinds_by_rows: dict[bytes, dict[str, str]] = {}

    def train(self, rows: Ints, settings: Settings) -> Model:
        model = Model(settings)
        model.learn(*self._dataset.rows(rows))
        return model

    def kinds_of(self, rows: Ints) -> dict[str, str]:
        """The kind of each column, as these rows show it by themselves."""
        if (key := rows.tobytes()) not in self._kinds_by_rows:
            self._kinds_by_rows[key] = self.train(rows, self._cheapest).kinds()
        return self._kinds_by_rows[key]

    def score_default(self, fold: Fold) -> FoldResult:
        return _score_model(self.train(fold.train, self._settings), *self._dataset.rows(fold.test))

    def train_textbook(self, rows: Ints, likelihoods: Mapping[str, str]) -> Model:
        """`likelihoods` names one for each kind of column."""
        kinds = self.kinds_of(rows)
        named = {name: likelihoods[kind] for name, kind in kinds.items() if kind in likelihoods}
        ignore = (*self._settings.ignore, *(name for name in kinds if kinds[name] == "identifier"))
        return self.train(
            rows,
            replace(self._settings, plain=True, fixed=None, encoder=None, likelihood=named, ignore=ignore),
        )

    def _score_textbook(self, likelihoods: Mapping[str, str], fold: Fold) -> FoldResult:
        model, alpha = self.train_textbook(fold.train, likelihoods), self._settings.alpha
        if alpha is None and set(model.summary()["columns"].values()) - {"gaussian"}:
            alpha = self._choose_alpha(model, fold.train)
        return _score_model(model.adjusted(alpha=alpha), *self._dataset.rows(fold.test))._replace(
            setting=alpha
        )

    def _choose_alpha(self, model: Model, train: Ints) -> float:
        """The most accurate on inner folds of the training rows. The model forgets each fold in turn."""
        dataset, right, scored = self._dataset, np.zeros(len(ALPHAS)), 0
        enough = min(TUNING_ROWS, TUNING_CELLS / dataset.table.num_columns)
        for inner in dataset.inner_folds(train):
            if scored < enough and len(np.unique(dataset.truth[inner.train])) > 1:
                smaller = model.copy()
                smaller.forget(*dataset.rows(np.setdiff1d(train, inner.train)))
                rows = dataset.rows(np.random.default_rng(0).permutation(inner.test)[: 2 * TUNING_ROWS])
                right += [_score_model(smaller.adjusted(alpha=alpha), *rows).right.sum() for alpha in ALPHAS]
                scored += len(inner.test)
        return ALPHAS[int(right.argmax())]

    def list_textbook(self) -> Iterator[tuple[str, FoldScorer]]:
        """Each likelihood that suits the columns, beside the usual one for the other kinds."""
        for_text = TEXT_VARIANTS if "text" in self.kinds.values() else ()
        for_numbers = ("gaussian", "histogram") if "number" in self.kinds.values() else ()
        choices = [(text, "gaussian") for text in for_text] + [("multinomial", n) for n in for_numbers]
        if for_numbers and all(map(_could_be_counts, filter(_is_numeric, self._dataset.table.columns))):
            choices.append(("multinomial", "poisson"))
        for text, number in dict.fromkeys(choices or [("multinomial", "gaussian")]):
            name = " + ".join([text] * bool(for_text) + [number] * bool(for_numbers)) or "categorical"
            yield (
                name,
                partial(self._score_textbook, {"text": text, "number": number, "category": "categorical"}),
            )


def _is_numeric(column: Any) -> bool:
    return pa.types.is_floating(column.type) or pa.types.is_integer(column.type)


def _could_be_counts(column: Any) -> bool:
    values = column.cast(pa.float64(), safe=False).to_numpy()
    return not ((values < 0) | (values % 1 > 0)).any()


def _score_model(model: Model, table: pa.Table, labels: list[Any]) -> FoldResult:
    """A row of a class that the model lacks, or whose decision is undefined, is missed."""
    classes = model.classes
    truth = LabelIndex(classes).of(labels, len(labels))
    right, losses = np.empty(len(truth), dtype=bool), np.empty(len(truth))
    for batch, rows in split_batches(table, np.ones(len(truth), dtype=bool), len(classes)):
        decisions = model.decide(batch)
        right[rows] = decisions.best == truth[rows]
        losses[rows] = log_losses(np.nan_to_num(probability_of(decisions.probabilities, truth[rows])))
    return FoldResult(right, losses)
