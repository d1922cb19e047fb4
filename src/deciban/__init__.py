"""Naive Bayes for real work: fast, calibrated and explained.

Names load on first use, because importing scikit-learn costs more than most commands take.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from deciban.errors import DataWarning, DecibanError

if TYPE_CHECKING:
    from deciban.core.bayes import posterior
    from deciban.core.decisions import Decision
    from deciban.core.explanation import Explanation
    from deciban.estimators.classifier import Classifier, load
    from deciban.estimators.stored import open
    from deciban.readers import read

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "DataWarning",
    "DecibanError",
    "Decision",
    "Explanation",
    "load",
    "open",
    "posterior",
    "read",
]

_HOMES = {
    "Classifier": "estimators.classifier",
    "Decision": "core.decisions",
    "Explanation": "core.explanation",
    "load": "estimators.classifier",
    "open": "estimators.stored",
    "posterior": "core.bayes",
    "read": "readers",
}


def __getattr__(name: str) -> Any:
    if name in ("evaluation", "naive_bayes", "plot", "spark"):
        return importlib.import_module(f"deciban.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'deciban' has no attribute {name!r}")
    return getattr(importlib.import_module(f"deciban.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
