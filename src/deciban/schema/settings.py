"""What a user may choose about a model."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from deciban.data.labels import Label, as_label
from deciban.display import quoted
from deciban.errors import InputError

LONGEST_NGRAMS = 8
#: In days: from about a second to about 2,700 years.
HALF_LIVES = 1e-5, 1e6
#: The settings that are parameters of an estimator, in Python and on Spark.
PARAMETERS = (
    "plain",
    "likelihood",
    "ignore",
    "alpha",
    "priors",
    "ngrams",
    "interactions",
    "half_life",
    "time",
    "class_weight",
    "encoder",
)


def is_between(value: Any, least: float, most: float) -> bool:
    """Whether it is a number in this range. An integer is compared as it is: it may be too large for a float."""
    if isinstance(value, Real):
        return least <= (value if isinstance(value, int) else float(value)) <= most
    return False


def probability(value: Any, name: str) -> float:
    if not is_between(value, 0, 1):
        raise InputError(f"{name} must be a probability, from 0 to 1; got {quoted(value)}.")
    return float(value)


def _priors(priors: Any) -> dict[Label, float] | str:
    if isinstance(priors, str) and priors == "uniform":
        return priors
    if not isinstance(priors, Mapping):
        raise InputError(f"priors must be {{class: probability}} or 'uniform'; got {quoted(priors)}.")
    checked = {
        as_label(c): probability(p, f"In priors, the value for {quoted(c)}") for c, p in priors.items()
    }
    if sum(checked.values()) > 1 + 1e-6:
        raise InputError(f"The priors must sum to 1, but they sum to {sum(checked.values()):g}.")
    return checked


def _class_weights(given: Any) -> dict[Label, float] | str:
    if isinstance(given, str) and given == "balanced":
        return given
    if not isinstance(given, Mapping):
        raise InputError(f"class_weight must be {{class: weight}} or 'balanced'; got {quoted(given)}.")
    for label, weight in given.items():
        if not is_between(weight, 0, 1e100):
            raise InputError(
                f"In class_weight, the value for {quoted(label)} must be a finite number, 0 or more; "
                f"got {quoted(weight)}."
            )
    return {as_label(label): float(weight) for label, weight in given.items()}


def _name_encoder(settings: Settings) -> str:
    """A folder goes by its whole path, so that the model finds it from anywhere."""
    name = os.fspath(settings.encoder) if isinstance(settings.encoder, os.PathLike) else settings.encoder
    if not isinstance(name, str) or not name:
        raise InputError(f"encoder must be a name on the model hub, or a folder; got {quoted(name)}.")
    if settings.plain or settings.fixed is not None:
        raise InputError("An encoder's evidence needs fitted weights, so it cannot be used in plain mode.")
    if not all(
        re.fullmatch("[0-9a-f]*", pin or "") for pin in (settings.encoder_revision, settings.encoder_checksum)
    ):
        raise InputError("An encoder's revision and checksum are hexadecimal.")
    return os.path.abspath(name) if settings.encoder_checksum is None and os.path.isdir(name) else name


@dataclass(frozen=True)
class Settings:
    """The parameters of `deciban.Classifier`, checked, and some more for front ends."""

    plain: bool = False
    likelihood: str | Mapping[str, str] | None = None
    ignore: Iterable[str] = ()
    alpha: float | None = None
    priors: Mapping[Label, float] | str | None = None
    ngrams: int | None = None
    interactions: bool = True
    encoder: Any = None
    #: The encoder's commit on the hub, and the checksum of its files. A new model fills these in.
    encoder_revision: str | None = None
    encoder_checksum: str | None = None
    #: Whether the default mode counts character n-grams, and pairs across a gap, in short texts.
    characters: bool = True
    #: {text column: weight}. Such a model fits nothing: it scores each column by its strong evidence alone.
    fixed: Mapping[str, float] | None = None
    #: The columns that held the labels and the ids in training. They never become evidence.
    label_column: str | None = None
    id_column: str | None = None
    #: Whether the model has rows from format 1. It then counts only what that did, so that they can be forgotten.
    format_1: bool = False
    #: Whether a row has any number of labels. Such a model fits weights of its own: see `deciban.tagging`.
    tags: bool = False
    #: What stood between the tags in the cells of the training files.
    tag_separator: str | None = None
    half_life: float | None = None
    time: str | None = None
    class_weight: Mapping[Label, float] | str | None = None

    def __post_init__(self) -> None:
        def put(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        for name, switch in {"plain": self.plain, "interactions": self.interactions}.items():
            if not isinstance(switch, bool | np.bool_):
                raise InputError(f"{name} must be True or False; got {quoted(switch)}.")
            put(name, bool(switch))
        if isinstance(self.likelihood, Mapping):
            put("likelihood", {str(column): name for column, name in self.likelihood.items()})
        ignore: Any = () if self.ignore is None else self.ignore
        several = isinstance(ignore, Iterable) and not isinstance(ignore, str)
        put("ignore", tuple(sorted({str(name) for name in ignore})) if several else (str(ignore),))
        if self.alpha is not None:
            if not is_between(self.alpha, 0, 1e100):
                raise InputError(f"alpha must be a finite number, 0 or more; got {quoted(self.alpha)}.")
            put("alpha", float(self.alpha))
        if self.priors is not None:
            put("priors", _priors(self.priors))
        if self.class_weight is not None:
            put("class_weight", _class_weights(self.class_weight))
        if self.half_life is not None:
            if isinstance(self.half_life, bool) or not is_between(self.half_life, *HALF_LIVES):
                raise InputError(
                    f"half_life must be a number of days, from {HALF_LIVES[0]:.5f} to {HALF_LIVES[1]:,.0f}; "
                    f"got {quoted(self.half_life)}."
                )
            put("half_life", float(self.half_life))
        if self.time is not None:
            if not isinstance(self.time, str | Integral):
                raise InputError(f"time must be the name of a column; got {quoted(self.time)}.")
            put("time", str(self.time))
        if self.ngrams is not None:
            if not isinstance(self.ngrams, Integral) or not 1 <= self.ngrams <= LONGEST_NGRAMS:
                raise InputError(
                    f"ngrams must be a whole number from 1 to {LONGEST_NGRAMS}; got {quoted(self.ngrams)}."
                )
            put("ngrams", int(self.ngrams))
        if self.encoder is None:
            put("encoder_revision", None)
            put("encoder_checksum", None)
        else:
            put("encoder", _name_encoder(self))
        if not all(
            isinstance(name, str | None) for name in (self.label_column, self.id_column, self.tag_separator)
        ):
            raise InputError("The name of a column must be a string.")
        if self.fixed is not None:
            put("fixed", {str(column): float(weight) for column, weight in self.fixed.items()})
            if not all(0 <= weight < math.inf for weight in self.fixed.values()):
                raise InputError("Fixed weights must be finite, and 0 or more.")

    @property
    def smoothing(self) -> float:
        """Plain mode's alpha, which is also the factor on the default mode's tuned smoothing."""
        return 1.0 if self.alpha is None else self.alpha

    @property
    def shifts_priors(self) -> bool:
        """Whether the classes' priors may differ from their shares of the rows."""
        return self.priors is not None or self.class_weight is not None

    @property
    def set_aside(self) -> tuple[str, ...]:
        """The columns of `X` that the user named, and that are no evidence."""
        return tuple(dict.fromkeys([*self.ignore, *([] if self.time is None else [self.time])]))

    @property
    def longest_run(self) -> int:
        return self.ngrams or (1 if self.plain else 2)

    @property
    def fits_weights(self) -> bool:
        return not (self.plain or self.tags) and self.fixed is None

    @property
    def combines(self) -> bool:
        """Whether columns are also counted in combination. Only fitted weights can make use of that."""
        return self.interactions and self.fits_weights

    def named_for(self, column: str) -> str | None:
        """The likelihood that was named for this very column."""
        if self.fixed is not None and column in self.fixed:
            return "binarized"
        return self.likelihood.get(column) if isinstance(self.likelihood, Mapping) else None
