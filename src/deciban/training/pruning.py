"""Drops the features that are rare, stale or weak."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral

import numpy as np

from deciban.data.arrays import Floats, Mask
from deciban.display import quoted
from deciban.errors import InputError
from deciban.likelihoods.base import JOINT
from deciban.schema.settings import is_between
from deciban.statistics.counts import VIEWS, Counts
from deciban.statistics.table import SEEN
from deciban.statistics.tally import Tally

#: The other views repeat what the words say, and combinations what the columns say, so their features are worth less.
_WORTH = {"pairs": 0.5, "gapped": 0.2, "grams": 0.1, "long_grams": 0.1, "combinations": 0.001}
_COMBINED = JOINT, "combinations"


def _worth(view: str, kind: str | None) -> float:
    """A category's words speak only for values that it has never had."""
    return _WORTH.get(view, 1) * (0.01 if kind == "category" and view != "values" else 1)


def information(counts: Counts, classes: int) -> Floats:
    """What each feature says about the class: the sum of k_c log(p_c / s_c), smoothed."""
    table, totals = counts.whole(), counts.totals.by_class(classes) + 0.5
    rows, shares = table.values[:, 0], (totals / totals.sum())[table.classes]
    everyone = table.by_cell(table.by_feature(rows))
    return table.by_feature(rows * np.log((rows / shares + 2) / (everyone + 2)))


def _common(counts: Counts, min_count: float, seen_since: int | None, spare: float) -> Mask:
    table = counts.whole()
    rows = table.by_feature(table.values[:, 0])
    kept = rows >= min_count
    if seen_since is not None:
        seen = table.by_feature(table.mark(SEEN), np.maximum)
        kept &= (seen >= seen_since) | (seen == 0) | (rows >= spare)
    return kept


def _list_tables(tally: Tally) -> dict[tuple[str, str], Counts]:
    tables = {
        (name, view): counts
        for name, column in tally.columns.items()
        for view, counts in column.tables().items()
        if view in (*VIEWS, "values")
    }
    return {**tables, _COMBINED: tally.combinations.counts}


def prune(
    tally: Tally,
    min_count: float,
    max_features: int | None = None,
    seen_since: int | None = None,
    spare: float = np.inf,
) -> Tally:
    """Keeps the features of at least `min_count` rows, and of those the `max_features` most telling.

    With `seen_since`, a feature that was last learnt before that day goes too, unless `spare` rows hold it.
    If none goes, nothing changes.
    """
    if not is_between(min_count, 0, 1e300):
        raise InputError(f"min_count must be a number, 0 or more; got {quoted(min_count)}.")
    if max_features is not None and (not isinstance(max_features, Integral) or max_features < 1):
        raise InputError(f"max_features must be a whole number, 1 or more; got {quoted(max_features)}.")
    columns = dict(tally.columns)
    tables = _list_tables(tally.present)
    kept = {key: _common(counts, min_count, seen_since, spare) for key, counts in tables.items()}
    if max_features is not None and sum(int(mask.sum()) for mask in kept.values()) > max_features:
        worth = [
            np.where(
                kept[name, view],
                _worth(view, tally.kinds.get(name)) * information(counts, len(tally.labels)),
                -np.inf,
            )
            for (name, view), counts in tables.items()
        ]
        best = np.zeros(sum(map(len, worth)), bool)
        best[np.argsort(-np.round(np.concatenate(worth), 9), kind="stable")[:max_features]] = True
        kept = dict(zip(tables, np.split(best, np.cumsum([len(part) for part in worth])[:-1]), strict=True))
    if all(mask.all() for mask in kept.values()):
        return tally
    tables = _list_tables(tally)
    del tables[_COMBINED]
    for (name, view), counts in tables.items():
        smaller = counts.pruned(kept[name, view], tally.epoch + 1)
        columns[name] = replace(columns[name], statistics={**columns[name].statistics, view: smaller})
    combinations = tally.combinations.pruned(kept[_COMBINED])
    return replace(tally, columns=columns, combinations=combinations, epoch=tally.epoch + 1)
