"""The number columns together, as one bell in each class. There are two channels:

    shared   all classes have one covariance, so their boundaries are flat
    own      each class has its own, drawn towards the shared one by as many rows as there are columns

The tails are Student's, and a gap is left out of the bell. `Bells` has the arithmetic, for any rows of numbers.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Mask
from deciban.data.batch import Batch
from deciban.kernels.joint.gaussian import distances
from deciban.likelihoods.base import JOINT, Held, Joint, Scores, Term, Working
from deciban.likelihoods.description import Description
from deciban.likelihoods.registry import register_joint
from deciban.schema.settings import Settings
from deciban.statistics.joint.products import Scatter, select_numbers
from deciban.statistics.tally import Tally

SHARED, OWN = range(2)
#: The degrees of freedom of the tails.
FREEDOM = 4.0
#: A class that trails the best by more than about so many nats trails it ever less, so no outlier rules the fit.
TRAILING = 10.0
#: No number is taken to be more standard deviations than this from its column's mean.
FARTHEST = 1e6


class Bells:
    """A distribution for each class. Row weights are taken in `unit`s."""

    def __init__(self, scatter: Scatter, unit: float) -> None:
        rows, squares = scatter.rows / unit, scatter.squares / unit
        everyone, width = rows.sum(axis=0), rows.shape[1]
        self._exponents, self._centre = scatter.exponents, (rows * scatter.means).sum(axis=0) / everyone
        self._unit, self._rows, self._means = unit, rows, (scatter.means - self._centre) * (rows > 0)
        within = squares.sum(axis=0)
        variances = (within.diagonal() + (rows * self._means**2).sum(axis=0)) / everyone
        # One more row, in which no column depends on another, keeps the matrix invertible.
        shared = _average(within + np.diag(variances * (1 + 1e-9 * everyone)), everyone + 1)
        self._covariances = shared[None], _average(squares + width * shared, rows + width)

    def standardise(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip(np.ldexp(values, -self._exponents) - self._centre, -FARTHEST, FARTHEST)

    def score(self, points: Floats, channel: int, held: Held | None = None) -> Floats:
        """For standardised rows with their gaps, as [rows, classes]. The best class has 0."""
        given = ~np.isnan(points)
        codes = np.zeros(len(points), np.int32) if held is None else held.codes
        if given.all():
            found = distances(points, self._means, self._covariances[channel], codes)
        else:
            order, found = (
                np.lexsort(np.packbits(given, axis=1).T),
                np.empty((3, len(points), len(self._means))),
            )
            found[:, order] = distances(points[order], self._means, self._covariances[channel], codes[order])
        sizes = given.sum(axis=1, keepdims=True)
        if held is not None:
            self._leave_out(found, given, channel, held)
        logs = -0.5 * (found[1] + (FREEDOM + sizes) * np.log1p(found[0] / FREEDOM))
        # One number alone is the business of its own column.
        return -TRAILING * np.log1p((logs.max(axis=1, keepdims=True) - logs) / TRAILING) * (sizes > 1)

    def describe(self) -> Description:
        shared, own = self._covariances
        return {
            "exponents": self._exponents,
            "centres": self._centre,
            "means": self._means,
            "shared": shared[0],
            "own": own,
            "freedom": FREEDOM,
            "trailing": TRAILING,
            "farthest": FARTHEST,
        }

    def _leave_out(self, found: Floats, given: Mask, channel: int, held: Held) -> None:
        """Correct the kernel's results in place, by the formula of Sherman and Morrison.

        Without a row of weight w, its class's n rows have their mean n / (n - w) times as far from it, and their
        scatter is less by w n / (n - w) times its offset squared. With gaps n is the least among its columns, which
        takes out a little too much.
        """
        (squares, determinants, inner), own = found, (np.arange(len(given)), held.codes)
        copies, width = held.copies / self._unit, given.shape[1]
        rows = np.where(given, self._rows[held.codes], 1e300).min(axis=1)
        everyone = np.where(given, self._rows.sum(axis=0), 1e300).min(axis=1) + 1
        stretch = np.maximum(rows, copies) / np.maximum(rows - copies, 1e-3 * copies)
        total = everyone if channel == SHARED else rows + width
        taken = copies * stretch * (1 if channel == SHARED else 1 + width / everyone) / total
        kept, shrink = np.maximum(1 - taken * squares[own], 1e-6), np.maximum(1 - copies / total, 1e-3)
        moved = squares[own] * stretch**2 / kept * shrink
        if channel == SHARED:
            squares += inner**2 * (taken / kept)[:, None]
            squares *= shrink[:, None]
        else:
            determinants[own] += np.log(kept) - given.sum(axis=1) * np.log(shrink)
        squares[own] = moved

    def split(self, points: Floats, channel: int) -> Floats:
        """The scores of rows with the same gaps, as one term for each of their numbers: [rows, numbers, classes].

        A row is turned until its columns are independent, by the turn that changes each of them least.
        """
        given, scores = np.flatnonzero(~np.isnan(points[0])), self.score(points, channel)[:, None]
        covariances = self._covariances[channel][:, given[:, None], given]
        deviations = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
        spreads, turns = np.linalg.eigh(covariances / deviations[:, :, None] / deviations[:, None, :])
        spreads = spreads.clip(1e-14)[:, None, :]
        offsets = (points[:, given].T - self._means[:, given, None]) / deviations[:, :, None]
        squares = ((turns / np.sqrt(spreads)) @ (turns.mT @ offsets)).T ** 2
        total = np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
        determinants = 2 * np.log(deviations) + (turns**2 * np.log(spreads)).sum(axis=2)
        terms = -0.5 * (determinants.T + (FREEDOM + len(given)) * np.log1p(total / FREEDOM) * squares / total)
        terms -= np.take_along_axis(terms, scores.argmax(axis=2, keepdims=True), 2)
        # Each class's terms shrink as its score did. What rounding leaves is shared equally.
        lag = np.maximum(-terms.sum(axis=1, keepdims=True) / TRAILING, 1e-12)
        terms *= np.log1p(lag) / lag
        return terms + (scores - terms.sum(axis=1, keepdims=True)) / len(given)


def _average(squares: Floats, rows: Floats) -> Floats:
    """Covariances from sums of products, where each column may have had another number of rows."""
    roots = np.sqrt(rows)
    return squares / roots[..., :, None] / roots[..., None, :]


@register_joint
@dataclass(frozen=True, eq=False)
class JointGaussian(Joint):
    columns: tuple[str, ...] = ()

    name = "numbers"
    channel_names = ("shared", "own")

    @classmethod
    def build(cls, tally: Tally, settings: Settings) -> Self | None:
        found = (
            tally.columns[name] for name in tally.products.columns if tally.kinds.get(name) != "identifier"
        )
        varied = tuple(c.name for c in found if c.statistics["moments"].pooled.deviations[0, 0] > 0)
        if len(varied) < 2:
            return None
        return cls(JOINT, {"products": tally.products}, settings, tally.class_rows, columns=varied)

    @cached_property
    def _bells(self) -> Bells:
        return Bells(self.statistics["products"].find_scatter(self.columns, self.classes), self.unit)

    def ready_for(self, cells: Batch) -> Self:
        _ = self._bells
        return self

    def _read(self, batch: Batch) -> Floats:
        return self._bells.standardise(select_numbers(batch, self.columns))

    def weighted(self, cells: Batch, weights: Floats, held: Held | None = None) -> Scores:
        scores = self.say_nothing(cells)
        points = self._read(cells) if weights.any() else np.empty(0)
        for channel in np.flatnonzero(weights).tolist():
            scores.logs[:] += weights[channel] * self._bells.score(points, channel, held)
        return scores

    def channels(self, cells: Batch, held: Held, candidates: Codes) -> tuple[NDArray[np.float32], Mask]:
        points = self._read(cells)
        found = [
            np.take_along_axis(self._bells.score(points, at, held), candidates, 1) for at in (SHARED, OWN)
        ]
        return np.stack(found, axis=2, dtype=np.float32), np.zeros(cells.size, bool)

    def _split(self, points: Floats, weights: Floats) -> Floats:
        return np.sum([weight * self._bells.split(points, at) for at, weight in enumerate(weights)], axis=0)

    def share_out(self, cells: Batch, weights: Floats) -> Iterator[tuple[str, Floats]]:
        points, terms = self._read(cells), np.zeros((len(self.columns), cells.size, self.classes))
        patterns, which = np.unique(~np.isnan(points), axis=0, return_inverse=True)
        for at, given in enumerate(patterns):
            if given.sum() > 1 and weights.any():
                rows = which.ravel() == at
                terms[np.ix_(given, rows)] = self._split(points[rows], weights).swapaxes(0, 1)
        yield from ((name, own) for name, own in zip(self.columns, terms, strict=True) if own.any())

    def explain_weighted(self, cells: Batch, weights: Floats) -> Working:
        values, point = select_numbers(cells, self.columns)[0], self._read(cells)[0]
        if len(given := np.flatnonzero(~np.isnan(point))) < 2 or not weights.any():
            return Working([], [])
        logs = self._split(point[None], weights)[0]
        terms = [
            Term(
                name := self.columns[at],
                f"{values[at]:.15g} beside the other numbers",
                self.name,
                own,
                columns=(name,),
            )
            for at, own in zip(given.tolist(), logs, strict=True)
        ]
        return Working(terms, [])

    def describe(self, weights: Floats) -> list[Description]:
        if not weights.any():
            return []
        return [{"form": "bells", "columns": self.columns, "weights": weights, **self._bells.describe()}]
