"""The traits of a column of vectors: the mean of each of their places, and being far from the mean."""

from __future__ import annotations

import numpy as np

from deciban.data.vectors import Vectors
from deciban.drift.numbers import compare_means
from deciban.drift.traits import Traits
from deciban.statistics.joint.scatter import PooledScatter

#: A vector is far if it is so many times as far from the mean as is typical.
FAR = np.array([1.5, 3, 10])


class VectorWatch:
    def __init__(self, scatter: PooledScatter, classes: int) -> None:
        self._learnt = learnt = scatter.for_classes(classes)
        self._centre = np.average(learnt.means, 0, learnt.rows)
        within = learnt.scatter.diagonal() / (learnt.rows.sum() + learnt.dropped)
        self._variances = within + np.average((learnt.means - self._centre) ** 2, 0, learnt.rows)
        #: The new vectors, how many are far, and the sums of their offsets from the centre and of the squares.
        self._cells, self._far, self._sums = 0, np.zeros(len(FAR)), np.zeros((2, scatter.width))

    def add(self, cells: Vectors) -> None:
        if not cells.missing().all():
            offsets = cells.to_array()[~cells.missing()] - self._centre
            self._sums += offsets.sum(axis=0), (squares := offsets**2).sum(axis=0)
            self._far += (squares.sum(axis=1)[:, None] > FAR**2 * self._variances.sum()).sum(axis=0)
            self._cells += len(offsets)

    def list_traits(self) -> list[Traits]:
        if not self._cells:
            return []
        rows, (means, squares) = self._learnt.rows, self._sums / self._cells
        deviations = np.sqrt([self._variances, np.maximum(squares - means**2, 0)])
        # By Markov's inequality, at most 1 / k^2 of any vectors are k times as far as their root mean square.
        names = [f"over {times:g} times as far out as is typical" for times in FAR]
        far = Traits(
            names, np.outer(FAR**-2, rows), rows, self._far, self._cells, is_ceiling=True, is_bound=True
        )
        return [
            far,
            compare_means((self._learnt.means - self._centre).T, rows, means, self._cells, deviations),
        ]
