"""The routes that the page calls to see which columns matter together. They change nothing."""

from __future__ import annotations

from typing import Annotated

from fastapi import Request
from pydantic import Field

from deciban.display import DECIBANS
from deciban.web import wire
from deciban.web.explorer import About, find_class, find_model
from deciban.web.views import Json
from deciban.writers.jsontext import key_of

PAIRS_LISTED = 8
VALUES_CHARTED = 8

router = wire.routes("/explore", "page")


class Chart(About):
    columns: Annotated[list[str], Field(min_length=2, max_length=2)]
    label: str | None = Field(None, description="By default, the class that the pair says most about.")


@router.post("/pairs", response_model=None)
def pairs(request: Request, body: About) -> Json:
    """The pairs of columns that say most together, beyond what each says alone."""
    return {"pairs": [pair.to_dict() for pair in find_model(request, body).pairs(PAIRS_LISTED)]}


@router.post("/heat-map", response_model=None)
def heat_map(request: Request, body: Chart) -> Json:
    """For each cell of a pair: its rows, one class's share of them, and the pair's evidence for that class."""
    model = find_model(request, body)
    found = model.heat_map(body.columns[0], body.columns[1], VALUES_CHARTED)
    at = found.focus if body.label is None else find_class(model, body.label)
    return {
        "columns": found.columns,
        "values": found.values,
        "label": key_of(found.classes[at]),
        "rows": found.rows.tolist(),
        "shares": found.shares[:, :, at].tolist(),
        "decibans": (DECIBANS * found.log_odds[:, :, at]).tolist(),
    }
