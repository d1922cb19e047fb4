"""Rising curves from the log odds that a model claims to those that held-out rows bore out.

Each class is taken against the rest, and the results are normalised.
`deciban.evaluation.calibrate` fits the curves.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deciban.errors import ModelFileError

METHODS = ("platt", "isotonic")

Floats = NDArray[np.float64]
#: Knots [2, n]: claimed log odds, rising, above calibrated log odds. Straight between, level outside.
Curve = Floats


def against_rest(log_probabilities: Floats) -> Floats:
    """log(p / (1 - p)) for each row and class, also where p rounds to 1."""
    rows = np.arange(len(log_probabilities))
    best = log_probabilities.argmax(axis=1)
    others = log_probabilities.copy()
    others[rows, best] = -np.inf
    with np.errstate(invalid="ignore"):
        # Only the best class can be above one half, so 1 - p is accurate for all the others.
        rest = np.log1p(-np.exp(others))
        rest[rows, best] = _log_total(others)
        return log_probabilities - rest


def tempered(log_probabilities: Floats, power: float) -> Floats:
    """The probabilities raised to `power`, and normalised."""
    logs = power * log_probabilities
    with np.errstate(invalid="ignore"):
        return logs - _log_total(logs)[:, None]


def _log_total(logs: Floats) -> Floats:
    peak = np.nan_to_num(logs.max(axis=1), neginf=0.0)
    with np.errstate(divide="ignore"):
        return peak + np.log(np.exp(logs - peak[:, None]).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Calibration:
    """Curves fitted by `method` on `rows` held-out rows. Classes are known by their `str()`."""

    method: str
    rows: int
    #: For the classes that had too few rows for a curve of their own.
    shared: Curve
    #: Every class, with its own curve or None.
    curves: Mapping[str, Curve | None]
    #: The probabilities are first raised to this power, which leaves the curves less to do.
    power: float = 1.0

    def apply(self, log_probabilities: Floats, classes: Sequence[Any]) -> Floats:
        """Calibrated log probabilities [rows, classes], finite and normalised. A NaN row stays NaN."""
        claimed = against_rest(tempered(np.asarray(log_probabilities, dtype=np.float64), self.power))
        odds = np.interp(claimed, *self.shared)
        for position, label in enumerate(classes):
            curve = self.curves.get(str(label))
            if curve is not None:
                odds[:, position] = np.interp(claimed[:, position], *curve)
        with np.errstate(invalid="ignore"):
            return tempered(-np.logaddexp(0.0, -odds), 1.0)

    def describe(self, classes: Sequence[Any]) -> dict[str, Any]:
        """For an export: the power, and a curve for each class."""
        curves = (self.curves.get(str(label)) for label in classes)
        return {"power": self.power, "curves": [self.shared if own is None else own for own in curves]}

    def relabelled(self, mapping: Mapping[Any, Any]) -> Calibration | None:
        """The same under new class names, or None if two classes become one."""
        names = {str(old): str(new) for old, new in mapping.items()}
        curves = {names.get(name, name): curve for name, curve in self.curves.items()}
        return replace(self, curves=curves) if len(curves) == len(self.curves) else None

    def to_json(self) -> dict[str, Any]:
        curves = {name: None if curve is None else curve.tolist() for name, curve in self.curves.items()}
        return {**vars(self), "shared": self.shared.tolist(), "curves": curves}

    @classmethod
    def from_json(cls, data: Any) -> Calibration:
        try:
            if data["method"] not in METHODS or not 0 < data["power"] < 100:
                raise ValueError(data["method"])
            curves = {
                name: None if knots is None else _curve(knots) for name, knots in data["curves"].items()
            }
            return cls(data["method"], int(data["rows"]), _curve(data["shared"]), curves, data["power"])
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise ModelFileError(
                "The model's calibration is damaged. Restore the file from a copy."
            ) from error


def _curve(knots: Any) -> Curve:
    curve = np.array(knots, dtype=np.float64)
    if curve.ndim != 2 or len(curve) != 2 or curve.size < 4 or not (np.abs(curve) < 1e12).all():
        raise ValueError("not two lists of numbers")
    if (np.diff(curve[0]) <= 0).any():
        raise ValueError("knots out of order")
    return curve
