"""`Classifier`: the model as a scikit-learn estimator."""

from __future__ import annotations

import os
from collections.abc import Mapping

from sklearn.base import ClassifierMixin

from deciban import export, store
from deciban.classifier.answering import Answering
from deciban.classifier.learning import Learning, warn_of
from deciban.classifier.tagger import Tagger
from deciban.data.labels import Label
from deciban.errors import InputTypeError
from deciban.model import Model

Path = str | os.PathLike[str]


class Classifier(ClassifierMixin, Learning, Answering):
    """Naive Bayes for text, tables and count matrices, with weights fitted on leave-one-out evidence.

    In every method, the rows `X` are one of:

    - a sequence of strings, or of lists of tokens: one column, named "text";
    - a pandas, Polars or Arrow frame, or a list of dicts. Columns match by name, and a dict may leave some out;
    - a NumPy array, whose columns are named "0", "1" and so on;
    - a SciPy sparse matrix: one column of counts.

    A cell is a number, a date, a boolean, a string, a vector (a list of numbers) or None. A string such as "12" or
    "2024-01-31" is read as the number or date that it spells. Labels are strings, numbers or booleans. Bad input
    raises a `DecibanError`, and then nothing has changed.

    Parameters
    ----------
    plain : bool, default=False
        The textbook model, with no tuning and no calibration.
    likelihood : str or dict, default=None
        A name for every column that it suits, or {column: name}. For text and counts: "multinomial", "binarized",
        "bernoulli", "complement" or "complement_normalised". For numbers: "gaussian", "poisson" or "histogram".
        "categorical" takes each cell as one value from a set.
    ignore : iterable of str, default=()
        Columns to leave out.
    alpha : float, default=None
        The smoothing. None is 1. In the default mode it multiplies the tuned smoothing.
    priors : dict or "uniform", default=None
        {class: probability}. Classes that are left out share the rest in their training proportions.
    ngrams : int, default=None
        The longest run of words, up to 8. None is 1 in plain mode, and otherwise 2.
    n_jobs : int, default=-1
        Threads. -1 is one for each core.
    interactions : bool, default=True
        In the default mode, also weigh the columns of a table in combination.
    half_life : float, default=None
        The days after which a row counts half, counted back from the newest row. None keeps all rows alike.
    time : str, default=None
        The column of each row's date or time, which is then no evidence. None is the moment of learning.
    class_weight : dict or "balanced", default=None
        {class: weight}, where a class that is left out has 1: the answers are as if its rows came so many times as
        often. "balanced" makes all classes equally likely, unless `priors` are given.
    encoder : str or path, default=None
        Also weigh the meaning of texts, by this sentence encoder: a folder, or a name on the model hub such as
        "Xenova/all-MiniLM-L6-v2", which the first `fit` downloads. It needs the `embed` extra.

    Attributes
    ----------
    classes_, columns_, expected_accuracy_, thresholds_, feature_importances_, n_features_in_, feature_names_in_
        Each is described below.
    unlabelled_ : dict or None
        After `fit` with `unlabelled`: "rows_read", "rows_used", "accuracy_without", "accuracy_with" and "helped".
    model_ : deciban.model.Model
        The model underneath.

    Examples
    --------
    >>> rows = [{"age": 23, "housing": "rents"}, {"age": 58, "housing": "owns"}, {"age": 61}]
    >>> classifier = Classifier().fit(rows, ["no", "yes", "yes"])
    >>> classifier.predict([{"age": 60, "housing": "owns"}]).tolist()
    ['yes']
    """

    @staticmethod
    def of(model: Model) -> Classifier:
        """A fitted classifier over a `deciban.model.Model`, with its settings as parameters."""
        classifier = Classifier(n_jobs=model.threads)._set_from(model.settings)
        classifier.model_ = model
        return classifier

    def merged(self, other: Classifier) -> Classifier:
        """A new classifier, as if trained on the rows of both. It has no calibration.

        Parameters
        ----------
        other : Classifier
            One with the same settings, and no id in common.

        Returns
        -------
        Classifier

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.merged(Classifier(plain=True).partial_fit(["invoice"], ["work"])).classes_.tolist()
        ['ham', 'spam', 'work']
        """
        if not isinstance(other, Classifier):
            raise InputTypeError(f"merged takes another Classifier; got a {type(other).__name__}.")
        parts = self._whole(), other._whole()
        warn_of((model := Model.merged(*parts)).review_merge(*parts), 0)
        return Classifier.of(model)

    def adjusted(
        self, alpha: float | None = None, priors: Mapping[Label, float] | str | None = None
    ) -> Classifier:
        """A new classifier on the same counts.

        Parameters
        ----------
        alpha : float, default=None
        priors : dict or "uniform", default=None
            As for `Classifier`, but None leaves a setting as it is.

        Returns
        -------
        Classifier

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.adjusted(alpha=0.5).predict_proba(["cheap"]).round(2).tolist()
        [[0.25, 0.75]]
        """
        return Classifier.of(self._whole().adjusted(alpha, priors))

    def pruned(self, min_count: float = 2, max_features: int | None = None) -> Classifier:
        """A new, smaller classifier.

        Parameters
        ----------
        min_count : float, default=2
            Keep only the features of at least this many rows.
        max_features : int, default=None
            Of those, keep only so many: the most telling.

        Returns
        -------
        Classifier

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.partial_fit(["cheap"], ["spam"]).pruned().inspect()["features"]
        1
        """
        return Classifier.of(self._whole().pruned(min_count, max_features))

    def save(self, path: Path, replace: bool = False) -> None:
        """Write the model file. An unfitted classifier writes an empty one, for `deciban.open` to fill.

        Parameters
        ----------
        path : str or path
            The file. One that is not a model is never replaced.
        replace : bool, default=False
            Replace a model even if that discards rows that were learnt into it.

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.save("toy.model")
        """
        store.save(self._whole() if self.__sklearn_is_fitted__() else Model(self._settings()), path, replace)

    def export(self, path: Path, to: str = "js", dialect: str = "sqlite", table: str = "rows") -> None:
        """Write the model in a form that needs no Python. It reveals what the model file does, so only you can read it.

        Parameters
        ----------
        path : str or path
            The file. A model or a database is never replaced.
        to : {"js", "json", "sql", "scorecard"}, default="js"
            An ES module with `decide(row)`; the data in that module; one SELECT; or a table of points, which is HTML
            if `path` ends in .html and otherwise CSV.
        dialect : {"sqlite", "duckdb", "postgresql"}, default="sqlite"
            The database that is to run the SELECT.
        table : str, default="rows"
            The table or view that it scores.

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.export("toy.mjs")
        """
        export.write(self._whole(), path, to, dialect, table)


def load(path: Path) -> Classifier | Tagger:
    """A copy in memory of the model in a file. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path
        A file that `Classifier.save` or the command line wrote.

    Returns
    -------
    Classifier or Tagger
        Whichever the file holds.

    Examples
    --------
    >>> import deciban
    >>> deciban.Classifier().fit(["cheap", "lunch"], ["spam", "ham"]).save("toy.model")
    >>> deciban.load("toy.model").predict(["cheap"]).tolist()
    ['spam']
    """
    model = store.load(path)
    return Tagger.of(model) if model.settings.tags else Classifier.of(model)
