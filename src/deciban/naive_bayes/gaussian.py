"""GaussianNB, over exact moments."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from deciban.data.arrays import Codes, Floats
from deciban.errors import InputError
from deciban.likelihoods.normals import FLOOR, Normals, floored, located
from deciban.naive_bayes import arguments
from deciban.naive_bayes.arguments import AMOUNT, ARRAY, NONE
from deciban.naive_bayes.backlog import Backlog
from deciban.naive_bayes.base import NaiveBayes
from deciban.statistics.moments import Moments

_CURVES = ("theta_", "var_", "epsilon_", "_deviations")


class GaussianNB(NaiveBayes):
    """Naive Bayes for numbers that follow a bell curve in each class. NaN is a missing value.

    Parameters
    ----------
    priors : array-like of shape (n_classes,), default=None
        The classes' probabilities. None takes them from the data.
    var_smoothing : float, default=None
        None adds 1e-9 of each column's own variance to its variances, so that units don't matter.
        A number adds that share of the largest column's variance to all, as scikit-learn does.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)
    theta_, var_ : ndarray of shape (n_classes, n_features)
        The means, and the variances after smoothing.
    epsilon_ : float, or ndarray of shape (n_features,) if `var_smoothing` is None
        What was added to the variances.

    Examples
    --------
    >>> GaussianNB().fit([[1], [2], [3], [7], [8], [9]], list("aaabbb")).predict([[20]]).tolist()
    ['b']
    """

    _parameters: ClassVar = {"priors": (ARRAY, NONE), "var_smoothing": (AMOUNT, NONE)}
    _takes_repeated_classes = True
    _backlog: Backlog

    def __init__(self, *, priors: Any = None, var_smoothing: float | None = None) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def _count(self, X: Any, codes: Codes, weights: Floats | None, afresh: bool) -> None:
        names = getattr(self, "feature_names_in_", None)
        if afresh:
            self._backlog = Backlog(Moments.of(X, codes, len(self.classes_), weights, self._threads, names))
        else:
            self._backlog = self._backlog.add(X, codes, weights, self._threads, names)
        self._is_streamed = not afresh

    def _smooth(self) -> None:
        if self.priors is None:
            self.class_prior_ = self.class_count_ / self.class_count_.sum()
        else:
            self.class_prior_ = arguments.check_priors(self.priors, len(self.classes_), "priors")
        if self._is_streamed:
            # A stream of batches needs no curves until it is asked something.
            self.__dict__ = {name: value for name, value in self.__dict__.items() if name not in _CURVES}
        else:
            self.__dict__.update(self._fit_curves())

    def __getattr__(self, name: str) -> Any:
        if name not in _CURVES or "_is_streamed" not in self.__dict__:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        for curve, value in self._fit_curves().items():
            self.__dict__.setdefault(curve, value)
        return self.__dict__[name]

    def _fit_curves(self) -> dict[str, Any]:
        moments = self._backlog.total
        means, deviations = located(moments)
        spreads = np.fmax(moments.pooled.deviations[0], 0)
        with np.errstate(over="ignore"):
            if self.var_smoothing is None:
                # A constant column has the same curve in every class, so its width changes no probability.
                floors = np.sqrt(FLOOR) * np.where(spreads > 0, spreads, spreads.max() or 1)
                deviations = np.maximum(floored(moments, deviations), floors)
            else:
                floors = np.sqrt(self.var_smoothing) * spreads.max()
                deviations = np.hypot(deviations, floors)
            means = means.copy()
            if not (seen := self.class_count_ > 0).all():
                means[~seen], deviations[~seen] = 0, floors
            return dict(
                zip(_CURVES, (means, np.square(deviations), np.square(floors), deviations), strict=True)
            )

    def _log_priors(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.class_prior_)

    def _score(self, X: Any) -> tuple[Floats, Floats]:
        deviations = np.sqrt(self.var_)
        if deviations.shape != (len(self.classes_), X.shape[1]):
            raise InputError(f"var_ has shape {deviations.shape}, which doesn't fit X and classes_.")
        if not 1e-150 < deviations.min() <= deviations.max() < np.inf and hasattr(self, "_deviations"):
            # The variance of very large or small numbers doesn't fit a float, but its root does.
            deviations = np.where((deviations > 1e-150) & (deviations < np.inf), deviations, self._deviations)
        names = getattr(self, "feature_names_in_", None)
        return Normals(self.theta_, deviations).log_densities(X, self._threads, names)
