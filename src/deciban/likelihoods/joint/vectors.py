"""Vectors as evidence: those of a vector column, and those that an encoder makes of a text column."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Mask
from deciban.data.batch import Batch
from deciban.data.vectors import Vectors
from deciban.encoders.encoder import Encoder, select_texts
from deciban.likelihoods.base import PRIOR, Held, Likelihood, Scores, Span, Supplement, Term, Word, Working
from deciban.likelihoods.description import Description
from deciban.likelihoods.joint.discriminant import COSINE, DISCRIMINANT, Discriminant
from deciban.likelihoods.registry import register, register_supplement
from deciban.schema.settings import Settings
from deciban.statistics.base import Statistics
from deciban.statistics.counts import Labelled
from deciban.statistics.joint.scatter import PooledScatter

#: What a fit is drawn towards: the weights that best suit sentence vectors in many kinds of text.
GENERAL_WEIGHTS = np.array([0.5, 0.3])
#: For familiarity, a text's likeness to its best class counts this much beside the root of its share of known words.
LIKENESS = 0.6


@register("vector")
class VectorGaussian(Likelihood):
    """Plain mode uses the discriminant alone."""

    name = "discriminant"
    channel_names = ("discriminant", "cosine")
    reads_vectors = True
    #: Rows that are left out only fit weights, for which an encoder's single precision is enough, and quicker.
    held_precision: ClassVar[type] = np.float64

    @classmethod
    def count(cls, cells: Any, rows: Labelled, settings: Settings, column: str) -> Statistics:
        return {"vectors": PooledScatter.of(cells, rows)}

    @property
    def scatter(self) -> PooledScatter:
        return self.statistics["vectors"]

    @cached_property
    def gaussian(self) -> Discriminant:
        return Discriminant(self.scatter, self.classes, self.unit)

    def first_weights(self, fitting: bool) -> Floats:
        return GENERAL_WEIGHTS if self.settings.fits_weights else np.array([1.0, 0.0])

    def _read(self, cells: Vectors, held: Held | None = None) -> Any:
        if cells.width != self.scatter.width:
            return np.zeros((len(cells), self.scatter.width))  # They are all gaps.
        return self.gaussian.centre_points(cells, np.float64 if held is None else self.held_precision)

    def find_say(self, cells: Vectors) -> Floats:
        """The factor on each row's evidence."""
        return np.where(cells.missing(), 0.0, 1.0)

    def score(self, cells: Vectors) -> Scores:
        return self.weighted(cells, self.first_weights(False))

    def weighted(self, cells: Vectors, weights: Floats, held: Held | None = None) -> Scores:
        points, say = self._read(cells, held), self.find_say(cells)
        if held is None:
            return Scores(self.gaussian.score(points, weights) * say[:, None], say > 0)
        logs = weights[COSINE] * self.gaussian.find_cosines(points, held)
        if weights[DISCRIMINANT]:
            everyone = np.broadcast_to(np.arange(self.classes, dtype=np.int32), logs.shape)
            logs += weights[DISCRIMINANT] * self.gaussian.find_distances_held_out(points, held, everyone)
        return Scores(logs * say[:, None], say > 0)

    def channels(self, cells: Vectors, held: Held, candidates: Codes) -> tuple[NDArray[np.float32], Mask]:
        points, say = self._read(cells, held), self.find_say(cells)
        distances = self.gaussian.find_distances_held_out(points, held, candidates)
        # A class that is all but ruled out must not overflow the fit.
        distances = np.maximum(distances - distances.max(axis=1, keepdims=True), -1e4)
        found = np.stack([distances, self.gaussian.find_cosines(points, held, candidates)], axis=2)
        return (found * say[:, None, None]).astype(np.float32), say > 0

    def measure_surprise(self, cells: Vectors, best: Codes, held: Held | None) -> Floats | None:
        return np.where(
            cells.missing(), np.nan, self.gaussian.measure_surprise(self._read(cells, held), best, held)
        )

    def describe(self, weights: Floats) -> list[Description]:
        return [self.describe_term("vector", **self.gaussian.describe(weights))]

    def explain(self, cells: Vectors) -> Working:
        return self.explain_weighted(cells, self.first_weights(False))

    def explain_weighted(self, cells: Vectors, weights: Floats) -> Working:
        """A vector's places mean nothing to a person one by one, so it is one term."""
        if cells.missing()[0]:
            return Working([], [])
        name = "(its meaning)" if isinstance(self, Supplement) else f"({cells.width:,} numbers)"
        logs = self.weighted(cells, weights).logs[0]
        return Working([Term(self.column, name, self.name, logs, covers=(0,))], [Word(name, True)])


@register_supplement
class Meaning(Supplement, VectorGaussian):
    """The vectors that the model's encoder makes of a text column."""

    name = "meaning"
    is_text = True
    held_precision = np.float32
    spreads = (0.3, 0.12)

    @classmethod
    def supplement(cls, main: Likelihood) -> Self | None:
        scatter = main.statistics.get("meaning")
        return cls.beside(main, "text") if main.kind == "text" and scatter and scatter.width else None

    @property
    def scatter(self) -> PooledScatter:
        return self.statistics["meaning"]

    @cached_property
    def _encoder(self) -> Encoder:
        encoder = Encoder.of(self.settings)
        assert encoder is not None
        return encoder

    def first_weights(self, fitting: bool) -> Floats:
        # Unfitted, the words count in full. The cheaper channel is enough beside them, at twice its weight.
        return GENERAL_WEIGHTS if fitting else np.array([0.0, 0.6])

    def find_say(self, cells: Vectors) -> Floats:
        """The squared length of its vector, so a text counts less the more of it the encoder could not read."""
        values = cells.to_array()
        return np.einsum("ij,ij->i", values, values).astype(np.float64)

    def prepare_batch(self, batch: Batch, threads: int | None) -> None:
        if self.column in batch.columns:
            self._encoder.encode_column(batch, self.column, threads)

    def take_from(self, batch: Batch) -> tuple[Vectors, slice] | None:
        if self.column not in batch.columns:
            return None
        return self._encoder.encode_column(batch, self.column, 1), slice(None)

    def measure_likeness(self, cells: Vectors, best: Codes, held: Held | None) -> Floats:
        cosines = self.gaussian.find_cosines(self._read(cells, held), held, best[:, None])[:, 0]
        return LIKENESS * cosines / math.sqrt(self.gaussian.freedom) * self.find_say(cells)

    def explain_among(self, batch: Batch, weights: Floats, words: list[Word]) -> list[Term]:
        """The vector is a sum over tokens, so each word has its own term. Tokens of no word are shared equally."""
        cells = self._encoder.encode_column(batch, self.column, 1)
        if cells.missing()[0] or not weights.any():
            return []
        text, point = select_texts(batch.columns[self.column]).strings[0] or "", self._read(cells)[0]
        tokens, owners = self._encoder.load().split(text, _find_spans(text, words))
        read, places = np.unique(owners[owners >= 0], return_inverse=True)
        parts = np.zeros((max(len(read), 1), len(point)))
        np.add.at(parts, places, tokens[owners >= 0] - self.gaussian.centre / len(tokens))
        parts += (point - parts.sum(axis=0)) / len(parts)
        logs, offsets = self.gaussian.split(point, parts, weights * self.find_say(cells))
        terms = [
            Term(self.column, f"meaning of {words[at].text}", self.name, own, covers=(at,))
            for at, own in zip(read.tolist(), logs, strict=False)
        ]
        terms = terms or [Term(self.column, "(its meaning)", self.name, logs[0])]
        return [*terms, Term(self.column, PRIOR, PRIOR, offsets)]


def _find_spans(text: str, words: list[Word]) -> list[Span]:
    """A user's own tokens have no spans, and stand in the text as they are."""
    spans, end = [], 0
    for word in words:
        start = text.find(word.text, end) if word.span is None else 0
        spans.append(word.span or ((start, start + len(word.text)) if start >= 0 else (end, end)))
        end = spans[-1][1]
    return spans
