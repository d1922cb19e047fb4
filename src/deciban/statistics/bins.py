"""An additive histogram of numbers, whose bins depend on the values alone and not on their order."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from deciban.data.arrays import Codes, Floats, Keys, Mask, Positions
from deciban.kernels.columns.ranks import list_edges, list_keys, sum_ranks
from deciban.kernels.strings import mixed
from deciban.statistics.base import Arrays, register
from deciban.statistics.clock import Scale
from deciban.statistics.counts import Labelled, Sums, count_keys
from deciban.statistics.ranks import Ranked, rank_bins
from deciban.statistics.sketch import NO_LIMIT
from deciban.statistics.table import ShortfallError, Table

#: Bins are equally wide near a value, so a long tail takes many, and must leave enough for the bulk.
MOST_BINS = 8192
#: Once bits are dropped, so many of the distinct values are also kept exactly: those with the lowest hashes.
SAMPLED = 1024


def _bits_to_drop(sorted_keys: Keys) -> int:
    """The fewest low bits to drop so that at most `MOST_BINS` keys differ."""
    differences = sorted_keys[1:] ^ sorted_keys[:-1]
    if np.count_nonzero(differences) < MOST_BINS:
        return 0
    return int(np.partition(differences, -MOST_BINS)[-MOST_BINS]).bit_length()


def _hash(keys: Keys) -> Keys:
    return mixed(keys, keys)


def _find_limit(sorted_keys: Keys) -> np.uint64:
    """The highest hash among the `SAMPLED` lowest."""
    hashes = _hash(sorted_keys[np.append(True, sorted_keys[1:] != sorted_keys[:-1])[: len(sorted_keys)]])
    return np.partition(hashes, SAMPLED - 1)[SAMPLED - 1] if len(hashes) > SAMPLED else NO_LIMIT


def _count_bins(keys: Keys, rows: Labelled, there: Mask, dropped: int) -> Table:
    """Where the dropped bits have room for the class, one sort of plain numbers does it."""
    shift = np.uint64(dropped)
    if rows.weights is not None or rows.classes > 1 << dropped:
        return count_keys(keys >> shift, rows, there)[0]
    cells = np.sort((keys >> shift << shift | rows.codes.astype(np.uint64))[there])
    starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
    cells, counts = cells.take(starts), np.diff(starts, append=len(cells)).astype(float)
    return Table(cells >> shift, (cells & np.uint64((1 << dropped) - 1)).astype(np.int32), counts[:, None])


@register("bins")
@dataclass(frozen=True, eq=False)
class Bins:
    """Counts keyed on the order-preserving bits of each value, less the lowest `dropped`."""

    table: Table
    dropped: int = 0
    #: If any are dropped, the counts of the exact values whose hash is at most `limit`.
    sample: Table = field(default_factory=Table.empty)
    limit: np.uint64 = NO_LIMIT

    @staticmethod
    def of(values: Floats, rows: Labelled) -> Bins:
        """NaN is skipped."""
        there, keys = ~np.isnan(values), list_keys(values)
        if len(keys) <= MOST_BINS or not (dropped := _bits_to_drop(in_order := np.sort(keys[there]))):
            return Bins(count_keys(keys, rows, there)[0])
        sampled = np.flatnonzero(there & (_hash(keys) <= (limit := _find_limit(in_order))))
        sample = count_keys(keys[sampled], rows.take(sampled), there[sampled])[0]
        return Bins(_count_bins(keys, rows, there, dropped), dropped, sample, limit)

    def samples(self, values: Floats) -> Mask:
        """Which values would be kept exactly."""
        return _hash(list_keys(values)) <= self.limit

    def _sample_to(self, limit: np.uint64) -> Table:
        exact = self.sample if self.dropped else self.table
        return exact if self.dropped and limit == self.limit else exact.take(_hash(exact.keys) <= limit)

    @cached_property
    def edges(self) -> Floats:
        """The lowest value of each bin that is not empty."""
        return list_edges(self.table.keys, self.dropped)

    @cached_property
    def _ranks(self) -> tuple[Positions, Positions]:
        return rank_bins(self.table, self.edges)

    @cached_property
    def knots(self) -> tuple[Floats, Positions]:
        """The edges and ranks of the bins at either end of each rank, which are enough to place a value."""
        ranks = self._ranks[0]
        is_end = np.ones(len(ranks), bool)
        is_end[1:-1] = ranks[:-2] != ranks[2:]
        return self.edges[is_end], ranks[is_end]

    def rank(self, classes: int) -> Ranked:
        (ranks, cuts), table = self._ranks, self.table
        return Ranked(
            ranks, cuts, sum_ranks(table.keys, table.classes, table.values, ranks, cuts[-1], classes)
        )

    @cached_property
    def sampled_by_bin(self) -> Positions:
        """How many of the sampled values each bin has that has any."""
        bins = self.sample.features >> np.uint64(self.dropped)
        return np.diff(np.flatnonzero(np.concatenate([[True], bins[1:] != bins[:-1], [True]])))

    def keys_of(self, values: Floats) -> Keys:
        return list_keys(values) >> np.uint64(self.dropped)

    def _at(self, dropped: int) -> Table:
        more, table = dropped - self.dropped, self.table
        return table.rekeyed(table.keys >> np.uint64(more), table.classes) if more else table

    def plus(self, other: Bins) -> Bins:
        dropped = max(self.dropped, other.dropped)
        both = Bins(self._at(dropped).plus(other._at(dropped)), dropped)
        dropped += _bits_to_drop(both.table.keys)
        if not dropped:
            return both
        limit = min(self.limit, other.limit)
        sample = self._sample_to(limit).plus(other._sample_to(limit))
        if sample is self.sample:
            return Bins(both._at(dropped), dropped, sample, limit)
        limit = min(limit, _find_limit(sample.keys))
        return Bins(both._at(dropped), dropped, sample.take(_hash(sample.keys) <= limit), limit)

    def minus(self, other: Bins) -> Bins:
        if other.dropped > self.dropped:
            raise ShortfallError
        left = self.table.minus(other._at(self.dropped))
        if not (self.dropped and len(left)):
            return Bins(left)
        # The rows of a format-1 model were never sampled.
        sample = self.sample.minus(other._sample_to(self.limit).clip_to(self.sample))
        return Bins(left, self.dropped, sample, self.limit)

    def reclassed(self, codes: Codes) -> Bins:
        return Bins(self.table.reclassed(codes), self.dropped, self.sample.reclassed(codes), self.limit)

    def scaled(self, by: Scale) -> Bins:
        return Bins(self.table.scaled(by), self.dropped, self.sample.scaled(by), self.limit)

    def to_arrays(self) -> Arrays:
        arrays = {**Sums(self.table).to_arrays(), "dropped": np.array([self.dropped], np.int64)}
        if len(self.sample):
            arrays |= {f"sample {name}": array for name, array in Sums(self.sample).to_arrays().items()}
            arrays["limit"] = np.array([self.limit], np.uint64)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, classes: int) -> Bins:
        (dropped,), table = arrays["dropped"].tolist(), Sums.from_arrays(arrays, classes).table
        if dropped not in range(64):
            raise ValueError("impossible bins")
        if "limit" not in arrays:
            return cls(table, dropped)
        sample = {
            name.removeprefix("sample "): array
            for name, array in arrays.items()
            if name.startswith("sample ")
        }
        return cls(table, dropped, Sums.from_arrays(sample, classes).table, np.uint64(arrays["limit"].item()))
