"""What suggested rows gain over random ones, and what unlabelled rows add."""

from __future__ import annotations

import warnings

from deciban import DataWarning
from tests.accuracy.few_labels import (
    SUGGEST_SETS,
    UNLABELLED_SETS,
    Outcome,
    average,
    try_suggesting,
    try_unlabelled,
)

SEEDS = (0, 1)
LABELS, LABELS_EACH = (100, 200, 400), (5, 10, 20, 50)


def _tabulate(found: dict[str, list[Outcome]], usual: str, ours: str) -> list[list[str]]:
    found = {**found, "**Mean**": [average(outcomes) for outcomes in found.values()]}
    rows = [["Set", usual, ours, "Gain", "Least gain", "ECE", "Announced"]]
    for name, outcomes in found.items():
        mean, least = average(outcomes), min(each.gain for each in outcomes)
        accuracies = f"{mean.usual:.1f}", f"{mean.ours:.1f}", f"{mean.gain:+.1f}", f"{least:+.1f}"
        error = average(each._replace(announced=each.announced - each.ours) for each in outcomes).announced
        rows.append([name, *accuracies, f"{mean.ece:.3f}", f"{error:+.1f}"])
    return rows


def _try_suggesting(name: str) -> list[Outcome]:
    times = 3 if name == "banking77" else 1
    budgets = [times * labels for labels in LABELS]
    return [outcome for seed in range(4) for outcome in try_suggesting(name, seed, budgets, times * 20)]


def table(name: str) -> list[list[str]]:
    """The rows of a table for people. `name` is "suggest", "unlabelled" or "unequal"."""
    warnings.simplefilter("ignore", DataWarning)
    if name == "suggest":
        return _tabulate({name: _try_suggesting(name) for name in SUGGEST_SETS}, "Random", "Suggested")
    is_unequal = name == "unequal"
    # Each size has a draw of its own. Unequal classes get every other size.
    runs = [(seed + each, each) for each in LABELS_EACH[:: 1 + is_unequal] for seed in SEEDS]
    found = {
        name: [try_unlabelled(name, seed, each, unequal=is_unequal) for seed, each in runs]
        for name in UNLABELLED_SETS
    }
    return _tabulate(found, "Without", "With")
