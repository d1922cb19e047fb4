"""Checks X, y, weights and ids against each other, and turns them into examples for a tally."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from deciban.data.arrays import Codes, Floats
from deciban.data.batch import Batch, Examples
from deciban.data.cells import Texts
from deciban.data.conversion import cells_of
from deciban.data.labels import Label, codes_in, encode
from deciban.display import listed, quoted
from deciban.errors import InputError, InputTypeError
from deciban.schema.matching import Schema
from deciban.statistics.tally import add_labels

#: Beside a heavier row, the counts of others would be rounded away, and not come back if it were forgotten.
HEAVIEST = 1e20


class Coded(NamedTuple):
    """Takes the place of y where each row has its code already."""

    codes: Codes


def parse_ids(ids: Any) -> Texts:
    """Ids as strings, so that 7 from Python and "7" from a file are one id."""
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise InputTypeError(f"ids must be a sequence with one id a row; got {quoted(ids)}.")
    texts = cells_of(
        ids if hasattr(ids, "dtype") or hasattr(ids, "type") else list(ids), "ids", as_strings=True
    )
    if not isinstance(texts, Texts):
        raise InputTypeError("ids must each be a string or a number.")
    if (missing := texts.missing()).any():
        raise InputError(f"Row {missing.argmax() + 1} has no id. Give every row one, or none.")
    return texts


def _weights(weights: Any, size: int) -> Floats:
    try:
        checked = np.array(weights, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"sample_weight must be numbers; got {quoted(weights)}.") from None
    checked = np.full(size, checked) if checked.ndim == 0 else checked
    if checked.shape != (size,):
        raise InputError(
            f"sample_weight must have one weight for each of {size:,} rows, but its shape is {checked.shape}."
        )
    if (bad := ~((checked >= 0) & (checked <= HEAVIEST))).any():
        raise InputError(
            f"sample_weight must be finite and not negative, and at most {HEAVIEST:g}, "
            f"but row {bad.argmax() + 1} has {checked[bad.argmax()]:g}."
        )
    return checked


def _examples(batch: Batch, codes: Codes, weights: Any, ids: Any, times: Floats | None) -> Examples:
    if len(codes) != batch.size:
        raise InputError(
            f"X has {batch.size:,} rows but y has {len(codes):,} labels: inconsistent numbers of samples."
        )
    ids = None if ids is None else parse_ids(ids)
    if ids is not None and len(ids) != batch.size:
        raise InputError(f"X has {batch.size:,} rows but there are {len(ids):,} ids.")
    weights = None if weights is None else _weights(weights, batch.size)
    rows = Examples(batch, codes, None if weights is None or (weights == 1).all() else weights, ids, times)
    counted = (codes >= 0) & (rows.amounts > 0)
    return rows if counted.all() else rows.take(np.flatnonzero(counted))


def attach_labels(
    batch: Batch, known: tuple[Label, ...], y: Any, weights: Any, ids: Any, times: Floats | None = None
) -> tuple[Examples, tuple[Label, ...], int]:
    """The rows that have a label and some weight, the `known` classes with any new ones, and how many had no label."""
    if isinstance(y, Coded):
        return _examples(batch, y.codes, weights, ids, times), known, 0
    labels, places = encode(y)
    rows = _examples(batch, places, weights, ids, times)
    present = np.flatnonzero(np.bincount(rows.codes, minlength=len(labels)))
    known = add_labels(known, [labels[at] for at in present])
    return replace(rows, codes=codes_in(known, labels)[rows.codes]), known, int((places < 0).sum())


def parse_learnt(
    schema: Schema, known: tuple[Label, ...], X: Any, y: Any, weights: Any = None, ids: Any = None
) -> Examples:
    """Rows that must be of classes that the model has."""
    batch, times = schema.parse_as_learnt(X := schema.align(X)), schema.parse_times(X)[0]
    if isinstance(y, Coded):
        return _examples(batch, y.codes, weights, ids, times)
    labels, places = encode(y)
    rows = _examples(batch, places, weights, ids, times)
    codes = codes_in(known, labels)
    if (codes[rows.codes] < 0).any():
        strangers = [label for label, code in zip(labels, codes, strict=True) if code < 0]
        raise InputError(
            f"The model has not learnt these rows: it has no class {listed(strangers)}. Nothing was changed."
        )
    return replace(rows, codes=codes[rows.codes])
