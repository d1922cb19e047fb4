"""The one route by which the page changes a model. Sending a request again changes nothing more."""

from __future__ import annotations

from typing import Any

from fastapi import Request
from pydantic import Field

from deciban.data.labels import Label
from deciban.model import Model
from deciban.tagging.model import TagModel
from deciban.web import form, tags, wire
from deciban.web.rows import Row, parse_label
from deciban.web.served import served_by
from deciban.web.views import Json
from deciban.writers.jsontext import key_of

router = wire.routes("/explore", "page")


class Correction(wire.Body):
    id: str = Field(min_length=1, max_length=200)
    row: Row = Field(examples=[{"text": "free money"}])
    label: str | None = Field(description="The class that the row is to have, or null to take the row out.")


def _find_chance(model: Model, row: Any, label: Label) -> float | None:
    if label not in model.classes or len(model.classes) < 2:
        return None
    return (model.decide([row])[0].probabilities or {}).get(label)


@router.post("/correct", response_model=None)
async def correct(request: Request, body: Correction) -> Json:
    """Learn, move or forget the row of this id. `before` and `after` are its chances of having the class."""

    def change(model: Model) -> Json:
        row = form.parse_row(model, body.row)
        if body.label is None:
            [learnt_as] = model.labels_of([body.id])
            if learnt_as is not None:
                model.forget([row], [learnt_as], ids=[body.id])
            return {"label": None, "before": None, "after": None, "notes": []}
        if isinstance(model, TagModel):
            return tags.correct(model, row, body.id, body.label)
        label = parse_label(model, body.label, "label")
        before = _find_chance(model, row, label)
        if (time := model.settings.time) and isinstance(row, dict) and model.labels_of([body.id]) == [None]:
            # The form has no time, so a new row is as new as the model's newest.
            row = {time: model.summary().get("newest"), **row}
        learnt = model.learn([row], [label], ids=[body.id])
        return {
            "label": key_of(label),
            "before": None if learnt.repeated else before,
            "after": _find_chance(model, row, label),
            "notes": learnt.notes,
        }

    return await served_by(request).update(change)
