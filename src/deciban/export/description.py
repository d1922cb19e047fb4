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
from deciban.tagging.model import TagModel
from deciban.tagging.scorer import TagScorer

#: Changes whenever a scorer of the last format would misread the data.
FORMAT = 1


def describe(model: Model) -> Description:
    """Arrays by class are in the order of "classes", which is that in which the model met them."""
    if model.settings.encoder is not None:
        raise InputError(
            f"This model reads text through the encoder {quoted(model.settings.encoder)}, a neural network that an "
            "export cannot run. Train it without --encoder."
        )
    schema = model.schema
    return {
        "format": FORMAT,
        "columns": [_describe_column(schema.specs[name], schema.seen[name]) for name in schema.used],
        "inputs": [*schema.specs, *schema.skipped],
        "text_column": "text" if "text" in schema.specs else schema.text_column,
        "marks": sorted(NUMBER_MARKS),
        **(_describe_tags(model.tag_scorer) if isinstance(model, TagModel) else _describe_classes(model)),
    }


def _describe_classes(model: Model) -> Description:
    scorer, labels, reference = model.scorer, model.tally.labels, model.weights.reference
    places, has_familiarity = np.argsort(scorer.order), reference.is_ready and model.settings.fits_weights
    return {
        "tags": False,
        "classes": list(labels),
        "order": scorer.order,
        "priors": np.maximum(scorer.starts[0, places], RULED_OUT),
        "starts": np.maximum(scorer.starts[1, places], RULED_OUT),
        "thresholds": [(model.threshold or {}).get(label, 0) for label in labels],
        "shift": np.maximum(scorer.shift[places], RULED_OUT),
        "calibration": model.calibration and model.calibration.describe(labels),
        "familiarity": {**reference.describe(), "least": MIN_FAMILIARITY} if has_familiarity else None,
        "terms": [
            term
            for block, each in scorer.likelihoods.items()
            for term in each.describe(scorer.weights[block])
        ],
    }


def _describe_tags(scorer: TagScorer) -> Description:
    """The first class is that of all rows. It is no tag, and its score means nothing."""
    weights, priors = np.pad(scorer.weights, ((1, 0), (0, 0))), np.append(0, scorer.log_priors)
    places = scorer.layout.places
    return {
        "tags": True,
        "classes": [None, *scorer.tags],
        "order": scorer.order + 1,
        "priors": priors,
        "starts": priors + weights[:, 0],
        "thresholds": np.append(1, scorer.cutoffs),
        "terms": [
            term
            for block, each in scorer.evidence.items()
            for term in each.describe(weights[:, places[block]])
        ],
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


def _reads_text(terms: list[Description]) -> bool:
    return any("recipe" in term or any(map(_reads_text, term.get("terms", ()))) for term in terms)


def to_json(description: Description) -> str:
    """In ASCII, so that it means the same under any encoding."""
    whole = {**description, "alphabet": describe_alphabet() if _reads_text(description["terms"]) else None}
    return json.dumps(whole, default=_to_builtin, separators=(",", ":"), allow_nan=False)
