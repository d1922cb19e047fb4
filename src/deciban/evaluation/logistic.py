"""The rival in `compare`: scikit-learn's logistic regression, prepared as a careful user would.

Vocabulary, IDF, scaling and the strength of the penalty all come from the training rows alone.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression

from deciban.evaluation.dataset import to_strings, to_timestamps
from deciban.evaluation.folds import Fold
from deciban.evaluation.metrics import log_losses, probability_of
from deciban.evaluation.ranking import Floats, Ints
from deciban.schema.parser import parse_column
from deciban.schema.spec import ColumnSpec, Seen

#: Text features times classes are held to this, commonest features first: the solver's arrays are dense.
MOST_COEFFICIENTS = 6_000_000
#: A column of texts shorter than this on average gets character n-grams too, as in the default mode.
SHORT_TEXT = 400
#: One penalty may not suit both TF-IDF and other columns, so beside those, text is tried at two scales.
TEXT_SCALES = (1, 6)
_POWERS_OF_C = (-3, 3)


class Logistic:
    """Fits on any rows of `table`. Texts are tokenised once for all folds."""

    def __init__(self, table: pa.Table, truth: Ints, classes: int) -> None:
        self._table, self._truth, self._classes = table, truth, classes
        self._counts: dict[tuple[str, str], Any] = {}

    def proba(self, fold: Fold, kinds: Mapping[str, str], inner: Fold) -> tuple[Floats, float]:
        """The test rows' probabilities, and the C that did best on `inner`, a split of the training rows."""
        cells, texts = self._features(fold.train, kinds)
        regression = LogisticRegression(solver="newton-cg", tol=3e-5, max_iter=50, warm_start=True)
        tried = []
        for scale in TEXT_SCALES if cells and texts else (1,):
            blocks = [*cells, *(scale * block for block in texts), sparse.csr_matrix((len(self._truth), 1))]
            features = sparse.hstack(blocks, format="csr", dtype=np.float32)
            tried.append((*self._choose_power(regression, features, inner, 0 if cells else 1), features))
        _, power, features = min(tried, key=lambda attempt: attempt[0])
        if len(getattr(regression, "classes_", ())) != len(np.unique(self._truth[fold.train])):
            regression.warm_start = False
        return self._fit_and_predict(regression, power, features, fold), 10.0**power

    def _choose_power(self, regression: Any, features: Any, inner: Fold, start: int) -> tuple[float, int]:
        """Walk from C = 10^start, a factor of ten at a time, while the log loss falls. Gives both."""

        def loss(power: int) -> float:
            probabilities = self._fit_and_predict(regression, power, features, inner)
            return float(log_losses(probability_of(probabilities, self._truth[inner.test])).sum())

        best, least = start, loss(start)
        for step in (1, -1):
            while _POWERS_OF_C[0] <= best + step <= _POWERS_OF_C[1] and (tried := loss(best + step)) < least:
                best, least = best + step, tried
            if best != start:
                break
        return least, best

    def _fit_and_predict(self, regression: Any, power: int, features: Any, fold: Fold) -> Floats:
        truth = self._truth[fold.train]
        present = np.unique(truth)
        probabilities = np.zeros((len(fold.test), self._classes))
        if len(present) < 2 or not len(fold.test):
            probabilities[:, present] = 1.0
            return probabilities
        with warnings.catch_warnings():
            # The solver stops close enough; and many classes with few rows each are no mistake here.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "(?i).*(line search|unique classes)")
            # From scikit-learn 1.10, the penalty is given as alpha = 1 / C.
            penalty = {"alpha": 10.0**-power} if hasattr(regression, "alpha") else {"C": 10.0**power}
            regression.set_params(**penalty).fit(features[fold.train], truth)
        probabilities[:, present] = regression.predict_proba(features[fold.test])
        return probabilities

    def _features(self, train: Ints, kinds: Mapping[str, str]) -> tuple[list[Any], list[Any]]:
        """Every row's features, as defined by the `train` rows: those of other cells, and those of texts."""
        blocks = []
        views = []
        for name, kind in kinds.items():
            column = self._table[name]
            if kind == "text":
                short = (pc.mean(pc.utf8_length(to_strings(column).take(train))).as_py() or 0) < SHORT_TEXT
                views += [(name, "word"), (name, "char")] if short else [(name, "word")]
            elif kind == "category":
                blocks.append(_one_hot(column))
            elif kind == "number":
                blocks.append(_standardise(column, train))
            elif kind == "vector":
                blocks.append(_scale_vectors(column, name, train))
            elif kind == "date":
                moments = column if pa.types.is_timestamp(column.type) else to_timestamps(column)
                blocks += [_one_hot(part(moments)) for part in (pc.day_of_week, pc.hour, pc.month, pc.day)]
        room = MOST_COEFFICIENTS // self._classes // max(len(views), 1)
        return blocks, [self._tf_idf(view, train, room) for view in views]

    def _tf_idf(self, view: tuple[str, str], train: Ints, room: int) -> Any:
        if view not in self._counts:
            self._counts[view] = _count_ngrams(to_strings(self._table[view[0]]).to_pylist(), view[1])
        counts = self._counts[view]
        rows = np.bincount(counts[train].indices, minlength=counts.shape[1])
        kept = np.argsort(-rows, kind="stable")[: min(room, np.count_nonzero(rows))]
        if not len(kept):
            return counts[:, :0]
        counts = counts[:, np.sort(kept)]
        return TfidfTransformer(sublinear_tf=True).fit(counts[train]).transform(counts)


def _scale_vectors(column: Any, name: str, train: Ints) -> Any:
    """About the training rows' mean, and as long as a row of TF-IDF on average."""
    cells: Any = parse_column(column, ColumnSpec(name, "vector"), Seen())[0]
    values = cells.to_array()
    values -= values[train].mean(axis=0)
    return sparse.csr_matrix(values / (np.linalg.norm(values[train], axis=1).mean() or 1))


def _count_ngrams(texts: list[str], analyzer: str) -> Any:
    """Words, punctuation marks and their pairs; or character 2- to 4-grams."""
    if not any(len(text.strip()) > (analyzer == "char") for text in texts):
        return sparse.csr_matrix((len(texts), 0))
    if analyzer == "char":
        return CountVectorizer(analyzer="char", ngram_range=(2, 4)).fit_transform(texts)
    return CountVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2)).fit_transform(texts)


def _one_hot(column: Any) -> Any:
    """A value that the training rows lack keeps the coefficient 0, so encoding all rows at once leaks nothing."""
    codes = pc.dictionary_encode(to_strings(column).combine_chunks()).indices.to_numpy()
    return sparse.csr_matrix((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def _standardise(column: Any, train: Ints) -> Any:
    """The number in standard deviations from the mean, beside a mark for those that are missing."""
    values = column.cast(pa.float64(), safe=False).to_numpy()
    missing = np.isnan(values)
    known = values[train][~missing[train]]
    scaled = (values - known.mean()) / known.std() if len(known) and known.std() else np.zeros(len(values))
    return sparse.csr_matrix(np.c_[np.where(missing, 0.0, scaled), missing])
