"""--threshold, --costs and --min-familiarity: the options that turn probabilities into a decision."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import click

from deciban.cli import options
from deciban.errors import InputError
from deciban.model import Model


def _parse_threshold(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> Any:
    if len(given) == 1 and "=" not in given[0]:
        return options.PROBABILITY.convert(given[0], param, ctx)
    return options.parse_class_probabilities(given, ctx, param) or None


#: Gives `threshold` and `costs_path`; see `build`.
rule_options = options.together(
    click.option(
        "--threshold",
        multiple=True,
        metavar="[CLASS=]P",
        callback=_parse_threshold,
        help="Mark a decision 'unsure' below this probability. Give one P, or one for each class.",
    ),
    click.option(
        "--costs",
        "costs_path",
        metavar="FILE",
        type=options.PATH,
        help="Choose the class of least expected cost. FILE is a table with a row for each true class "
        "and a column for each predicted one, or JSON: {true: {predicted: cost}}.",
    ),
)


familiarity_option = click.option(
    "--min-familiarity",
    type=options.PROBABILITY,
    metavar="F",
    help="Mark a row 'unfamiliar' if under this share of the training rows looked as strange. The default is 0.02, "
    "and 0 turns it off. Also adds the column familiarity.",
)


def build(model: Model, threshold: Any, costs_path: str | None) -> dict[str, Any]:
    """The keyword arguments of `model.decide` for the values of `rule_options`."""
    if isinstance(threshold, dict):
        threshold = {options.find_class(model, name, "--threshold"): p for name, p in threshold.items()}
    if costs_path is not None:
        model.require_one_label("--costs")
    return {"threshold": threshold, "costs": None if costs_path is None else _read_costs(model, costs_path)}


def _read_costs(model: Model, path: str) -> dict[Any, dict[Any, float]]:
    written = _read_json_costs(path) if path.lower().endswith(".json") else _read_table_costs(model, path)
    return {
        options.find_class(model, true, path): {
            options.find_class(model, predicted, path): cost for predicted, cost in row.items()
        }
        for true, row in written.items()
    }


def _read_json_costs(path: str) -> dict[str, dict[str, float]]:
    try:
        with open(path, "rb") as file:
            costs = json.load(file)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}.") from None
    if not isinstance(costs, dict) or not all(
        isinstance(row, dict) and all(type(cost) in (int, float) for cost in row.values())
        for row in costs.values()
    ):
        raise InputError(f'{path} is not a table of costs, such as {{"ham": {{"spam": 10}}}}.')
    return costs


def _read_table_costs(model: Model, path: str) -> dict[str, dict[str, float]]:
    from deciban.readers.options import Options
    from deciban.readers.source import Source
    from deciban.schema import names

    reading = Options(header=True)
    columns = Source(path, reading).columns
    classes = names.match(map(str, model.classes), columns)
    others = [column for column in columns if column not in classes]
    first = others[0] if others else columns[0]
    predicted = [classes.get(column, column) for column in columns if column != first]
    if not predicted:
        raise InputError(f"{path} needs a column of true classes, then one for each predicted class.")
    costs: dict[str, dict[str, float]] = {}
    for chunk in Source(path, reading, label=first, kinds=dict.fromkeys(predicted, "number")):
        assert chunk.labels is not None
        for i, (true, row) in enumerate(zip(chunk.labels.to_pylist(), chunk.table.to_pylist(), strict=True)):
            if true is None or true in costs:
                raise InputError(f"{chunk.place(i)}: each row of costs needs a true class of its own.")
            costs[true] = {name: cost for name, cost in row.items() if cost is not None}
    return costs
