"""The textbook formulas for counts of features, shared by text and count matrices.

Each turns a table into terms, such that the log likelihood of a row with the count v_f of each feature f is

    sum over f of v_f (cell_fc + shared_f + each_c), all times scale_c, plus offset_c

where cell_fc is zero for a class that lacks the feature. So scoring costs only the row's own non-zero cells.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from deciban.core.table import Codes, Floats, Positions
from deciban.errors import InputError

Log = Callable[[Floats | float], Floats]


class Seen(NamedTuple):
    """Non-zero cells, grouped by feature, and what the formulas need to know of the features not among them."""

    counts: Floats
    classes: Codes
    #: The first cell of each feature, and then the number of cells.
    starts: Positions
    #: Each class's sum over all features.
    totals: Floats
    class_rows: Floats
    #: The number of features, V.
    vocabulary: float


class Terms(NamedTuple):
    cell: Floats
    each: Floats
    shared: Floats | None = None
    scale: Floats | None = None
    offset: Floats | None = None


def finite_log(x: Floats | float) -> Floats:
    """The log, with log 0 taken as 0."""
    return np.log(np.where(np.greater(x, 0), x, 1.0))


def zeros_of_log(x: Floats | float) -> Floats:
    """1 where the log is minus infinity.

    The formulas are sums of logs, so with this in place of the log they count the zero factors of a likelihood.
    That tells which classes are ruled out when alpha is 0, with no infinity to cancel.
    """
    return np.less_equal(x, 0).astype(np.float64)


def _positive(denominators: Floats) -> Floats:
    return np.where(denominators > 0, denominators, 1.0)


def multinomial(seen: Seen, alpha: float, log: Log) -> Terms:
    """P(f | c) = (n_fc + alpha) / (N_c + alpha V)"""
    each = log(alpha) - log(_positive(seen.totals + alpha * seen.vocabulary))
    return Terms(log(seen.counts + alpha) - log(alpha), each)


def bernoulli(seen: Seen, alpha: float, log: Log) -> Terms:
    """P(f | c) = (k_fc + alpha) / (n_c + 2 alpha), and each absent feature gives 1 - P(f | c).

    The offset is the likelihood of a row with no feature at all. It needs every cell of the table.
    """
    rows = seen.class_rows
    absent = log(np.maximum(rows[seen.classes] - seen.counts, 0) + alpha) - log(rows + alpha)[seen.classes]
    never = log(rows + alpha) - log(_positive(rows + 2 * alpha))
    offset = seen.vocabulary * never + np.bincount(seen.classes, absent, len(rows))
    return Terms(log(seen.counts + alpha) - log(alpha) - absent, log(alpha) - log(rows + alpha), offset=offset)


def complement(seen: Seen, alpha: float, log: Log) -> Terms:
    """-log P(f | not c), where P(f | not c) = (n_f - n_fc + alpha) / (N - N_c + alpha V). Rennie et al. 2003."""
    if alpha == 0:
        raise InputError("The complement likelihood needs an alpha above 0: without smoothing it is infinite.")
    everywhere = np.add.reduceat(seen.counts, seen.starts[:-1]) if len(seen.counts) else seen.counts
    of_cells = np.repeat(everywhere, np.diff(seen.starts))
    cell = log(of_cells + alpha) - log(np.maximum(of_cells - seen.counts, 0) + alpha)
    return Terms(cell, log(seen.totals.sum() - seen.totals + alpha * seen.vocabulary), -log(everywhere + alpha))


def complement_normalised(seen: Seen, alpha: float, log: Log) -> Terms:
    """`complement`, with each class's terms scaled to sum to 1. It needs every cell of the table."""
    terms = complement(seen, alpha, log)
    assert terms.shared is not None
    shared = terms.shared.sum() - (seen.vocabulary - len(terms.shared)) * log(alpha)
    sums = np.bincount(seen.classes, terms.cell, len(seen.totals)) + shared + seen.vocabulary * terms.each
    return terms._replace(scale=1 / _positive(sums))
