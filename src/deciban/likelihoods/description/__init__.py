"""The parts of an export that several likelihoods share. docs/export.md defines the format."""

from __future__ import annotations

from typing import Any

import numpy as np

from deciban.data.arrays import Codes, Floats, Keys, Positions, ranges
from deciban.data.cells import Numbers
from deciban.kernels.joint.axes import OTHERS, spans
from deciban.kernels.scan import Recipe
from deciban.statistics.joint.axes import ANY_DATE, GAP, Axis

#: Plain data: lists, dicts, strings, numbers and NumPy arrays.
Description = dict[str, Any]
#: Stands for the log of 0, which neither JSON nor SQL can write.
RULED_OUT = -1e200


def shorten_keys(keys: Keys) -> Keys:
    """The top 52 bits of each key and its lowest, so that a float holds it exactly."""
    return keys >> np.uint64(12) << np.uint64(1) | keys & np.uint64(1)


def describe_table(keys: Keys, starts: Positions, classes: Codes, values: Floats) -> Description:
    """Values by key and class, in order of key. Those of keys[i] lie from starts[i] up to starts[i + 1]."""
    order = np.argsort(keys, kind="stable")
    cells = ranges(starts[:-1][order], starts[1:][order])
    return {
        "keys": keys[order],
        "sizes": np.diff(starts)[order],
        "classes": classes[cells],
        "values": values[cells],
    }


def describe_recipe(recipe: Recipe) -> Description:
    return {
        name: getattr(recipe, name)
        for name in ("signs", "longest_run", "short_text", "fading", "always", "bare")
    }


def describe_axis(column: str, axis: Axis) -> Description:
    """Where one slot of numbers gives way to the next, and what the other slots stand for."""
    starts = spans(axis.keys[: axis.numbers], *axis.grid)[:, 0]
    low, high = starts[:-1], starts[1:]
    # Halve each stretch until its ends are neighbouring floats, with the change of slot between them.
    while ((low < (middle := low / 2 + high / 2)) & (middle < high)).any():
        is_past = axis.place(Numbers(middle), nearest=True) > np.arange(len(middle))
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    names = {int(ANY_DATE): "date", int(GAP): "gap"}
    others = [names.get(key, key - int(OTHERS)) for key in axis.keys[axis.numbers :].tolist()]
    return {"column": column, "numbers": axis.numbers, "cuts": high, "others": others}
