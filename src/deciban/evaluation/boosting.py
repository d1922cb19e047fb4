"""The other rival in `compare`, where it is installed: LightGBM's gradient-boosted trees, with their defaults."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deciban.evaluation.dataset import to_strings, to_timestamps
from deciban.evaluation.folds import Fold
from deciban.evaluation.ranking import Floats, Ints

#: The kinds of column that it reads.
KINDS = ("number", "category", "date")
#: Without a penalty on the leaves, the fit can diverge when there are many classes.
SETTINGS = {"lambda_l2": 1.0, "verbosity": -1}
#: With fewer cells than this, its threads mostly wait for each other.
_THREADED_CELLS = 200_000


def is_installed() -> bool:
    try:
        importlib.import_module("lightgbm")
    except (ImportError, OSError):  # It is there, but the OpenMP library that it needs may not be.
        return False
    return True


def _encode(column: Any, kind: str) -> list[Any]:
    """A category becomes numbers that stand for its values, and a date its parts. A gap is NaN."""
    if kind == "date":
        moments = column if pa.types.is_timestamp(column.type) else to_timestamps(column)
        parts = [part(moments) for part in (pc.day_of_week, pc.hour, pc.month, pc.day)]
    else:
        parts = [
            pc.dictionary_encode(to_strings(column).combine_chunks()).indices
            if kind == "category"
            else column
        ]
    return [part.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False) for part in parts]


def predict_boosted(
    table: pa.Table, truth: Ints, classes: int, fold: Fold, kinds: Mapping[str, str]
) -> Floats:
    """The test rows' probabilities, from trees that were grown on the training rows."""
    lightgbm = importlib.import_module("lightgbm")
    encoded = [
        (kind, part) for name, kind in kinds.items() if kind in KINDS for part in _encode(table[name], kind)
    ]
    features = np.column_stack([np.zeros(len(truth)), *(part for _, part in encoded)])
    categories = [at for at, (kind, _) in enumerate(encoded, 1) if kind == "category"]
    present, codes = np.unique(truth[fold.train], return_inverse=True)
    goal = (
        {"objective": "binary"}
        if len(present) == 2
        else {"objective": "multiclass", "num_class": len(present)}
    )
    settings = {**SETTINGS, **goal, "num_threads": int(features.size < _THREADED_CELLS)}
    trees = lightgbm.train(
        settings, lightgbm.Dataset(features[fold.train], codes, categorical_feature=categories)
    )
    found = trees.predict(features[fold.test], num_threads=settings["num_threads"])
    probabilities = np.zeros((len(fold.test), classes))
    probabilities[:, present] = np.column_stack([1 - found, found]) if len(present) == 2 else found
    return probabilities
