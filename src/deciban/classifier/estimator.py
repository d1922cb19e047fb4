"""What scikit-learn asks of an estimator: parameters, pickling and fitted attributes, around one model."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from deciban.data.labels import Label
from deciban.errors import InputError
from deciban.model import Model
from deciban.naive_bayes.base import NotFittedError
from deciban.origin import Origin
from deciban.schema.settings import PARAMETERS, Settings
from deciban.store.state import pack, unpack
from deciban.tagging.model import make_model

# Updates of one classifier take turns. The locks are kept apart, since neither a copy nor a fork may inherit one.
_TURNS: WeakKeyDictionary[Estimator, threading.RLock] = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_TURNS.clear)


def list_classes(model: Model) -> list[Label]:
    """The classes that have rows, and those that `partial_fit` was told are coming."""
    return sorted({*model.classes, *model.coming_classes}) if model.coming_classes else model.classes


def to_label_array(labels: Sequence[Label]) -> NDArray[Any]:
    """In one of NumPy's own types, unless that would change a label."""
    array = np.array(labels)
    return array if array.tolist() == labels else np.array(labels, object)


def _input_names(model: Model) -> list[str]:
    """The columns that it learnt from and those that it ignored, in the order in which `fit` had them."""
    places = {name: place for place, name in enumerate(model.input_order)}
    names = [*model.schema.list_inputs(), *model.settings.set_aside]
    return sorted(names, key=lambda name: places.get(name, len(places)))


def _following(model: Model, settings: Settings) -> Model:
    """A copy of the model under parameters that `set_params` may have changed since it began."""
    for name in ("plain", "likelihood", "ignore", "ngrams", "interactions", "half_life", "time", "encoder"):
        if getattr(settings, name) != getattr(model.settings, name):
            raise InputError(f"{name} has changed since the first rows were learnt. Use fit to start again.")
    model = model.copy()
    model.set_smoothing(settings.alpha, settings.priors)
    model.set_class_weight(settings.class_weight)
    return model


class Estimator(BaseEstimator):
    """The parameters and the model. `Classifier` documents both."""

    model_: Model

    def __init__(
        self,
        plain: bool = False,
        likelihood: str | Mapping[str, str] | None = None,
        ignore: Iterable[str] = (),
        alpha: float | None = None,
        priors: Mapping[Label, float] | str | None = None,
        ngrams: int | None = None,
        n_jobs: int | None = -1,
        interactions: bool = True,
        half_life: float | None = None,
        time: str | None = None,
        class_weight: Mapping[Label, float] | str | None = None,
        encoder: str | os.PathLike[str] | None = None,
    ) -> None:
        self.plain = plain
        self.likelihood = likelihood
        self.ignore = ignore
        self.alpha = alpha
        self.priors = priors
        self.ngrams = ngrams
        self.n_jobs = n_jobs
        self.interactions = interactions
        self.half_life = half_life
        self.time = time
        self.class_weight = class_weight
        self.encoder = encoder

    def _set_from(self, settings: Settings) -> Self:
        for name in PARAMETERS:
            setattr(self, name, getattr(settings, name))
        return self

    def _threads(self) -> int | None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, int | np.integer) or self.n_jobs == 0):
            raise InputError(
                f"n_jobs must be a number of threads, or -1 for one a core; got {self.n_jobs!r}."
            )
        return self.n_jobs

    def _settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in PARAMETERS})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.dict = (
            True
        )
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if (model := state.get("model_")) is not None:
            state["model_"] = {
                **pack(model),
                "origin": {**model.origin._asdict(), "visits": dict(model.origin.visits)},
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (packed := state.get("model_")) is not None:
            state = {**state, "model_": unpack(packed)}
            state["model_"].origin = Origin(**packed["origin"])
        # A classifier that an earlier release pickled lacks the later parameters.
        is_combined = packed is None or state["model_"].settings.interactions
        super().__setstate__({**dict.fromkeys(PARAMETERS), "interactions": is_combined, **state})

    # How the model is reached: a classifier on a file does each of these in a transaction.

    def _whole(self) -> Model:
        try:
            model = self.model_
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call fit or partial_fit first."
            ) from None
        model.threads = self._threads()
        return model

    def _reading(self) -> AbstractContextManager[Model]:
        return nullcontext(self._whole())

    def _turn(self) -> threading.RLock:
        return _TURNS.setdefault(self, threading.RLock())

    @contextmanager
    def _updating(self, learning: bool = False) -> Iterator[Model]:
        """A copy to change, which then takes the model's place: a reader sees it before or after."""
        with self._turn():
            if learning and not self.__sklearn_is_fitted__():
                model = make_model(self._settings(), self._threads())
            else:
                model = _following(self._whole(), self._settings()) if learning else self._whole().copy()
            yield model
            self.model_ = model

    def set_params(self, **params: Any) -> Self:
        """Change parameters, and return the classifier.

        `alpha`, `priors` and `class_weight` take effect at once, and after `deciban.open` they are written to the
        file. Another alpha removes any calibration. The other settings take effect at the next `fit`.

        Examples
        --------
        >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
        >>> toy.set_params(priors={"spam": 0.2}).predict_proba(["cheap"]).round(3).tolist()
        [[0.667, 0.333]]
        """
        if params.keys() & {"alpha", "priors", "class_weight"} and self.__sklearn_is_fitted__():
            with self._updating() as model:
                own = model.settings
                model.set_smoothing(params.get("alpha", own.alpha), params.get("priors", own.priors))
                model.set_class_weight(params.get("class_weight", own.class_weight))
                return super().set_params(**params)
        return super().set_params(**params)

    def _inspect(self, top: int, search: str | None, everything: bool) -> dict[str, Any]:
        if not isinstance(top, int | np.integer) or top < 0 or not isinstance(search, str | None):
            raise InputError(f"top must be 0 or more, and search a string; got {top!r} and {search!r}.")
        return self._whole().inspect(top, search, None if everything else 20)

    def _start_from(self, model: Model) -> None:
        self.model_ = model

    # What it has learnt

    @property
    def classes_(self) -> NDArray[Any]:
        """ndarray of shape (classes,): the labels, sorted. `predict_proba` has its columns in this order."""
        with self._reading() as model:
            return to_label_array(list_classes(model))

    @property
    def columns_(self) -> dict[str, str]:
        """dict: {column: the name of its likelihood}, for the columns that give evidence."""
        with self._reading() as model:
            return model.summary()["columns"]

    @property
    def expected_accuracy_(self) -> float | None:
        """float or None: the share of training rows that were classed rightly, each left out in turn.

        It is None with fewer than 20 rows, and at first in a model from format 1. The default mode updates
        it as it learns. Plain mode works it out for the first rows and on `tune`, and a merge removes it.
        """
        with self._reading() as model:
            return None if (share := model.accuracy.share) is None else float(share)

    @property
    def thresholds_(self) -> dict[Label, float] | None:
        """dict or None: {class: probability}, as `calibrate` stored them. `decide` uses them by default."""
        with self._reading() as model:
            return model.threshold and dict(model.threshold)

    @property
    def n_features_in_(self) -> int:
        """int: the number of columns of `X`, ignored ones included."""
        with self._reading() as model:
            specs = model.schema.specs.values()
            widths = [spec.width for spec in specs if spec.role == "counts" and not spec.sources]
            return len(_input_names(model)) + sum(width - 1 for width in widths if width)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """ndarray of shape (n_features_in_,): each column's share of what the columns say about the class.

        That is its mutual information with the class, plus half of what its best pair adds. Columns that repeat each
        other each get theirs in full. The shares sum to 1, unless all are 0.
        """
        with self._reading() as model:
            if model.settings.tags:
                raise AttributeError(
                    "A Tagger has no feature_importances_. Fit a Classifier on one tag for them."
                )
            found = model.importances()
            specs = model.schema.specs.values()
            widths = {spec.name: spec.width for spec in specs if spec.role == "counts" and not spec.sources}
            own = [found.get(name, np.zeros(widths.get(name) or 1)) for name in _input_names(model)]
        importances = np.concatenate([np.empty(0), *own])
        return importances / (importances.sum() or 1)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """ndarray of str: the names of those columns, if they had names."""
        with self._reading() as model:
            names = _input_names(model)
        if names in (["text"], ["counts"]) or set(names) == set(map(str, range(len(names)))):
            raise AttributeError("This Classifier was not fitted on named columns.")
        return np.array(names, object)
