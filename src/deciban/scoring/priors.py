"""A user's priors, laid over a model's classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.labels import Label
from deciban.display import listed
from deciban.errors import InputError
from deciban.schema.settings import Settings

Priors = Mapping[Label, float] | str | None


def priors_of(settings: Settings, classes: Sequence[Label], learnt: Floats) -> Floats:
    """The priors, each times its class's weight: as if the class's rows had come so many times as often."""
    if isinstance(weights := settings.class_weight, str):
        return _spread(settings.priors or "uniform", classes, learnt)
    priors = _spread(settings.priors, classes, learnt)
    if weights is None:
        return priors
    weighted = priors * np.array([weights.get(label, 1.0) for label in classes])
    return weighted / weighted.sum() if weighted.any() else priors


def _spread(priors: Priors, classes: Sequence[Label], learnt: Floats) -> Floats:
    """Classes that `priors` leaves out share the rest in their `learnt` proportions.

    A model that is still learning may not yet have every class that is named; the others then keep their ratios.
    """
    if priors is None:
        return learnt
    if isinstance(priors, str):
        return np.full(len(classes), 1 / len(classes))
    rest = learnt * np.array([label not in priors for label in classes])
    given = np.array([priors.get(label, 0.0) for label in classes])
    if rest.any():
        given += rest / rest.sum() * max(1 - sum(priors.values()), 0)
    return given / given.sum() if given.any() else learnt


def check_class_weights(weights: Priors, classes: Sequence[Label]) -> None:
    """As in scikit-learn, another class may be named if all are: a fold may lack one."""
    if not isinstance(weights, Mapping):
        return
    if (strangers := weights.keys() - set(classes)) and set(classes) - weights.keys():
        raise InputError(f"class_weight names {listed(strangers)}, but the classes are {listed(classes)}.")
    if not any(weights.get(label, 1) for label in classes):
        raise InputError("class_weight must leave some class a weight above 0.")


def check_priors(priors: Priors, classes: Sequence[Label]) -> None:
    if isinstance(priors, Mapping):
        if strangers := priors.keys() - set(classes):
            raise InputError(f"The priors name {listed(strangers)}, but the classes are {listed(classes)}.")
        if len(priors) == len(classes) and abs(sum(priors.values()) - 1) > 1e-6:
            raise InputError(f"The priors must sum to 1, but they sum to {sum(priors.values()):g}.")
