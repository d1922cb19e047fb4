"""The routes of the labelling screen, over a `Labeller`. Sending a request again changes nothing more.

The page names a row by its id, which still means that row after a restart on a pile in another order.
"""

from __future__ import annotations

import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Literal

from fastapi import Request, Response
from pydantic import Field
from starlette.exceptions import HTTPException

from deciban.data.labels import Label
from deciban.display import DECIBANS, shorten
from deciban.errors import InputError
from deciban.labelling import Labeller, Row, Step
from deciban.labelling.questions import SURE
from deciban.schema import names
from deciban.scoring.explanation import Explanation
from deciban.web import views, wire
from deciban.web.views import Json
from deciban.writers.jsontext import key_of

ROWS_LISTED = 30
REASONS_SHOWN = 6
POINTS_DRAWN = 200
CHARACTERS_SHOWN, CHARACTERS_LISTED = 20_000, 160

router = wire.routes("/label", "page")


class Tab(wire.Body):
    tab: str = Field(
        max_length=100, description="Each tab gets rows of its own, and undoes its own steps first."
    )


class Action(wire.Body):
    name: Literal["label", "keep", "skip", "unskip", "rename", "undo"]
    id: str = ""
    label: str = ""
    old_label: str = ""
    step: int = 0


class Move(Tab):
    action: Action | None = None
    show: str | None = Field(None, description="The id of the row to show next, if not the suggested one.")


class Search(wire.Body):
    text: str = Field("", max_length=500)
    label: str | None = None


class Export(wire.Body):
    format: Literal["csv", "jsonl", "parquet"]
    predictions: bool


def _get_labeller(request: Request) -> Labeller:
    if request.app.state.labeller is None:
        raise HTTPException(
            404, "This server has no rows to label. Start it as 'deciban label DATA -o MODEL'."
        )
    return request.app.state.labeller


def _spell(label: Label | None) -> str | None:
    return None if label is None else key_of(label)


def _excerpt(labeller: Labeller, position: int, word: str = "") -> str:
    """The start of a row, or the part of it that holds `word`."""
    text = " · ".join(filter(None, labeller.pile.read_cells(position).values()))
    start = min(text.lower().find(word.lower()) - CHARACTERS_LISTED // 4, len(text) - CHARACTERS_LISTED)
    start = text.find(" ", start, start + 20) + 1 or start if start > 0 else 0
    return "…" * bool(start) + shorten(text[start:], CHARACTERS_LISTED)


def _describe_step(labeller: Labeller, step: Step | None) -> Json | None:
    if step is None:
        return None
    key = None if step.action in ("rename", "unskip") else next(iter(step.before))
    return {
        "number": step.number,
        "action": step.action,
        "label": _spell(step.label),
        "old_label": _spell(step.old_label),
        "id": key,
        "excerpt": key and _excerpt(labeller, labeller.pile.positions[key]),
    }


def _describe_guess(guess: Explanation | None) -> Json | None:
    if guess is None or guess.probabilities is None:
        return None
    order, classes = views.rank_classes(guess, guess.joint), list(guess.probabilities)
    chances = views.find_probabilities(guess, guess.joint, order)
    totals: dict[tuple[str, str], float] = defaultdict(float)
    for part in guess.parts:
        totals[part.column, part.text[: views.LONGEST_TEXT]] += part.log_odds
    reasons = sorted((key for key in totals if key[0] and totals[key] > 0), key=lambda key: -totals[key])
    return {
        "label": _spell(guess.label),
        "against": _spell(guess.against),
        "status": guess.status,
        "meaning": None if guess.meaning is None else DECIBANS * guess.meaning,
        "ranking": [[key_of(classes[at]), chance] for at, chance in zip(order, chances, strict=True)],
        "reasons": [{"column": column, "text": text} for column, text in reasons[:REASONS_SHOWN]],
    }


def _describe_row(labeller: Labeller, row: Row) -> Json:
    evidence = {cell["column"]: cell for cell in views.cells(row.guess.parts, ())} if row.guess else {}
    own_names = names.match(evidence, row.cells)
    cells = []
    for name, text in row.cells.items():
        cell = evidence.get(own_names.get(name, ""), {})
        if cell.get("marks"):  # They count in the text as the model got it, which may have lost its padding.
            text = labeller.pile.read_text(row.position, name)
        marks = [mark for mark in cell.get("marks", ()) if mark["end"] <= CHARACTERS_SHOWN]
        cells.append(
            {
                "column": name,
                "text": text and text[:CHARACTERS_SHOWN],
                "hidden": max(len(text or "") - CHARACTERS_SHOWN, 0),
                "decibans": cell.get("decibans"),
                "marks": marks,
            }
        )
    return {
        "id": labeller.pile.ids[row.position],
        "number": row.position + 1,
        "label": _spell(row.label),
        "cells": cells,
        "guess": _describe_guess(row.guess),
    }


def _act(labeller: Labeller, action: Action, tab: str) -> Step | None:
    if action.name == "undo":
        return labeller.undo(action.step)
    if action.name == "unskip":
        return labeller.unskip(tab)
    if action.name == "rename":
        classes = [key_of(label) for label in labeller.model.classes]
        is_done = action.old_label not in classes and action.label.strip() in classes
        return None if is_done else labeller.rename(action.old_label, action.label, tab)
    if (position := labeller.pile.positions.get(action.id)) is None:
        raise InputError("That row is not in the pile that the server has now.")
    if action.name == "label":
        return labeller.label(position, action.label, tab)
    return labeller.keep(position, tab) if action.name == "keep" else labeller.skip(position, tab)


@router.post("/progress", response_model=None)
def progress(request: Request, body: Tab) -> Json:
    """The counts, the classes, the curve, and the step that this tab would undo."""
    labeller = _get_labeller(request)
    found = labeller.progress()
    points = found.curve[:: -(len(found.curve) // POINTS_DRAWN + 1)][::-1]
    return {
        **{name: getattr(found, name) for name in ("labelled", "skipped", "left", "is_busy", "trouble")},
        "classes": [
            {"label": key_of(label), "rows": rows, "is_all_here": rows == found.given.get(label)}
            for label, rows in found.classes.items()
        ],
        "curve": [point._asdict() for point in points],
        "sure_from": SURE,
        "last": _describe_step(labeller, labeller.get_last_step(body.tab)),
    }


@router.post("/move", response_model=None)
def move(request: Request, body: Move) -> Json:
    """Take a step, if one is given, and once it is on disk answer with the row to show."""
    labeller = _get_labeller(request)
    if body.action:
        _act(labeller, body.action, body.tab)
    position = labeller.pile.positions.get(body.show or "")
    row = labeller.next(body.tab) if position is None else labeller.show(position)
    return {
        "row": row and _describe_row(labeller, row),
        "progress": progress(request, body),
    }


@router.post("/search", response_model=None)
def search_pile(request: Request, body: Search) -> Json:
    """The first rows that hold some words, or that have a label."""
    labeller = _get_labeller(request)
    found, word = labeller.search(body.text, body.label), next(iter(body.text.split()), "")
    rows = [
        {
            "id": labeller.pile.ids[at],
            "excerpt": _excerpt(labeller, at, word),
            "label": _spell(labeller.get_label(at)),
        }
        for at in found[:ROWS_LISTED]
    ]
    return {"count": len(found), "rows": rows}


@router.post("/doubts", response_model=None)
def doubts(request: Request) -> Json:
    """The labels that the model doubts most."""
    labeller = _get_labeller(request)
    found = labeller.doubts()
    rows = [
        {
            "id": labeller.pile.ids[doubt.position],
            "excerpt": _excerpt(labeller, doubt.position),
            "label": key_of(doubt.label),
            "suggested": key_of(doubt.suggested),
            "probability": min(doubt.probability, views.ALMOST_SURE),
        }
        for doubt in found[:ROWS_LISTED]
    ]
    return {"count": len(found), "rows": rows}


@router.post("/export", response_model=None)
def export(request: Request, body: Export) -> Response:
    """A file of the labelled rows, or of all rows with predictions."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"rows.{body.format}")
        _get_labeller(request).export(path, body.predictions)
        return Response(path.read_bytes(), media_type="application/octet-stream")
