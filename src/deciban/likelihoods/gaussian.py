"""Numbers that follow a bell curve in each class."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from deciban.data.arrays import Codes, Floats
from deciban.data.cells import Numbers
from deciban.display import quoted
from deciban.likelihoods.base import Held, Profile
from deciban.likelihoods.description import Description
from deciban.likelihoods.normals import Normals, floored, located
from deciban.likelihoods.parametric import LEAST_SHARED, Parametric
from deciban.likelihoods.registry import register

#: The skewness of an exponential distribution. Past it, most values lie on one side of the bell.
BADLY_SKEWED = 2.0


@register("number")
class Gaussian(Parametric):
    """p(x | c) = exp(-((x - mean_c) / deviation_c)^2 / 2) / (deviation_c sqrt(2 pi))"""

    name = "gaussian"

    @cached_property
    def normals(self) -> Normals:
        means, deviations = located(self.moments)
        return Normals(means, floored(self.moments, deviations))

    def log_likelihoods(self, values: Floats, held: Held | None = None) -> Floats:
        logs, shared = self.normals.log_densities(values)
        if held is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                rest = self._normals_without(values, held)
                own = rest.peaks[:, 0] - 0.5 * np.square((values - rest.means[:, 0]) / rest.deviations[:, 0])
            logs[np.arange(len(values)), held.codes] = np.fmax(own, -1e300) - shared
        if shared.any():
            logs += np.maximum(shared, LEAST_SHARED)[:, None]
        return logs

    def _normals_without(self, values: Floats, held: Held) -> Normals:
        """For each row, the curve of its class without it."""
        left, means = self.means_without(values, held)
        before, deviations = self.normals.means[held.codes, 0], self.moments.deviations[held.codes, 0]
        # A row of weight w takes w (x - old mean) (x - new mean) from its class's sum of squared distances.
        unit = np.where(deviations > 0, deviations, 1)
        weights = left + held.copies
        kept = weights - held.copies * ((values - before) / unit) * ((values - means) / unit)
        kept[~(kept > 1e-9 * weights)] = 0
        deviations = deviations * np.sqrt(kept / np.where(left > 0, left, 1))
        deviations = np.where(left > 0, deviations, self.moments.pooled.deviations[0, 0])
        return Normals(means[:, None], floored(self.moments, deviations[:, None], left[:, None]))

    def profile(self, limit: int) -> Profile | None:
        if not self.moments.pooled.deviations[0, 0] > 0:
            return None
        seen = self.moments.weights > 0
        means, deviations = self.normals.means[seen], self.normals.deviations[seen]
        with np.errstate(over="ignore"):
            ends = np.clip(
                [(means - 3.5 * deviations).min(), (means + 3.5 * deviations).max()], -8e307, 8e307
            )
            grid = np.linspace(ends[0], ends[1], limit)
            logs, shared = self.normals.log_densities(grid)
            return Profile(grid.tolist(), np.exp(logs + shared[:, None]))

    def describe(self, weights: Floats) -> list[Description]:
        normals = self.normals
        return self.describe_parabola(
            weights[0],
            levels=normals.peaks[:, 0],
            means=normals.means[:, 0],
            inverses=1 / normals.deviations[:, 0],
        )

    def notes(self, cells: Numbers, codes: Codes) -> list[str]:
        present = ~cells.missing()
        if present.sum() < 30 or not self.moments.pooled.deviations[0, 0] > 0:
            return []
        # Distances are from each class's own mean, or a small class that lies apart would look like a tail.
        distances = cells.values[present] / 2 - self.normals.means[codes[present], 0] / 2
        if not distances.any():
            return []
        distances /= np.abs(distances).max()
        squares = distances * distances
        skewness = np.mean(squares * distances) / np.mean(squares) ** 1.5
        if abs(skewness) <= BADLY_SKEWED:
            return []
        return [
            f"Column {quoted(self.column)} is badly skewed (skewness {skewness:.1f}), so a gaussian fits it "
            "poorly. The histogram likelihood suits it better."
        ]
