"""Deciban on Apache Spark: `SparkClassifier`, a `pyspark.ml` estimator.

Names load on first use, so that an executor, which only counts and scores, never imports `pyspark.ml`.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from deciban.errors import require_extra

require_extra("spark", "pyspark")

if TYPE_CHECKING:
    from deciban.spark.classifier import SparkClassifier, SparkClassifierModel

__all__ = ["SparkClassifier", "SparkClassifierModel"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'deciban.spark' has no attribute {name!r}")
    return getattr(importlib.import_module("deciban.spark.classifier"), name)
