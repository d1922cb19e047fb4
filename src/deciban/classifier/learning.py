"""The methods of a classifier that change its model."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

from sklearn.exceptions import DataConversionWarning

from deciban.classifier.estimator import Estimator, list_classes
from deciban.data.labels import Label, check_one_type, encode
from deciban.data.streams import lots
from deciban.errors import DataWarning, InputError
from deciban.model import Model, Trainer
from deciban.scoring.priors import check_priors


def _checked_labels(y: Any) -> Any:
    if y is None:
        raise InputError("Classifier requires y to be passed, but the target y is None.")
    if getattr(y, "shape", ())[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. It is read as one label a row."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    return y


def warn_of(notes: Iterable[str], unlabelled: int) -> None:
    for note in [f"{unlabelled:,} rows have no label, and were skipped."] * bool(unlabelled) + [*notes]:
        warnings.warn(note, DataWarning, stacklevel=3)


def count_lots(model: Model, trainer: Trainer, X: Any, y: Any, weights: Any, ids: Any, is_fit: bool) -> None:
    """Give a trainer every batch of `X`."""
    for at, lot in enumerate(lots(X, y, weights, ids, trainer.budget.for_chunk)):
        rows = lot.X
        if not at and not model.classes:
            rows = model.schema.align(rows)
            if (fault := model.schema.find_misspelt(rows)) and is_fit:
                raise InputError(fault)
            if fault and rows.form == "frame" and fault.startswith("ignore"):
                trainer.notes.say(fault)  # The column may yet come, so this is no error.
            # Finding a leak takes a sample, which plain mode otherwise does without.
            trainer.samples_all |= is_fit and len(rows.columns) > 1 and rows.matrix is None
            # The model's own columns are in another order if some are set aside, or counted as one.
            is_reordered = model.settings.set_aside or isinstance(model.settings.likelihood, Mapping)
            model.input_order = tuple(rows.columns) if is_reordered else ()
        labels = lot.y if model.settings.tags else _checked_labels(lot.y)
        trainer.add(rows, labels, lot.weights, lot.ids, complete=bool(model.classes))
    model.name_columns(*(name if isinstance(name, str) else None for name in (y, ids)))


class Learning(Estimator):
    """The part of `Classifier` that learns, forgets and calibrates."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        ids: Any = None,
        max_memory: float | None = None,
        distinct_labels: bool = False,
        unlabelled: Any = None,
    ) -> Self:
        """Learn these rows, and nothing else. What deserves a look is pointed out by a `DataWarning`.

        Parameters
        ----------
        X : rows
            It may also be larger than memory: an Arrow dataset or reader, or an iterator of rows, frames or
            (X, y) pairs.
        y : array-like of shape (rows,) or str, default=None
            The labels, or the name of their column. Leave it out if `X` gives pairs. A row with None is skipped.
        sample_weight : array-like of shape (rows,) or str, default=None
            How much each row counts, or the name of such a column.
        ids : array-like of shape (rows,) or str, default=None
            What names each row, or the name of such a column: see `partial_fit`.
        max_memory : float, default=None
            Prune the rarest features to keep the process within this many bytes.
        distinct_labels : bool, default=False
            Accept labels that nearly all differ and look like numbers or codes.
        unlabelled : rows, default=None
            More rows of text, without labels. Their classes are guessed, and counted apart from the taught ones.
            `unlabelled_` then says whether they helped.

        Returns
        -------
        self

        Examples
        --------
        >>> rows = [{"note": "cheap pills", "label": "spam"}, {"note": "lunch today", "label": "ham"}]
        >>> Classifier().fit(rows, "label").classes_.tolist()
        ['ham', 'spam']
        """
        model = Model(self._settings(), self._threads())
        trainer = model.trainer(max_memory)
        count_lots(model, trainer, X, y, sample_weight, ids, is_fit=True)
        learnt = model.train(trainer, distinct_labels)
        # These rows have no labels, but `lots` wants some.
        pile = () if unlabelled is None else (lot.X for lot in lots(unlabelled, y=False))
        guessing = None if unlabelled is None else model.guess(trainer, pile)
        self._start_from(model)
        self.unlabelled_ = guessing and guessing.to_dict()
        if guessing and not guessing.rows_used:
            learnt.notes.append(guessing.describe())
        warn_of(learnt.notes, learnt.unlabelled)
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        ids: Any = None,
        max_memory: float | None = None,
    ) -> Self:
        """Learn more rows, which may bring new words, values, classes and named columns.

        Parameters
        ----------
        X, y, sample_weight, max_memory
            As for `fit`.
        classes : array-like, default=None
            Never needed. These classes have a column in `predict_proba` even before they have a row.
        ids : array-like of shape (rows,) or str, default=None
            A row whose id was learnt before is skipped, or moved if its label has changed.

        Returns
        -------
        self

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.partial_fit(["invoice"], ["work"], ids=[7]).partial_fit(["invoice"], ["ham"], ids=[7]).classes_.tolist()
        ['ham', 'spam']
        """
        declared = [] if classes is None else encode(classes)[0]
        with self._updating(learning=True) as model:
            check_one_type([*model.classes[:1], *set(declared).difference(model.classes)])
            trainer = model.trainer(max_memory)
            count_lots(model, trainer, X, y, sample_weight, ids, is_fit=False)
            learnt = model.commit(trainer)
            model.expect_classes(declared)
            if declared:
                check_priors(model.settings.priors, list_classes(model))
        warn_of(learnt.notes, learnt.unlabelled)
        return self

    def forget(self, X: Any, y: Any = None, sample_weight: Any = None, *, ids: Any = None) -> Self:
        """Take rows out again, in place. If any cannot have been learnt, none is taken out.

        Parameters
        ----------
        X, y, sample_weight, ids
            As they were given to `fit` or `partial_fit`. With `ids`, the weights are known.

        Returns
        -------
        self

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.forget(["cheap"], ["spam"]).classes_.tolist()
        ['ham']
        """
        with self._updating() as model:
            for lot in lots(X, y, sample_weight, ids):
                model.forget(lot.X, _checked_labels(lot.y), lot.weights, lot.ids)
        return self

    def tune(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the default mode's weights afresh, in place. The counts stay as they are.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`: all the rows that have been learnt, or a fair sample of them.

        Returns
        -------
        self

        Examples
        --------
        >>> X, y = [f"{word} {n}" for n in range(20) for word in ("cheap", "lunch")], ["spam", "ham"] * 20
        >>> Classifier().fit(X[:10], y[:10]).partial_fit(X[10:], y[10:]).tune(X, y).predict(["cheap"]).tolist()
        ['spam']
        """
        with self._updating() as model:
            trainer = model.trainer(tuning=True)
            for lot in lots(X, y, sample_weight):
                trainer.add(lot.X, _checked_labels(lot.y), lot.weights)
            model.retune(trainer)
        return self

    def calibrate(
        self, X: Any = None, y: Any = None, method: str = "platt", precision: float | None = None
    ) -> Self:
        """Correct the probabilities, in place. This replaces any earlier calibration and thresholds.

        Parameters
        ----------
        X : rows, default=None
            Rows that the model has not learnt.
        y : array-like of shape (rows,), default=None
            Their labels.
        method : {"platt", "isotonic", "none"}, default="platt"
            The curve to fit. Platt's wants 100 rows, and an isotonic one 1,000. "none" needs no rows.
        precision : float, default=None
            Also store `thresholds_`, above which this share of each class's decisions were right.

        Returns
        -------
        self

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> held_out = ["cheap pills", "lunch today"] * 50, ["spam", "ham"] * 50
        >>> sorted(toy.calibrate(*held_out, precision=0.9).thresholds_)
        ['ham', 'spam']
        >>> toy.calibrate(method="none").thresholds_ is None
        True
        """
        from deciban.evaluation.calibrate import calibrate

        with self._updating() as model:
            calibrate(
                model,
                X,
                y if (method, precision) == ("none", None) else _checked_labels(y),
                method,
                precision,
            )
        return self

    def relabel(self, mapping: Mapping[Label, Label]) -> Self:
        """Rename classes, in place. Those that get the same name become one.

        Parameters
        ----------
        mapping : dict
            {old label: new label}.

        Returns
        -------
        self

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.relabel({"spam": "junk"}).classes_.tolist()
        ['ham', 'junk']
        """
        with self._updating() as model:
            model.relabel(mapping)
            return self._set_from(model.settings)

    def drop_class(self, label: Label) -> Self:
        """Forget every row of a class, in place.

        Parameters
        ----------
        label : str, number or bool
            The class.

        Returns
        -------
        self

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.drop_class("spam").classes_.tolist()
        ['ham']
        """
        with self._updating() as model:
            model.drop_class(label)
            return self._set_from(model.settings)
