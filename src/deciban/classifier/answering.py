"""The methods of a classifier that ask its model, and change nothing."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deciban.classifier.estimator import Estimator, list_classes, to_label_array
from deciban.data.arrays import Floats
from deciban.data.labels import Label
from deciban.drift import MIN_SHIFT, Drift, make_monitor
from deciban.model import Model
from deciban.scoring.decisions import Costs, Decision, Threshold
from deciban.scoring.explanation import Explanation, Part
from deciban.scoring.pairs import HeatMap
from deciban.scoring.predicting import undefined_error


def _widened(model: Model, by_class: Floats, filler: float) -> Floats:
    if not model.coming_classes:
        return by_class
    places = {label: place for place, label in enumerate(list_classes(model))}
    wide = np.full((len(by_class), len(places)), filler)
    wide[:, [places[label] for label in model.classes]] = by_class
    return wide


class Answering(Estimator):
    """The part of `Classifier` that predicts, explains and inspects."""

    def predict(self, X: Any) -> NDArray[Any]:
        """The best class for each row of `X`. Of classes that tie, the first in sorted order.

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.predict(["cheap pills", "lunch"]).tolist()
        ['spam', 'ham']
        """
        with self._reading() as model:
            decisions = model.choose(X)
        if (undefined := decisions.best < 0).any():
            raise undefined_error(int(undefined.argmax()))
        return to_label_array(decisions.classes)[decisions.best]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, for each row of `X`.

        Returns
        -------
        ndarray of shape (rows, classes)

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.predict_proba(["cheap"]).round(3).tolist()
        [[0.333, 0.667]]
        """
        with self._reading() as model:
            return _widened(model, model.proba(X), 0.0)

    def predict_log_proba(self, X: Any) -> Floats:
        """The natural logs of `predict_proba(X)`, which keep their precision for tiny probabilities.

        Returns
        -------
        ndarray of shape (rows, classes)

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.predict_log_proba(["cheap"]).round(3).tolist()
        [[-1.099, -0.405]]
        """
        with self._reading() as model:
            return _widened(model, model.log_proba(X), -np.inf)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """The scores of `X` before they are normalised: in plain mode, log P(class) + log P(row | class).

        Returns
        -------
        ndarray of shape (rows, classes)

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.predict_joint_log_proba(["cheap"]).round(3).tolist()  # 1/2 x 1/3 and 1/2 x 2/3
        [[-1.792, -1.099]]
        """
        with self._reading() as model:
            return _widened(model, model.joint_log_proba(X), -np.inf)

    def decide(
        self,
        X: Any,
        threshold: Threshold = None,
        costs: Costs = None,
        top: int | None = None,
        min_familiarity: float | None = None,
    ) -> list[Decision]:
        """A label, probabilities and a status for each row of `X`.

        Parameters
        ----------
        X : rows
        threshold : float or dict, default=None
            An answer that is less likely than this, or than {class: probability}, is "unsure". None is `thresholds_`.
        costs : dict, default=None
            {true class: {predicted class: cost}}. The answer is then the class with the least expected cost. A
            mistake that is left out costs 1.
        top : int, default=None
            Each decision then lists so many of the likeliest classes.
        min_familiarity : float, default=None
            A row whose familiarity is lower is "unfamiliar". None is 0.02, and 0 turns that off.

        Returns
        -------
        list of Decision

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> [(each.label, each.status) for each in toy.decide(["cheap", "xyzzy"], threshold=0.9)]
        [('spam', 'unsure'), ('ham', 'no_evidence')]
        """
        with self._reading() as model:
            return model.decide(X, threshold, costs, top, min_familiarity)[:]

    def explain(self, row: Any, against: Label | None = None) -> Explanation:
        """Why one row gets its answer.

        Parameters
        ----------
        row : str, list of tokens, dict or 1-D array
            The row.
        against : str, number or bool, default=None
            The class to compare the answer with. None is the runner-up.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> [(part.text, round(part.factor, 1)) for part in toy.explain("cheap").parts]
        [('cheap', 2.0)]
        """
        with self._reading() as model:
            return model.explain(row, against)

    def suggest(self, X: Any, n: int = 20) -> NDArray[np.int64]:
        """The rows of `X` that are most worth labelling next. The classifier need not be fitted.

        Parameters
        ----------
        X : rows
            Rows without labels. Those that have been learnt, and near copies, are passed over.
        n : int, default=20
            How many to give, if there are so many.

        Returns
        -------
        ndarray of shape (n,)
            Positions in `X`, in the order in which to label them.

        Examples
        --------
        >>> toy = Classifier().fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.suggest(["cheap", "an invoice", "lunch"]).tolist()
        [1]
        """
        if not self.__sklearn_is_fitted__():
            return Model(self._settings(), self._threads()).suggest(X, n)
        with self._reading() as model:
            return model.suggest(X, n)

    def reasons(self, X: Any, k: int = 3) -> list[list[Part]]:
        """The `k` strongest parts of the explanation of each row of `X`. It is far quicker than `explain` on each.

        Returns
        -------
        list of list of Part
            Strongest first, each with its `column`, `text` and `log_odds` for the answer against the runner-up. One
            that speaks against the answer has negative log odds. A repeated word is one part.

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap pills", "cheap", "lunch"], ["spam", "spam", "ham"])
        >>> [(part.text, round(part.factor, 1)) for part in toy.reasons(["pills, cheap cheap"], k=2)[0]]
        [('cheap', 4.0), ('pills', 1.3)]
        """
        with self._reading() as model:
            return model.reasons(X, k)

    def drift(self, X: Any, ignore: Iterable[str] = (), min_shift: float = MIN_SHIFT) -> Drift:
        """How unlabelled rows differ from the training rows.

        Parameters
        ----------
        X : rows, or a stream of them as for `fit`
        ignore : list of str, default=()
            Columns that are bound to change.
        min_shift : float, default=0.2
            The least change that is a shift, as Cohen's h. 0.2 is from 50% of the rows to 60%, or from none to 1%.

        Returns
        -------
        Drift

        Examples
        --------
        >>> toy = Classifier().fit({"pays": ["card", "cash"] * 30}, ["ok", "ok", "late"] * 20)
        >>> found = toy.drift({"pays": ["CC", "cash"] * 30})
        >>> found.columns["pays"].shifted, found.columns["pays"].new
        (True, {'CC': 0.5})
        """
        return make_monitor(self._whole(), ignore, min_shift).compare(X)

    def inspect(self, top: int = 10, search: str | None = None, everything: bool = False) -> dict[str, Any]:
        """What the model has learnt, as `deciban inspect --json` prints it.

        Parameters
        ----------
        top : int, default=10
            How many pairs of columns to list, and how many features for each class or for a search.
        search : str, default=None
            List the features that begin with this, in place of the most telling.
        everything : bool, default=False
            List features for every class, and not only the 20 commonest.

        Returns
        -------
        dict
            With "rows", "classes", "columns", "kinds" and "features"; then "weights", "pairs" and "telling",
            or "found".

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.inspect(search="che")["found"]
        [{'column': 'text', 'feature': 'cheap', 'counts': {'spam': 1.0}}]
        """
        return self._inspect(top, search, everything)

    def heat_map(self, first: str, second: str, limit: int = 12) -> HeatMap:
        """What the model has counted of two columns together. `inspect` lists the pairs that matter.

        Parameters
        ----------
        first, second : str
            The columns.
        limit : int, default=12
            The most values, or ranges of numbers, to give for each.

        Returns
        -------
        HeatMap
            With the `columns`, the names of their `values`, and the `classes`. Its `counts` of training rows, and the
            `log_odds` beyond what each column says, are arrays of shape (first values, second values, classes).

        Examples
        --------
        >>> rows = [{"door": door, "alarm": alarm} for door in (0, 1) for alarm in (0, 1)] * 10
        >>> toy = Classifier().fit(rows, ["calm", "odd", "odd", "calm"] * 10)
        >>> toy.inspect()["pairs"][0]["columns"]
        ['door', 'alarm']
        >>> toy.heat_map("door", "alarm").counts[:, :, 1].tolist()
        [[0.0, 10.0], [10.0, 0.0]]
        """
        with self._reading() as model:
            return model.heat_map(first, second, limit)
