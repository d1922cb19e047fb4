"""How much each column says about the class, read off the counts: its mutual information with it, in nats.

Fitted weights are no guide here. A column that matters can have none, because a combination has taken its place.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from deciban.data.arrays import Floats, Keys
from deciban.data.cells import MISSING
from deciban.display import DECIBANS
from deciban.likelihoods.discrete import M_CHOICES
from deciban.likelihoods.features.matrix import keys_of
from deciban.scoring.pairs import rank_pairs
from deciban.scoring.scorer import Scorer
from deciban.statistics.column import Column
from deciban.statistics.joint.scatter import PooledScatter
from deciban.statistics.moments import Moments
from deciban.statistics.table import Table

#: A column of numbers is tried in so many ranges of equally many rows.
RANGES = (2, 4, 8, 16, 32, 256)


def _measure_values(table: Table, unit: float) -> float:
    """For one value a row: how much likelier it makes a row's own class, with that row left out."""
    if not len(table):
        return 0.0
    rows, totals = table.values[:, 0], np.bincount(table.classes, table.values[:, 0])
    left, m = np.minimum(rows, unit), unit * M_CHOICES[:, None]
    share = (totals[table.classes] - left + unit / 2) / (totals.sum() - left + unit / 2 * len(totals))
    everyone = table.by_cell(table.by_feature(rows))
    return float((np.log(((rows - left) / share + m) / (everyone - left + m)) @ rows).max())


def _rank(bins: Table, ranges: int) -> Table:
    rows = bins.by_feature(bins.values[:, 0])
    middles = (np.cumsum(rows) - rows / 2) / rows.sum()
    return bins.rekeyed(bins.by_cell(middles * ranges).astype(np.uint64), bins.classes)


def _measure_moments(moments: Moments) -> float:
    """The log of how much narrower the numbers are within a class than in all, over all rows."""
    weights, pooled = moments.weights, moments.pooled.deviations
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(np.nansum(-weights * np.log(np.maximum(moments.deviations / pooled, 1e-3))))


def _measure_vectors(vectors: PooledScatter, unit: float) -> float:
    """The same for vectors, less what so many dimensions give by chance. Their covariance is shrunk to a sphere."""
    total, width = vectors.rows.sum(), vectors.width
    if not (sphere := vectors.scatter.trace() / max(total * width, 1e-300)):
        return 0.0
    within = (vectors.scatter + unit * width * sphere * np.eye(width)) / (total + unit * width)
    apart = (vectors.means - vectors.rows @ vectors.means / total) * np.sqrt(vectors.rows / total)[:, None]
    logs = np.linalg.slogdet(within + apart.T @ apart)[1] - np.linalg.slogdet(within)[1]
    return float(total * logs - unit * width * (len(apart) - 1)) / 2


def _measure_presence(table: Table, class_rows: Floats) -> Floats:
    """For each feature, from whether a row has it. Classes that never have it are summed in one term."""
    own, total = table.values[:, 0], class_rows.sum()
    rows, everyone = class_rows[table.classes], table.by_feature(own)
    usual = np.minimum(everyone / total, 1 - 1e-12)
    shares, lacking = table.by_cell(usual), np.maximum(rows - own, 1e-300)
    terms = own * np.log(own / rows / shares) + lacking * np.log(lacking / rows / (1 - shares))
    return table.by_feature(terms) - (total - table.by_feature(rows)) * np.log1p(-usual)


def _measure_sums(table: Table, class_rows: Floats) -> Floats:
    """For each feature of a matrix, from how its sum is shared out among the classes."""
    sums = table.values[:, 1]
    expected = table.by_cell(table.by_feature(sums)) * class_rows[table.classes] / class_rows.sum()
    return table.by_feature(sums * np.log(sums / expected))


def _list_measures(column: Column, kind: str, class_rows: Floats, unit: float) -> Iterator[float]:
    """Each statistic's information, summed over the rows."""
    statistics, cells = column.statistics, column.statistics["cells"].table
    yield _measure_values(cells.rekeyed((cells.keys == MISSING).astype(np.uint64), cells.classes), unit)
    if "bins" in statistics:
        yield max(_measure_values(_rank(statistics["bins"].table, ranges), unit) for ranges in RANGES)
    elif "moments" in statistics:
        yield _measure_moments(statistics["moments"])
    yield from (
        _measure_vectors(each, unit) for each in statistics.values() if isinstance(each, PooledScatter)
    )
    if kind == "text":
        # By chance alone a word has about half a nat for each class. Only what is well beyond that counts.
        words = statistics["words"].whole()
        chance = unit * (2 + len(class_rows))
        yield float(np.maximum(_measure_presence(words, class_rows) - chance, 0).sum())
    else:
        names = ("values", "weekday", "hour", "month")
        yield from (_measure_values(statistics[name].whole(), unit) for name in names if name in statistics)


def _spread(table: Table, measures: Floats, keys: Keys) -> Floats:
    at = table.features.searchsorted(keys)
    return np.where(np.append(table.features, np.uint64(1))[at] == keys, np.append(measures, 0)[at], 0)


def measure_importances(scorer: Scorer, unit: float) -> dict[str, Floats]:
    """For each column of the input that is used, one number, or for a matrix one for each of its columns.

    `unit` is the weight of a typical row.
    """
    tally, found = scorer.tally, dict[str, Floats]()
    class_rows, total = tally.class_rows, tally.class_rows.sum()
    entropy = -float(class_rows @ np.log(class_rows / total)) / total
    # Two columns share what they say only together.
    together: dict[str, float] = defaultdict(float)
    for pair in rank_pairs(scorer):
        for name in pair.columns:
            together[name] = max(together[name], pair.decibans / DECIBANS / 2)
    for name in tally.used:
        column = tally.columns[name]
        if column.spec.role == "counts":
            table = column.statistics["words"].whole()
            measures = np.maximum(_measure_presence(table, class_rows), _measure_sums(table, class_rows))
            alone = _spread(table, measures, keys_of(np.arange(column.spec.width)))
        else:
            alone = np.array(
                [sum(max(m, 0) for m in _list_measures(column, tally.kinds[name], class_rows, unit))]
            )
        # Words repeat each other, and no column can say more than all there is to know.
        own = entropy * np.tanh(np.maximum(alone, 0) / total / max(entropy, 1e-300)) + together[name]
        sources = column.spec.sources
        found |= dict(zip(sources, own[:, None], strict=True)) if sources else {name: own}
    return found
