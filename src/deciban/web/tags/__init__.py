"""What the explorer shows of a model of tags: a row's tags, and one of them explained against the rest."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from deciban.errors import InputError
from deciban.scoring.explanation import Term
from deciban.tagging.decisions import TagExplanation
from deciban.tagging.model import TagModel
from deciban.web import form, pieces, views, working
from deciban.web.rows import parse_labels
from deciban.web.views import Json
from deciban.writers.jsontext import key_of

#: Beside the row's tags, so many of the likeliest others are shown.
OTHERS_SHOWN, MOST_SHOWN = 3, 20
#: A tag's explanation has the tag first. On the page it stands on the right.
_PAIR = 1, 0


def _describe_tags(model: TagModel, found: TagExplanation, mode: str) -> Json:
    assert found.probabilities is not None and found.label is not None
    chances, cutoffs = found.probabilities, model.cutoffs
    others = [tag for tag in sorted(chances, key=lambda tag: -chances[tag]) if tag not in found.labels]
    shown = dict.fromkeys([*found.labels[:MOST_SHOWN], *others[:OTHERS_SHOWN], found.label])
    top = [
        {"label": key_of(tag), "probability": min(chances[tag], views.ALMOST_SURE), "cutoff": cutoffs[tag]}
        for tag in shown
    ]
    return {"mode": mode, "labels": [*map(key_of, found.labels)], "status": found.status, "top": top}


def answer(model: TagModel, row: Any, tag: str | None) -> Json:
    """As the explorer's answer for one label, but with the row's tags. `tag` is explained, or else the likeliest."""
    found = form.explain(model, row, label=None if tag is None else model.parse_label(tag))
    assert isinstance(found, TagExplanation) and found.label is not None
    mode, name = "plain" if model.settings.plain else "calibrated", key_of(found.label)
    layout = views.Layout(
        [f"not {name}", name],
        _PAIR,
        with_columns=list(model.kinds().values()) != ["text"],
        is_biased=model.is_tuned and found.status != "no_evidence",
    )
    evidence, rows = pieces.gather(found), model.class_rows[found.label]
    prior = Term("", layout.prior_title, "", found.log_priors, np.array([rows, model.rows - rows]))
    walk = views.walk(found.prior, evidence, layout)
    chance = walk["steps"][-1]["probability"]
    totals = {"product": False, "probabilities": [1 - chance, chance], "others": None}
    return {
        "mode": mode,
        "caveat": None if model.is_tuned else "unfitted",
        "answers": [_describe_tags(model, found, mode)],
        "familiarity": None,
        "walk": walk,
        "combinations": [],
        "cells": views.cells(found.parts, ()),
        "working": working.list_lines(found, prior, evidence, layout) | totals,
        "fractions": [],
    }


def correct(model: TagModel, row: Any, row_id: str, label: str) -> Json:
    """Learn a row under an id. `label` is the JSON of its tags, so that the page can treat it as it does a class."""
    try:
        [tags] = parse_labels(model, [json.loads(label)])
    except (json.JSONDecodeError, RecursionError):
        raise InputError("For a model of tags, label is the JSON of a list of them.") from None
    notes = model.learn([row], [tags], ids=[row_id]).notes
    return {"label": label, "before": None, "after": None, "notes": notes}
