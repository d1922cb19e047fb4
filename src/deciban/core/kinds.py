"""Whether a column of strings is text, a category or an identifier; and whether one of numbers is an identifier."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from deciban.core.cells import Numbers, Texts
from deciban.core.counts import Counts
from deciban.core.features import count_features
from deciban.core.likelihoods.base import Labelled
from deciban.core.table import distinct
from deciban.kernels.scan import Recipe

#: With this many values, a column's kind is settled for good.
SETTLING_ROWS = 2000
SMALL_SET = 32

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|guid|pk)$|^(index|row|rowid|unnamed: 0)$)|[a-z](Id|ID)$")


def verdict(
    name: str, rows: float, values: int, words: Callable[[], tuple[Counts, float]], alone: bool
) -> str:
    """The kind of a column with so many distinct `values`. `words` gives the words of some rows, and their number.

    A model's only column is a category just if its values are single words: as text it can still use one unseen.
    """
    repeats = values <= rows / 2 or (values < rows and rows < 20)
    if repeats and values <= SMALL_SET and not alone:
        return "category"
    counts, sampled = words()
    length = counts.totals.table.values[counts.totals.table.keys == 0, 1].sum() / max(sampled, 1e-300)
    if alone:
        return "category" if repeats and values <= SMALL_SET and length <= 1.2 else "text"
    if rows >= 20 and values >= 0.98 * rows and is_named_as_identifier(name):
        return "identifier"
    if rows >= 20 and values >= 0.98 * rows and length <= 6:
        # Short, unrepeated values are still text if they share words, as names and addresses do.
        # One that nearly all have is only a prefix.
        table = counts.whole()
        held = table.by_feature(table.values[:, 0])[table.features % 2 == 0]
        shared = held[(held >= sampled * max(2.5 / rows, 0.01)) & (held < 0.9 * sampled)].sum()
        return "text" if shared >= 0.1 * sampled else "identifier"
    return "category" if length <= 1.5 or (values <= rows / 20 and values <= 1000 and length <= 4) else "text"


def settled_by(name: str, cells: Texts, alone: bool) -> str | None:
    """The kind of a column, if this one batch is large enough to settle it."""
    if len(cells) < SETTLING_ROWS or len(filled := np.flatnonzero(~cells.missing())) < SETTLING_ROWS:
        return None

    def spread(rows: int) -> Texts:
        return cells.take(filled[np.linspace(0, len(filled) - 1, min(rows, len(filled))).astype(np.int64)])

    def words() -> tuple[Counts, float]:
        some = Labelled(np.zeros(SETTLING_ROWS, np.int32), None, 1)
        return count_features(spread(SETTLING_ROWS).rows(), some, Recipe(), (2,))[0], SETTLING_ROWS

    few = distinct(spread(SETTLING_ROWS).hashes())
    if len(few) <= SETTLING_ROWS / 20:
        return verdict(name, SETTLING_ROWS, len(few), words, alone)
    # Telling a category of very many values from an identifier takes more rows.
    many = spread(50 * SETTLING_ROWS)
    return verdict(name, len(many), len(distinct(many.hashes())), words, alone)


def is_named_as_identifier(column: str) -> bool:
    return _ID_NAME.search(column) is not None


def numbers_the_rows(cells: Numbers) -> bool:
    """Whether these whole numbers are all distinct and leave few gaps, as a serial number does."""
    values = cells.values
    return (
        len(values) >= 100
        and bool(np.ptp(values) < 1.5 * len(values))
        and len(np.unique(values)) == len(values)
    )
