"""The routes that programs call: predict, explain, learn, forget, and the model's description."""

from __future__ import annotations

import asyncio
from typing import Annotated, Any, Literal

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict, Field

from deciban.errors import InputError
from deciban.model import Model
from deciban.web import limits, wire
from deciban.web.metrics import Metrics
from deciban.web.rows import (
    AnyLabel,
    LabelOrTags,
    Row,
    check_length,
    check_size,
    parse_label,
    parse_labels,
    parse_rows,
)
from deciban.web.served import served_by

#: Scoring this many bytes of text in plain mode takes about as long as passing them to a thread and back.
#: Larger requests go to threads, so they use every core and don't hold up small ones.
QUICK_WORK = 40_000
#: What a byte in the default mode, and a probability in the answer, cost in such bytes.
DEFAULT_MODE_WORK, PROBABILITY_WORK = 8, 20

Probability = Annotated[float, Field(ge=0, le=1)]
Rows = Annotated[list[Row], Field(json_schema_extra={"maxItems": limits.ROWS}, examples=[["free money"]])]

router = wire.routes("", "service")


class Predict(wire.Body):
    rows: Rows
    threshold: Probability | dict[str, Probability] | None = Field(
        None, description="A best class below this probability is unsure. An object gives one for each class."
    )
    costs: dict[str, dict[str, float]] | None = Field(
        None,
        description="{true class: {predicted class: cost}}. The answer is then the class of least expected cost.",
    )
    top: int | None = Field(
        None, ge=1, description="Each decision then lists so many of the likeliest classes."
    )
    min_familiarity: Probability | None = Field(
        None,
        description="A row with a lower familiarity is unfamiliar. The default is 0.02, and 0 turns that off.",
    )


class Explain(wire.Body):
    row: Row = Field(examples=["free money"])
    against: AnyLabel = Field(None, description="The class to compare with; by default the runner-up.")
    tag: AnyLabel = Field(
        None, description="For a model of tags, the one to explain; by default the likeliest."
    )


class Update(wire.Body):
    rows: Rows
    labels: list[LabelOrTags] = Field(
        examples=[["spam"]], description="For a model of tags, a list for each row."
    )
    ids: list[str | int] | None = Field(
        None, description="Learning an id again does nothing, and learning it under another label moves it."
    )


class Ranked(BaseModel):
    label: str | float | bool
    probability: float


class Decision(BaseModel):
    label: str | float | bool | None
    probabilities: dict[str, float] | None
    status: Literal["ok", "unsure", "tie", "no_evidence", "undefined", "unfamiliar"]
    familiarity: float | None = Field(
        description="The share of the training rows that looked no more familiar."
    )
    top: list[Ranked] | None = None


class TagDecision(BaseModel):
    """The answer of a model of tags."""

    labels: list[str | float | bool]
    probabilities: dict[str, float]
    status: Literal["ok", "no_evidence"]
    top: list[Ranked] | None = None


class Decisions(BaseModel):
    decisions: list[Decision | TagDecision]


class Evidence(BaseModel):
    column: str | None
    feature: str
    log_odds: float | None


class Explanation(Decision):
    """`prior` and the `evidence` add up to `log_odds`, the natural log of P(label) / P(against)."""

    against: str | float | bool | None
    log_odds: float | None
    prior: float | None
    unknown: list[str]
    unfamiliar: list[str]
    evidence: list[Evidence]


class TagExplanation(TagDecision):
    """`prior` and the `evidence` add up to `log_odds`, the natural log of the odds of the tag `label`."""

    label: str | float | bool
    cutoff: float
    against: str
    log_odds: float
    prior: float
    unknown: list[str]
    evidence: list[Evidence]


class Size(BaseModel):
    """The rows that the model holds now, in all and in each class."""

    rows: float
    classes: dict[str, float]


class Summary(Size):
    model_config = ConfigDict(extra="allow")

    columns: dict[str, str] = Field(description="Each column's likelihood.")
    kinds: dict[str, str]
    features: int
    plain: bool


class Learnt(Size):
    added: int
    moved: int
    repeated: int
    notes: list[str]


class Forgotten(Size):
    forgotten: int


def _decide(model: Model, body: Predict, metrics: Metrics) -> Response:
    if not body.rows:
        return wire.reply({"decisions": []})
    threshold: Any = body.threshold
    if isinstance(threshold, dict):
        threshold = {model.parse_label(name): least for name, least in threshold.items()}
    costs: Any = body.costs and {
        model.parse_label(true): {model.parse_label(name): cost for name, cost in row.items()}
        for true, row in body.costs.items()
    }
    rows = parse_rows(model, body.rows)
    decisions = model.decide(rows, threshold, costs, body.top, body.min_familiarity)
    metrics.count_decisions(decisions)
    return wire.reply_decisions(decisions)


@router.post("/predict", response_model=Decisions)
async def predict(request: Request, body: Predict) -> Response:
    """One decision for each row, in order."""
    model = await served_by(request).current()
    classes, metrics = len(model.classes), request.app.state.metrics
    check_size(body.rows, classes)
    work = len(await request.body()) * (1 if model.settings.plain else DEFAULT_MODE_WORK)
    # An encoder takes milliseconds over even one short text.
    if work + len(body.rows) * classes * PROBABILITY_WORK <= QUICK_WORK and model.settings.encoder is None:
        return _decide(model, body, metrics)
    return await asyncio.get_running_loop().run_in_executor(None, _decide, model, body, metrics)


@router.post("/explain", response_model=Explanation | TagExplanation)
def explain(request: Request, body: Explain) -> Response:
    """One decision, with every term that it added up."""
    model = served_by(request).file.snapshot()
    check_length(body.row, len(model.classes))
    [row] = parse_rows(model, [body.row], place="row")
    against = None if body.against is None else parse_label(model, body.against, "against")
    if body.tag is not None and not model.settings.tags:
        raise InputError("tag is for a model of tags, and this one has one label a row.")
    tag = None if body.tag is None else parse_label(model, body.tag, "tag")
    return wire.reply(model.explain(row, against, tag).to_dict(), nan="null")


def _examples(model: Model, body: Update) -> dict[str, Any]:
    for name, values in (("labels", body.labels), ("ids", body.ids)):
        if values is not None and len(values) != len(body.rows):
            raise InputError(
                f"There are {len(body.rows):,} rows but {len(values):,} {name}. Give one for each row."
            )
    return {
        "X": parse_rows(model, body.rows, learning=True),
        "y": parse_labels(model, body.labels),
        "ids": body.ids,
    }


def _count_rows(model: Model) -> dict[str, Any]:
    return {"rows": model.rows, "classes": model.class_rows}


@router.post("/learn", response_model=Learnt)
async def learn(request: Request, body: Update) -> dict[str, Any]:
    """Add the rows to the model file, all or none. The answer comes once they are on disk."""

    def change(model: Model) -> dict[str, Any]:
        examples = _examples(model, body)
        added, moved, repeated, _, notes = model.learn(**examples) if body.rows else (0, 0, 0, 0, [])
        return {"added": added, "moved": moved, "repeated": repeated, "notes": notes, **_count_rows(model)}

    return await served_by(request).update(change)


@router.post("/forget", response_model=Forgotten)
async def forget(request: Request, body: Update) -> dict[str, Any]:
    """Take rows that were learnt out of the model file, all or none."""

    def change(model: Model) -> dict[str, Any]:
        examples = _examples(model, body)
        forgotten = model.forget(**examples) if body.rows else 0
        return {"forgotten": forgotten, **_count_rows(model)}

    return await served_by(request).update(change)


@router.get("/model", response_model=Summary)
def describe(request: Request) -> dict[str, Any]:
    """The model's classes and columns."""
    return served_by(request).file.snapshot().summary()
