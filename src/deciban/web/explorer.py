"""The routes that the page calls to ask about a row. They change nothing."""

from __future__ import annotations

import collections
import math
import zlib
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import Request
from pydantic import Field

from deciban.data.arrays import Floats
from deciban.errors import InputError
from deciban.model import Model
from deciban.scoring.decisions import MIN_FAMILIARITY, Decision, place_of
from deciban.tagging.model import TagModel
from deciban.web import form, pieces, tags, toys, views, wire, working
from deciban.web.rows import Row
from deciban.web.served import served_by
from deciban.web.views import Json, Pair
from deciban.writers.jsontext import key_of

VALUES_OFFERED = 1_000
#: A number column with no more values than this is shown value by value.
FEW_VALUES = 15

router = wire.routes("/explore", "page")


class About(wire.Body):
    toy: toys.Toy | None = Field(None, description="A lesson's training set, in place of the served model.")


class Prior(wire.Body):
    label: str
    probability: float = Field(gt=0, lt=1)


class Question(About):
    row: Row = Field(examples=[{"text": "free money"}])
    mode: Literal["calibrated", "plain"] = "calibrated"
    pair: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    alpha: Annotated[float, Field(ge=0, le=1e6)] | None = None
    prior: Prior | None = None
    counting: Literal["multinomial", "binarized", "bernoulli"] | None = None
    tag: str | None = Field(None, description="For a model of tags, the one to explain.")


class Turn(About):
    turn: int = Field(0, ge=0)


def find_model(request: Request, about: About) -> Model:
    return toys.model_of(about.toy) if about.toy else served_by(request).file.snapshot()


def find_class(model: Model, name: str) -> int:
    return place_of(model.parse_label(name), model.classes, "The request")


def _size(model: Model) -> Json:
    """`shape` is a checksum of the classes and columns. When it changes, the page updates its controls."""
    summary = model.summary()
    shape = zlib.crc32(ascii([model.classes, summary["columns"], modes_of(model)]).encode())
    return {"rows": summary["rows"], "features": summary["features"], "shape": shape}


def modes_of(model: Model) -> list[str]:
    if model.settings.tags and not model.settings.plain:
        return ["calibrated"]
    return ["plain"] if model.settings.plain and model.calibration is None else ["calibrated", "plain"]


def _slider(values: list[float]) -> Json | None:
    """About a hundred round steps that cover the values, or whole steps for a few whole numbers."""
    low, high = round(values[0], 12), round(values[-1], 12)
    if not 1e-12 < high - low < 1e15:
        return None
    digits = -math.floor(math.log10((high - low) / 30))
    ends_are_whole = low.is_integer() and high.is_integer()
    if (ends_are_whole and high - low >= 5) or all(value.is_integer() for value in values):
        digits = min(digits, 0)
    step = 10.0**-digits
    ends = (math.floor(low / step), math.ceil(high / step))
    return {"min": round(ends[0] * step, digits), "max": round(ends[1] * step, digits), "step": step}


def _columns(model: Model) -> list[Json]:
    if not model.can_predict:
        return []
    kinds, weights, columns = model.kinds(), model.column_weights(), []
    specs = model.schema.specs
    for name, likelihood in model.summary()["columns"].items():
        # Number columns of the input may be read as counts, several of them as one column of the model.
        counted = name not in specs or bool(specs[name].sources)
        kind = "number" if counted else kinds[name]
        weight = weights.get(name, weights.get("counts", 1.0))
        column: Json = {"name": name, "kind": kind, "likelihood": likelihood, "weight": weight}
        column["charted"] = not counted and kind in ("category", "number", "date")
        if kind == "category":
            column["values"] = sorted(model.distribution(name, VALUES_OFFERED).values)
        if kind == "number" and column["charted"]:
            column["unit"] = form.name_unit(model, name)
            values = model.distribution(name, FEW_VALUES + 1).values
            column["range"] = _slider(form.show_numbers(model, name, values)) if values else None
        columns.append(column)
    return columns


@router.post("/overview", response_model=None)
def overview(request: Request, body: About) -> Json:
    """What the page needs to build its controls. `model` is null on a server that has only the lessons."""
    served = request.app.state.served
    if body.toy is None and served is None:
        return {"model": None}
    model = find_model(request, body)
    found = {
        "name": body.toy or served.name,
        "can_learn": body.toy is None and served.allow_learn,
        "can_label": body.toy is None and request.app.state.labeller is not None,
        # A column that is only called "label" does not say what the classes mean.
        "label": None if model.settings.label_column == "label" else model.settings.label_column,
        "tags": model.settings.tags,
        "is_calibrated": model.calibration is not None,
        "modes": modes_of(model),
        "classes": [{"label": key_of(label), "rows": rows} for label, rows in model.class_rows.items()],
        "columns": _columns(model),
        **_size(model),
    }
    if body.toy:
        rows, labels = toys.rows_of(body.toy)
        same = collections.Counter(zip((tuple(row.values()) for row in rows), labels, strict=True))
        found["training"] = [
            {"cells": cells, "label": label, "times": n} for (cells, label), n in same.items()
        ]
    return {"model": found}


def _caveat(model: Model, adjusted: Model) -> str | None:
    """Why the answer that the page calls calibrated may not be."""
    if adjusted.settings.smoothing != model.settings.smoothing:
        return "other_alpha"
    return None if model.is_tuned or model.calibration is not None else "unfitted"


def _choose_pair(model: Model, names: list[str] | None, decision: Decision, scores: Floats) -> Pair:
    """The classes that are named, or else the best two. A model of two classes keeps them on their sides."""
    if names is not None:
        left, right = (find_class(model, name) for name in names)
    else:
        right, left = views.rank_classes(decision, scores)[:2] if len(model.classes) > 2 else (1, 0)
    if left == right:
        raise InputError("pair names one class twice. Give two different ones.")
    return left, right


def _judge_familiarity(model: Model, row: Any, decision: Decision) -> Json | None:
    if decision.familiarity is None or decision.status == "no_evidence":
        return None
    strange = form.explain(model, row).unfamiliar if decision.status == "unfamiliar" else []
    return {"rank": decision.familiarity, "least": MIN_FAMILIARITY, "strange": strange}


@router.post("/answer", response_model=None)
def answer(request: Request, body: Question) -> Json:
    """The plain and the calibrated answer for a row, and one of them explained for two classes."""
    model = find_model(request, body)
    row, classes = form.parse_row(model, body.row), model.classes
    if isinstance(model, TagModel):
        return {**_size(model), **tags.answer(model, row, body.tag)}
    priors = None if body.prior is None else {model.parse_label(body.prior.label): body.prior.probability}
    own = model if body.alpha is None and priors is None else model.adjusted(body.alpha, priors)
    plain = own if modes_of(own) == ["plain"] and body.counting is None else own.textbook(body.counting)
    # A plain model's calibration holds only for the alpha that it was fitted with.
    models = {mode: plain if mode == "plain" else own for mode in modes_of(own)}
    mode = body.mode if body.mode in models else "plain"
    results = {name: (each.decide([row])[0], each.joint_log_proba([row])[0]) for name, each in models.items()}
    familiarity = _judge_familiarity(own, row, results["calibrated"][0]) if "calibrated" in results else None

    shown, pair = models[mode], _choose_pair(model, body.pair, *results[mode])
    found = form.explain(shown, row, against=classes[pair[0]], label=classes[pair[1]])
    kinds, read_as = model.kinds(), plain.summary()["columns"]
    layout = views.Layout(
        [key_of(classes[at]) for at in pair],
        pair,
        among_many=len(classes) > 2,
        with_columns=len(read_as) > 1 or "text" not in kinds.values(),
        is_biased=not shown.settings.plain and not np.array_equal(found.log_priors, shown.log_priors),
    )
    evidence = pieces.gather(found)
    calibration = next((part.log_odds for part in found.parts if not part.column), None)
    return {
        **_size(model),
        "mode": mode,
        "caveat": _caveat(model, own),
        "answers": [views.answer(name, *result) for name, result in results.items()],
        "familiarity": familiarity,
        "walk": views.walk(found.prior, evidence, layout, calibration),
        "combinations": views.combinations(found.strongest_combinations),
        "cells": views.cells(found.parts, set(familiarity["strange"] if familiarity else ())),
        "working": working.lay_out(found, evidence, layout, shown),
        "fractions": working.derive_fractions(shown, row, found, pair)
        if body.toy and mode == "plain"
        else [],
        "settings": {
            "alpha": own.settings.smoothing,
            "prior": {"label": layout.names[1], "probability": math.exp(shown.log_priors[pair[1]])},
            "counting": next((read_as[name] for name in read_as if kinds.get(name) == "text"), None),
        },
    }


@router.post("/example", response_model=None)
def example(request: Request, body: Turn) -> Json:
    """A row to start from, made of what is typical of a class. Each turn takes the next class."""
    model = find_model(request, body)
    row: Json = {}
    for column in _columns(model):
        name, at = column["name"], body.turn % len(model.classes)
        if column["kind"] == "text":
            [features] = model.telling(4, [model.classes[at]], name).values()
            row[name] = " ".join(feature.name for feature in features)
        elif column["kind"] == "vector":
            row[name] = ""
        elif not column["charted"]:
            row[name] = "0:2" if column["kind"] == "counts" else 1
        elif column["kind"] != "date":
            _, values, likelihoods = model.distribution(name)
            if values:
                values = form.show_numbers(model, name, values) if column["kind"] == "number" else values
                row[name] = values[int(likelihoods[:, at].argmax())]
            if column.get("range"):
                row[name] = round(row[name], -round(math.log10(column["range"]["step"])))
    return {"row": row}
