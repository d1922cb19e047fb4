"""What `train`, `learn`, `inspect` and the other commands say about a model."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from deciban.cli import console
from deciban.cli.console import Styled
from deciban.display import format_count, percent, plural
from deciban.model import Model


def describe_size(model: Model) -> str:
    """Such as "160 rows in 4 classes"."""
    if model.settings.tags:
        return f"{plural(model.rows, 'row')} with {plural(len(model.classes), 'tag')}"
    return f"{plural(model.rows, 'row')} in {plural(len(model.classes), 'class', 'classes')}"


def describe_file(model: Model, path: str) -> str:
    """Such as "160 rows in 4 classes, 900 features, 45 kB"."""
    amount = float(os.stat(path).st_size)
    for unit in ("kB", "MB", "GB"):
        amount /= 1000
        if amount < 1000 or unit == "GB":
            break
    features = plural(model.summary()["features"], "feature")
    return f"{describe_size(model)}, {features}, {amount:,.{1 if amount < 10 else 0}f} {unit}"


def show_saved(model: Model, path: str) -> None:
    console.say("Saved ", Styled(path, bold=True), f": {describe_file(model, path)}.")


def show_changed(model: Model, path: str, what: str, json: bool, **facts: Any) -> None:
    """The result of a command that changed the model at `path` in place."""
    if json:
        console.say_json(model.summary() | facts)
    else:
        console.paragraph(f"{what} {path} has {describe_size(model)}.")


def rank_classes(model: Model) -> list[Any]:
    rows = model.class_rows
    return sorted(model.classes, key=lambda label: -rows[label])


def show_classes(model: Model, limit: int | None = 12) -> None:
    """Print the commonest classes with their rows."""
    counts, total = model.class_rows, model.rows
    rows = [
        [console.clip(str(label), 60), format_count(counts[label]), percent(counts[label] / total)]
        for label in rank_classes(model)[:limit]
    ]
    console.say()
    console.table(rows, ["tag" if model.settings.tags else "class", "rows", "share"], "lrr")
    console.say_more(len(counts) - len(rows), "'deciban inspect --all'")
    if guessed := model.summary().get("guessed_rows"):
        console.paragraph(f"Apart from these, it has guessed counts that weigh {plural(guessed, 'row')}.")


def show_columns(model: Model, weights: Mapping[str, float] | None = None, limit: int | None = 40) -> None:
    """Print how each column is treated."""
    likelihoods = model.summary()["columns"]
    rows: list[list[console.Cell]] = []
    for name, kind in model.kinds().items():
        if kind == "identifier":
            rows.append([console.clip(name, 40), kind, Styled("not counted", dim=True)])
        else:
            weight = [f"{weights[name]:.2f}"] if weights and name in weights else []
            meaning = " + meaning" if kind == "text" and model.encoder else ""
            rows.append([console.clip(name, 40), kind, f"{likelihoods.get(name, '')}{meaning}", *weight])
    for name in model.settings.set_aside:
        role = {model.settings.id_column: "row id", model.settings.time: "time"}.get(name, "ignored")
        rows.append([console.clip(name, 40), role, Styled("not counted", dim=True)])
    console.say()
    console.table(rows[:limit], ["column", "kind", "likelihood", *(["weight"] if weights else [])], "lllr")
    console.say_more(len(rows) - len(rows[:limit]), "'deciban inspect --all'")
