"""A histogram's bins, gathered into a few hundred ranks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from deciban.data.arrays import Floats, Positions
from deciban.kernels.columns import ranks as kernel
from deciban.statistics.table import Table

RANKS = 256
#: The rows that make a clump of values, and the most gaps between clumps.
LEAST_CLUMP, MOST_GAPS = 5, 16


class Ranked(NamedTuple):
    #: The rank of each bin. Beyond 256 bins, neighbours in a clump share one.
    ranks: Positions
    #: The first rank of each clump, and then the number of ranks.
    cuts: Positions
    #: [ranks, classes]
    counts: Floats

    def smooth(self, width: float) -> Floats:
        """The counts, spread within each clump by a Gaussian of this width, in 256ths of the range of ranks."""
        ranks = len(self.counts)
        if width * ranks / RANKS < 0.2 or ranks < 2:
            return self.counts
        return kernel.smooth(self.counts, self.cuts, RANKS / ranks / width)


def _find_clumps(edges: Floats, rows: Floats, lightest: float) -> Positions:
    """The first bin of each clump but the first.

    Nothing is shared across a wide gap with several rows close to each side of it, such as that before a code of
    9999. Nor is it with a value that most rows have, such as 0, which would drown its neighbours. A lone outlier
    stays with them.
    """
    edges, most = edges / 4, np.flatnonzero(rows >= rows.sum() * (0.5 - 1e-9)).tolist()
    openers = {at for each in most for at in (each, each + 1) if 0 < at < len(edges)}
    if len(edges) >= 8:
        gaps = edges[1:] - edges[:-1]
        if len(wide := np.flatnonzero(gaps > edges[3 * len(edges) // 4] - edges[len(edges) // 4])):
            below = np.append(0, np.cumsum(rows)) / lightest
            before = below[wide + 1] - below[edges.searchsorted(edges[wide] - gaps[wide] / 10)]
            after = below[edges.searchsorted(edges[wide + 1] + gaps[wide] / 10, "right")] - below[wide + 1]
            wide = wide[np.minimum(before, after) >= LEAST_CLUMP - 1e-6]
            openers.update(wide[np.argsort(-gaps[wide], kind="stable")[:MOST_GAPS]] + 1)
    return np.array(sorted(openers), np.int64)


def rank_bins(table: Table, edges: Floats) -> tuple[Positions, Positions]:
    """The `ranks` and the `cuts` of a histogram's bins, which start at these edges."""
    rows = kernel.sum_bins(table.keys, table.values)
    openers = _find_clumps(edges, rows, table.values.min(initial=np.inf))
    ranks = kernel.rank_bins(len(rows), RANKS, openers)
    return ranks, np.array([0, *ranks[openers], ranks[-1] + 1 if len(ranks) else 1])
