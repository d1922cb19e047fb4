"""`Tagger`: the model of several labels a row, as a scikit-learn estimator."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, MultiOutputMixin

from deciban import export, store
from deciban.classifier.estimator import Estimator, to_label_array
from deciban.classifier.learning import count_lots, warn_of
from deciban.data.arrays import Floats
from deciban.data.labels import Label, codes_in
from deciban.data.streams import lots
from deciban.drift import MIN_SHIFT, Drift, make_monitor
from deciban.errors import InputError, InputTypeError
from deciban.model import Model
from deciban.schema.settings import Settings
from deciban.scoring.decisions import Threshold
from deciban.tagging.decisions import TagDecision, TagExplanation
from deciban.tagging.labels import read_tags
from deciban.tagging.model import TagModel, suit_settings


def _list_tags(model: Model) -> list[Label]:
    """The columns of a 0/1 matrix stay in their order, even those that have no 1."""
    form = cast(TagModel, model).form
    return list(dict.fromkeys([*(form.columns if form else ()), *model.classes]))


def _widen(model: Model, by_tag: NDArray[Any], filler: Any = 0) -> NDArray[Any]:
    if (tags := _list_tags(model)) == (learnt := model.classes):
        return by_tag
    wide = np.full((len(by_tag), len(tags)), filler, by_tag.dtype)
    wide[:, codes_in(tags, learnt)] = by_tag
    return wide


class Tagger(MultiOutputMixin, ClassifierMixin, Estimator):
    """Any number of tags a row, from one table of counts. Each tag has a calibrated probability and a cut-off.

    The rows `X` are as for `Classifier`. Their tags `y` are one of:

    - a list of strings or of numbers for each row. A row with an empty list, or with None, has no tags;
    - a matrix of 0s and 1s, dense or sparse, whose tags are 0, 1 and so on; or a frame of them, with a column a tag;
    - the name of a column of lists in `X`.

    Parameters
    ----------
    plain : bool, default=False
        The textbook model for each tag against the rest, with no tuning, and cut-offs of 0.5.
    likelihood, ignore, alpha, ngrams, n_jobs, half_life, time, encoder
        As for `Classifier`, but alpha must be above 0.

    Attributes
    ----------
    classes_, thresholds_, expected_f1_, columns_, n_features_in_, feature_names_in_
        Each is described below.
    model_ : deciban.tagging.model.TagModel
        The model underneath.

    Examples
    --------
    >>> toy = Tagger().fit(["wheat harvest", "oil prices", "lunch"], [["grain", "wheat"], ["oil"], []])
    >>> toy.predict(["a good wheat harvest", "lunch today"])
    [['grain', 'wheat'], []]
    """

    def __init__(
        self,
        plain: bool = False,
        likelihood: str | Mapping[str, str] | None = None,
        ignore: Iterable[str] = (),
        alpha: float | None = None,
        ngrams: int | None = None,
        n_jobs: int | None = -1,
        half_life: float | None = None,
        time: str | None = None,
        encoder: str | os.PathLike[str] | None = None,
    ) -> None:
        self.plain = plain
        self.likelihood = likelihood
        self.ignore = ignore
        self.alpha = alpha
        self.ngrams = ngrams
        self.n_jobs = n_jobs
        self.half_life = half_life
        self.time = time
        self.encoder = encoder

    @classmethod
    def _list_settings(cls) -> list[str]:
        return [name for name in cls._get_param_names() if name != "n_jobs"]

    def _settings(self) -> Settings:
        return suit_settings(Settings(**{name: getattr(self, name) for name in self._list_settings()}))

    def _set_from(self, settings: Settings) -> Self:
        for name in self._list_settings():
            setattr(self, name, getattr(settings, name))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label, tags.target_tags.single_output = True, False
        return tags

    @staticmethod
    def of(model: Model) -> Tagger:
        """A fitted tagger over a `deciban.tagging.model.TagModel`, with its settings as parameters."""
        tagger = Tagger(n_jobs=model.threads)._set_from(model.settings)
        tagger.model_ = model
        return tagger

    # What it has learnt

    @property
    def classes_(self) -> NDArray[Any]:
        """ndarray of shape (tags,): sorted, or in the order of the columns of `y`. `predict_proba` has this order."""
        with self._reading() as model:
            return to_label_array(_list_tags(model))

    @property
    def thresholds_(self) -> dict[Label, float]:
        """dict: {tag: cut-off}. A row gets a tag whose probability is above that."""
        with self._reading() as model:
            return cast(TagModel, model).cutoffs

    @property
    def expected_f1_(self) -> dict[str, float] | None:
        """dict or None: the "micro" and "macro" F1 of training rows, each left out in turn.

        It is None in plain mode, and with fewer than 20 rows.
        """
        with self._reading() as model:
            return cast(TagModel, model).expected_f1

    # Learning

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        ids: Any = None,
        max_memory: float | None = None,
    ) -> Self:
        """Learn these rows, and nothing else. The parameters are those of `Classifier.fit`, with tags for `y`.

        Examples
        --------
        >>> Tagger().fit(["wheat", "oil"], [[1, 1, 0], [0, 0, 1]]).predict(["oil"]).tolist()
        [[0, 0, 1]]
        """
        model = TagModel(self._settings(), self._threads())
        trainer = model.trainer(max_memory)
        count_lots(model, trainer, X, y, sample_weight, ids, is_fit=True)
        learnt = model.train(trainer)
        self._start_from(model)
        warn_of(learnt.notes, 0)
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        ids: Any = None,
        max_memory: float | None = None,
    ) -> Self:
        """Learn more rows, which may bring new tags. A row whose id is known gets these tags in place of its old ones.

        Examples
        --------
        >>> Tagger().fit(["wheat", "lunch"], [["grain"], []]).partial_fit(["oil"], [["oil"]]).classes_.tolist()
        ['grain', 'oil']
        """
        with self._updating(learning=True) as model:
            trainer = model.trainer(max_memory)
            count_lots(model, trainer, X, y, sample_weight, ids, is_fit=False)
            learnt = model.commit(trainer)
        warn_of(learnt.notes, 0)
        return self

    def forget(self, X: Any, y: Any = None, sample_weight: Any = None, *, ids: Any = None) -> Self:
        """Take rows out again, each with all its tags. If any cannot have been learnt, none is taken out.

        Examples
        --------
        >>> Tagger().fit(["wheat", "oil"], [["grain"], ["oil"]]).forget(["oil"], [["oil"]]).classes_.tolist()
        ['grain']
        """
        with self._updating() as model:
            for lot in lots(X, y, sample_weight, ids):
                model.forget(*lot)
        return self

    def tune(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the weights and the cut-offs afresh, on all the rows that have been learnt or on a fair sample.

        Examples
        --------
        >>> X, y = [f"{word} {n}" for n in range(20) for word in ("wheat", "lunch")], [["grain"], []] * 20
        >>> Tagger().fit(X[:10], y[:10]).partial_fit(X[10:], y[10:]).tune(X, y).predict(["wheat"])
        [['grain']]
        """
        with self._updating() as model:
            trainer = model.trainer(tuning=True)
            for lot in lots(X, y, sample_weight):
                trainer.add(lot.X, lot.y, lot.weights)
            model.retune(trainer)
        return self

    def merged(self, other: Tagger) -> Tagger:
        """A new tagger, as if trained on the rows of both. They need the same settings, and no id in common.

        Examples
        --------
        >>> Tagger().fit(["wheat"], [["grain"]]).merged(Tagger().fit(["oil"], [["oil"]])).classes_.tolist()
        ['grain', 'oil']
        """
        if not isinstance(other, Tagger):
            raise InputTypeError(f"merged takes another Tagger; got a {type(other).__name__}.")
        parts = self._whole(), other._whole()
        warn_of((model := parts[0].merged(parts[1])).review_merge(*parts), 0)
        return Tagger.of(model)

    def save(self, path: str | os.PathLike[str], replace: bool = False) -> None:
        """Write the model file, as `Classifier.save` does.

        Examples
        --------
        >>> Tagger().fit(["wheat", "lunch"], [["grain"], []]).save("tags.model")
        """
        store.save(
            self._whole() if self.__sklearn_is_fitted__() else TagModel(self._settings()), path, replace
        )

    def export(self, path: str | os.PathLike[str], to: str = "js") -> None:
        """Write the model as an ES module, or with `to="json"` its data alone, as `Classifier.export` does.

        Examples
        --------
        >>> Tagger().fit(["wheat", "lunch"], [["grain"], []]).export("tags.mjs")
        """
        export.write(self._whole(), path, to)

    # Answers

    def predict(self, X: Any) -> Any:
        """The tags of each row that are above their cut-offs, in the form that `fit` was given.

        Returns
        -------
        list of lists, or a 0/1 matrix of shape (rows, tags)
            The lists are sorted. The matrix is sparse, or a pandas frame, if `y` was sparse or a frame.

        Examples
        --------
        >>> Tagger().fit(["wheat", "lunch"], [["grain"], []]).predict(["wheat", "lunch"])
        [['grain'], []]
        """
        with self._reading() as model:
            decisions, form = cast(TagModel, model).decide(X), cast(TagModel, model).form
            if form is None or form.kind == "lists":
                return [sorted(tags) for tags in decisions.list_labels()]
            matrix = _widen(model, decisions.chosen).astype(int)
            return _in_form(matrix, form.kind, _list_tags(model))

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each tag, for each row of `X`. A row's need not sum to 1.

        Returns
        -------
        ndarray of shape (rows, tags)

        Examples
        --------
        >>> Tagger(plain=True).fit(["wheat", "lunch"], [["grain"], []]).predict_proba(["wheat"]).round(3).tolist()
        [[0.667]]
        """
        with self._reading() as model:
            return _widen(model, model.proba(X))

    def decide(self, X: Any, threshold: Threshold = None, top: int | None = None) -> list[TagDecision]:
        """The tags, their probabilities and a status for each row of `X`.

        Parameters
        ----------
        X : rows
        threshold : float or dict, default=None
            A cut-off for every tag, or {tag: cut-off}, in place of those in `thresholds_`.
        top : int, default=None
            Each decision then lists so many of the likeliest tags.

        Examples
        --------
        >>> Tagger(plain=True).fit(["wheat", "lunch"], [["grain"], []]).decide(["wheat"], threshold=0.9)[0].labels
        []
        """
        with self._reading() as model:
            return cast(TagModel, model).decide(X, threshold, top=top)[:]

    def explain(self, row: Any, tag: Label | None = None) -> TagExplanation:
        """Why one row has its probability of one tag: by default, the likeliest.

        Examples
        --------
        >>> toy = Tagger(plain=True).fit(["wheat", "lunch"], [["grain"], []])
        >>> [(part.text, round(part.factor, 1)) for part in toy.explain("wheat", "grain").parts]
        [('wheat', 2.0)]
        """
        with self._reading() as model:
            return cast(TagModel, model).explain(row, label=tag)

    def drift(self, X: Any, ignore: Iterable[str] = (), min_shift: float = MIN_SHIFT) -> Drift:
        """How the rows of `X` differ from the training rows. `ignore` and `min_shift` are as in `Classifier.drift`.

        Examples
        --------
        >>> toy = Tagger().fit(["wheat up", "lunch"] * 20, [["grain"], []] * 20)
        >>> toy.drift(["wheat down", "lunch"] * 20).columns["text"].new
        {'down': 0.5}
        """
        return make_monitor(self._whole(), ignore, min_shift).compare(X)

    def inspect(self, top: int = 10, search: str | None = None, everything: bool = False) -> dict[str, Any]:
        """What the model has learnt, as `Classifier.inspect` gives it for `top`, `search` and `everything`.

        Examples
        --------
        >>> Tagger().fit(["wheat", "lunch"], [["grain"], []]).inspect()["telling"]["grain"][0]["feature"]
        'wheat'
        """
        return self._inspect(top, search, everything)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The micro F1 of the tags that `predict` gives these rows.

        Examples
        --------
        >>> Tagger().fit(["wheat", "lunch"], [["grain"], []]).score(["wheat", "lunch"], [["grain"], ["food"]])
        0.666...
        """
        with self._reading() as model:
            tags, decisions = read_tags(y, cast(TagModel, model).form), cast(TagModel, model).decide(X)
        if len(tags.which) != len(decisions):
            raise InputError(f"X has {len(decisions):,} rows but y has {len(tags.which):,} lists of tags.")
        weights = np.ones(len(decisions)) if sample_weight is None else np.asarray(sample_weight, float)
        right = weights @ (tags.to_matrix(decisions.classes) & decisions.chosen).sum(axis=1)
        sizes = np.array([len(own) for own in tags.sets])[tags.which] + decisions.chosen.sum(axis=1)
        return float(2 * right / max(weights @ sizes, 1e-300))


def _in_form(matrix: NDArray[Any], kind: str, tags: list[Label]) -> Any:
    if kind == "sparse":
        from scipy.sparse import csr_matrix

        return csr_matrix(matrix)
    if kind == "frame":
        try:
            import pandas as pd
        except ImportError:
            return matrix
        return pd.DataFrame(matrix, columns=tags)
    return matrix
