"""Vectors as evidence: those of a vector column, and those that an encoder makes of a text column."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from deciban.encoders.encoder import Encoder
from deciban.likelihoods.base import Likelihood, Scores, Supplement
from deciban.likelihoods.joint.discriminant import Discriminant, P
from deciban.likelihoods.registry import register, register_supplement
from deciban.statistics.scatter import PooledScatter


@register("vector")
class VectorGaussian(Likelihood):
    name = "discriminant"
    channel_names = ("discriminant", "cosine")

    @classmethod
    def count(cls, cells, rows, settings, column):
        return {"vectors": PooledScatter.of(cells, rows)}

    @cached_property
    def _d(self):
        return Discriminant(self.statistics["meaning"], self.classes, self.unit)

    def first_weights(self, fitting):
        return np.array([P["w0"], P["w1"]])

    def score(self, cells): ...
    def explain(self, cells): ...

    def _both(self, cells, held):
        return (
            np.stack(self._d.score(cells.to_array().astype(float), held), 2) * ~cells.missing()[:, None, None]
        )

    def weighted(self, cells, weights, held=None):
        return Scores(self._both(cells, held) @ weights, ~cells.missing())

    def channels(self, cells, held, candidates):
        return np.take_along_axis(self._both(cells, held), candidates[:, :, None], 1).astype(
            np.float32
        ), ~cells.missing()


@register_supplement
class Meaning(Supplement, VectorGaussian):
    name = "meaning"
    is_text = True

    @classmethod
    def supplement(cls, main):
        return cls.beside(main, "text") if main.kind == "text" and "meaning" in main.statistics else None

    @cached_property
    def encoder(self):
        return Encoder.of(self.settings)

    def take_from(self, batch):
        return self.encoder.encode_column(batch, self.column, 1), slice(None)
