"""A fitted calibration: rising curves from the log odds that a model claims to those that held-out rows bore out.

Each class is taken against the rest, and the results are normalised. `deciban.evaluation.calibrate` fits the curves.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deciban.errors import ModelFileError

METHODS = ("platt", "isotonic")

Floats = NDArray[np.float64]
#: Knots [2, n]: claimed log odds, in rising order, above calibrated log odds. Straight between, level outside.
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

    def apply(self, log_probabilities: Floats, classes: Sequence[Any]) -> Floats:
        """Calibrated log probabilities [rows, classes], finite and normalised. An undefined (NaN) row stays so."""
        claimed = against_rest(np.asarray(log_probabilities, dtype=np.float64))
        odds = np.interp(claimed, *self.shared)
        for position, label in enumerate(classes):
            curve = self.curves.get(str(label))
            if curve is not None:
                odds[:, position] = np.interp(claimed[:, position], *curve)
        with np.errstate(invalid="ignore"):
            logs = -np.logaddexp(0.0, -odds)
            return logs - _log_total(logs)[:, None]

    def relabelled(self, mapping: Mapping[Any, Any]) -> Calibration | None:
        """The same under new class names, or None if two classes become one."""
        names = {str(old): str(new) for old, new in mapping.items()}
        curves = {names.get(name, name): curve for name, curve in self.curves.items()}
        return (
            Calibration(self.method, self.rows, self.shared, curves)
            if len(curves) == len(self.curves)
            else None
        )

    def to_json(self) -> dict[str, Any]:
        curves = {name: None if curve is None else curve.tolist() for name, curve in self.curves.items()}
        return {"method": self.method, "rows": self.rows, "shared": self.shared.tolist(), "curves": curves}

    @classmethod
    def from_json(cls, data: Any) -> Calibration:
        try:
            if data["method"] not in METHODS:
                raise ValueError(data["method"])
            curves = {
                name: None if knots is None else _curve(knots) for name, knots in data["curves"].items()
            }
            return cls(data["method"], int(data["rows"]), _curve(data["shared"]), curves)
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
