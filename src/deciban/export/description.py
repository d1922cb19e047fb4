"""A model as plain data. Every export is made from this, and docs/export.md defines it."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from deciban.display import quoted
from deciban.errors import InputError
from deciban.export.alphabet import describe_alphabet
from deciban.likelihoods.description import RULED_OUT, Description
from deciban.model import Model
from deciban.schema.marks import NUMBER_MARKS
from deciban.schema.spec import ColumnSpec, Seen, role_for_scoring
from deciban.scoring.decisions import MIN_FAMILIARITY

#: Changes whenever a scorer of the last format would misread the data.
FORMAT = 1


def describe(model: Model) -> Description:
    """Arrays by class are in the order of "classes", which is that in which the model met them."""
    if model.settings.encoder is not None:
        raise InputError(
            f"This model reads text through the encoder {quoted(model.settings.encoder)}, a neural network that an "
            "export cannot run. Train it without --encoder."
        )
    scorer, labels = model.scorer, model.tally.labels
    schema, places = scorer.schema, np.argsort(scorer.order)
    terms = [
        term for block, each in scorer.likelihoods.items() for term in each.describe(scorer.weights[block])
    ]
    reference = model.weights.reference
    has_familiarity = reference.is_ready and model.settings.fits_weights
    return {
        "format": FORMAT,
        "classes": list(labels),
        "order": scorer.order,
        "columns": [_describe_column(schema.specs[name], schema.seen[name]) for name in schema.used],
        "inputs": [*schema.specs, *schema.skipped],
        "text_column": "text" if "text" in schema.specs else schema.text_column,
        "marks": sorted(NUMBER_MARKS),
        "priors": np.maximum(scorer.starts[0, places], RULED_OUT),
        "starts": np.maximum(scorer.starts[1, places], RULED_OUT),
        "shift": np.maximum(scorer.shift[places], RULED_OUT),
        "terms": terms,
        "calibration": model.calibration and model.calibration.describe(labels),
        "thresholds": [(model.threshold or {}).get(label, 0) for label in labels],
        "familiarity": {**reference.describe(), "least": MIN_FAMILIARITY} if has_familiarity else None,
    }


def _describe_column(spec: ColumnSpec, seen: Seen) -> Description:
    if spec.respelt:
        raise InputError(
            f"Column {quoted(spec.name)} is read as the first release of Deciban read it, which an export cannot do. "
            "Train the model again."
        )
    size = 0 if spec.percent or not seen.numbers or seen.words > seen.numbers + seen.dates else seen.size()
    return {
        "name": spec.name,
        "role": role_for_scoring(spec, seen),
        "missing": spec.missing,
        "decimal": spec.decimal,
        "dates": spec.dates,
        "unit": spec.unit,
        "percent": None if 1 < size <= 3 else 1 if size > 3 else 100,
        "largest": spec.percent,
    }


def _to_builtin(value: Any) -> Any:
    """Whole numbers are written without a point, as most counts are."""
    array = np.asarray(value)
    is_whole = array.dtype.kind == "f" and ((array % 1 == 0) & (np.abs(array) < 2**53)).all()
    return (array.astype(np.int64) if is_whole else array).tolist()


def to_json(description: Description) -> str:
    """In ASCII, so that it means the same under any encoding."""
    reads_text = any("recipe" in term for term in description["terms"])
    whole = {**description, "alphabet": describe_alphabet() if reads_text else None}
    return json.dumps(whole, default=_to_builtin, separators=(",", ":"), allow_nan=False)
