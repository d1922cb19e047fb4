"""The sums of the products of number columns in each class, with no rounding at all: what a covariance needs.

A row's terms are 1, each column's number or else 0, and for each column that has had a gap, 1 if it has a number.
The sum of the product of every two terms is kept. So a column that arrives later was simply missing until then.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats
from deciban.data.batch import Batch
from deciban.data.cells import Numbers
from deciban.data.mixed import select_figures
from deciban.data.parallel import mapped
from deciban.kernels.joint import gaussian as kernel
from deciban.statistics.base import Arrays
from deciban.statistics.clock import Scale
from deciban.statistics.counts import Labelled
from deciban.statistics.fixed_point import Addend, Wide, total
from deciban.statistics.grids import runs
from deciban.statistics.joint.plan import FULL_CLASSES, MOST_COLUMNS, rank_names

#: No sum of products of three floats has an exponent beyond this, in limbs.
_REACH = 54
#: A halving keeps so many limbs below the point, so that the sums do not grow ever wider.
_KEPT = 2


class Scatter(NamedTuple):
    """What a Gaussian is made from. Column j is taken in units of 2^exponents[j], so that nothing overflows."""

    #: As [classes, columns]: the weight of the rows that have a number, and their mean.
    rows: Floats
    means: Floats
    #: As [classes, columns, columns]: the sums of the products of the distances from those means. A gap adds none.
    squares: Floats
    exponents: NDArray[np.int32]


def select_numbers(batch: Batch, columns: Collection[str]) -> Floats:
    """The numbers of some columns as [rows, columns], with NaN for any other cell."""
    values = np.full((batch.size, len(columns)), np.nan)
    for at, name in enumerate(columns):
        if name in batch.columns:
            values[:, at] = select_figures(batch.columns[name], Numbers).values
    return values


def _find_places(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Where the product of two terms lies in the triangle of all."""
    high, low = np.maximum(first, second), np.minimum(first, second)
    return high * (high + 1) // 2 + low


@dataclass(frozen=True, eq=False)
class Products:
    columns: tuple[str, ...] = ()
    #: Those of the columns that have had a gap.
    gapped: tuple[str, ...] = ()
    #: The number columns for which there was no room. They stay out, as their sums would be incomplete.
    left_out: frozenset[str] = frozenset()
    sums: Wide = field(default_factory=lambda: Wide.zeros(0, 1))

    @staticmethod
    def of(
        batch: Batch, columns: Collection[str], rows: Labelled, earlier: Products, threads: int
    ) -> Products:
        """The sums for some rows in which these columns have numbers, to be added to `earlier` or taken from it."""
        shape = Products._choose(columns, (), earlier.left_out, rows.classes)
        if not shape.columns:
            return replace(shape, sums=Wide.zeros(0, 1))
        values = select_numbers(batch, shape.columns)
        gaps = np.isnan(values)
        has_gaps = gaps.any(axis=0)
        terms = np.hstack([np.ones((batch.size, 1)), np.where(gaps, 0, values), ~gaps[:, has_gaps]])
        terms, size = np.ascontiguousarray(terms), terms.shape[1] * (terms.shape[1] + 1) // 2
        weights = np.ones(batch.size) if rows.weights is None else rows.weights

        def add_up(run: slice) -> Addend:
            return Addend(Wide(*kernel.sum_products(terms[run], rows.codes[run], rows.classes, weights[run])))

        sums = total(
            mapped(add_up, runs(batch.size, batch.size * size, threads), threads), rows.classes, size
        )
        return replace(shape, gapped=tuple(np.array(shape.columns, object)[has_gaps]), sums=sums)

    @staticmethod
    def _choose(
        columns: Collection[str], gapped: Collection[str], left_out: frozenset[str], classes: int
    ) -> Products:
        """As many of the columns as so many classes allow. The sums are still to be filled in."""
        room, wanted = (
            int(MOST_COLUMNS * math.sqrt(FULL_CLASSES / max(classes, FULL_CLASSES))),
            {*columns} - left_out,
        )
        kept = sorted(wanted if len(wanted) <= room else rank_names(wanted)[:room])
        return Products(
            tuple(kept), tuple(n for n in kept if n in gapped), left_out | wanted.difference(kept)
        )

    @cached_property
    def _terms(self) -> dict[str, tuple[int, int]]:
        """For each column, the term for its number, and the term that is 1 where it has one."""
        marks = {name: at for at, name in enumerate(self.gapped, 1 + len(self.columns))}
        return {name: (at, marks.get(name, 0)) for at, name in enumerate(self.columns, 1)}

    def _arrange(self, shape: Products) -> Wide:
        """The sums for another's terms. Those of a column that is not here are zero."""
        if (shape.columns, shape.gapped) == (self.columns, self.gapped):
            return self.sums
        own = [self._terms.get(name, (-1, -1))[0] for name in shape.columns]
        terms = np.array([0, *own, *(self._terms.get(name, (-1, -1))[1] for name in shape.gapped)])
        first, second = terms[np.array(np.tril_indices(len(terms)))]
        limbs = self.sums.limbs.take(_find_places(first.clip(0), second.clip(0)), axis=1)
        limbs[:, (first < 0) | (second < 0)] = 0
        return Wide(limbs, self.sums.low)

    def _combine(self, other: Products, shape: Products, subtract: bool) -> Products:
        ours, theirs = self._arrange(shape), other._arrange(shape)
        size = max(ours.limbs.shape[:2], theirs.limbs.shape[:2])
        return replace(shape, sums=total([Addend(ours), Addend(theirs, subtract=subtract)], *size))

    def _list_gapped(self, other: Products) -> set[str]:
        """The columns that only one side has are missing in the other's rows."""
        return {*self.gapped, *other.gapped} | ({*self.columns} ^ {*other.columns})

    def plus(self, other: Products, classes: int) -> Products:
        if not (self.columns or self.left_out):
            return other
        columns, left_out = {*self.columns, *other.columns}, self.left_out | other.left_out
        return self._combine(
            other, Products._choose(columns, self._list_gapped(other), left_out, classes), False
        )

    def minus(self, other: Products) -> Products:
        """The columns' own counts say whether these rows were learnt."""
        gapped = self._list_gapped(other)
        return self._combine(other, replace(self, gapped=tuple(n for n in self.columns if n in gapped)), True)

    def reclassed(self, codes: Codes) -> Products:
        classes, size, _ = self.sums.limbs.shape
        return replace(
            self, sums=total([Addend(self.sums, codes[:classes])], int(codes.max(initial=-1)) + 1, size)
        )

    def scaled(self, by: Scale) -> Products:
        sums = self.sums.times(1 / by.divisor)
        return replace(self, sums=sums.cut(-_KEPT) if by.is_halving else sums)

    def within(self, columns: Collection[str]) -> Products:
        """Without a trace of any other column."""
        if all(name in columns for name in (*self.columns, *self.left_out)):
            return self
        shape = Products._choose(
            {*self.columns}.intersection(columns), self.gapped, self.left_out.intersection(columns), 1
        )
        return replace(shape, sums=self._arrange(shape).trim() if shape.columns else Wide.zeros(0, 1))

    def find_scatter(self, columns: Collection[str], classes: int) -> Scatter:
        """The means are taken off in Python's whole numbers, so that even timestamps lose no digit."""
        padded = total([Addend(self.sums)], classes, self.sums.limbs.shape[1])
        sums, low = padded.to_whole(), padded.low
        number, mark = np.array([self._terms[name] for name in columns]).T
        rows, totals = sums[:, _find_places(mark, mark)], sums[:, _find_places(number, mark)]
        # Each column's unit is near its standard deviation.
        n, squares = rows.sum(axis=0), sums[:, _find_places(number, number)].sum(axis=0)
        spreads = zip(n * squares - totals.sum(axis=0) ** 2, n * n, strict=True)
        exponents = np.array(
            [(above.bit_length() - below.bit_length()) // 2 for above, below in spreads], np.int32
        )

        i, j = np.tril_indices(len(columns))
        divisors = np.maximum(rows, 1)
        centred = divisors[:, i] * (
            divisors[:, j] * sums[:, _find_places(number[i], number[j])]
            - totals[:, j] * sums[:, _find_places(number[i], mark[j])]
        ) - totals[:, i] * (
            divisors[:, j] * sums[:, _find_places(mark[i], number[j])]
            - totals[:, j] * sums[:, _find_places(mark[i], mark[j])]
        )
        found = np.empty((classes, len(columns), len(columns)))
        found[:, i, j] = found[:, j, i] = _divide(
            centred, divisors[:, i] * divisors[:, j], 64 * low - exponents[i] - exponents[j]
        )
        return Scatter(
            _divide(rows, 1, np.array([64 * low])), _divide(totals, divisors, -exponents), found, exponents
        )

    def describe(self) -> dict[str, Any]:
        """All but the sums' limbs, as JSON."""
        names = {"columns": self.columns, "gapped": self.gapped, "left_out": sorted(self.left_out)}
        return {**{part: list(own) for part, own in names.items()}, "low": self.sums.low}

    def to_arrays(self) -> Arrays:
        return {"sums": self.sums.limbs}

    @staticmethod
    def from_arrays(described: Mapping[str, Any], arrays: Arrays, classes: int) -> Products:
        """Raises `ValueError`, `TypeError` or `LookupError` if they cannot have come from `to_arrays`."""
        columns, gapped, left_out = (
            tuple(map(str, described[part])) for part in ("columns", "gapped", "left_out")
        )
        limbs, low, terms = arrays["sums"], int(described["low"]), 1 + len(columns) + len(gapped)
        if not (
            limbs.dtype == np.uint64
            and limbs.ndim == 3
            and limbs.shape[1] == terms * (terms + 1) // 2
            and not limbs[classes:].any()
            and -_REACH <= low < low + limbs.shape[2] <= _REACH
            and len({*columns, *gapped}) == len(columns)
        ):
            raise ValueError("impossible sums of products")
        return Products(
            columns, gapped, frozenset(left_out), Wide(np.require(limbs, requirements=["C", "A"]), low)
        )


def _divide(above: NDArray[Any], below: Any, exponents: NDArray[Any]) -> Floats:
    """above / below x 2^exponents, for whole numbers of any size."""
    up, down = exponents.clip(min=0).astype(object), (-exponents).clip(min=0).astype(object)
    return ((above << up) / (below << down)).astype(np.float64, order="C")
