"""Naive Bayes for real work: fast, calibrated and explained.

Names load on first use, because importing scikit-learn costs more than most commands take.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from deciban.errors import DataWarning, DecibanError
from deciban.version import __version__ as __version__

if TYPE_CHECKING:
    from deciban.classifier import Classifier, load
    from deciban.classifier.tagger import Tagger
    from deciban.encoders.encoder import Encoder
    from deciban.encoders.progress import watch_encoding
    from deciban.labelling import Labeller
    from deciban.readers.whole import read
    from deciban.scoring.bayes import posterior
    from deciban.scoring.decisions import Decision
    from deciban.scoring.explanation import Explanation
    from deciban.stored import open
    from deciban.tagging.decisions import TagDecision, TagExplanation

__all__ = [
    "Classifier",
    "DataWarning",
    "DecibanError",
    "Decision",
    "Encoder",
    "Explanation",
    "Labeller",
    "TagDecision",
    "TagExplanation",
    "Tagger",
    "load",
    "open",
    "posterior",
    "read",
    "watch_encoding",
]

_HOMES = {
    "Classifier": "classifier",
    "Decision": "scoring.decisions",
    "Encoder": "encoders.encoder",
    "Explanation": "scoring.explanation",
    "Labeller": "labelling",
    "TagDecision": "tagging.decisions",
    "TagExplanation": "tagging.decisions",
    "Tagger": "classifier.tagger",
    "load": "classifier",
    "open": "stored",
    "posterior": "scoring.bayes",
    "read": "readers.whole",
    "watch_encoding": "encoders.progress",
}


def __getattr__(name: str) -> Any:
    if name in ("evaluation", "naive_bayes", "plot", "spark"):
        return importlib.import_module(f"deciban.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'deciban' has no attribute {name!r}")
    return getattr(importlib.import_module(f"deciban.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
