"""The default mode for text: the presence of features in five views, summed into weighted channels."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Keys, Mask
from deciban.data.cells import Matrix, Texts
from deciban.data.parallel import mapped
from deciban.kernels.scan import Recipe
from deciban.kernels.views.evidence import CHANNEL_NAMES, Evidence
from deciban.likelihoods.base import PRIOR, Held, Scores, Term, Word, Working
from deciban.likelihoods.description import Description, describe_recipe, describe_table, shorten_keys
from deciban.likelihoods.features import matrix
from deciban.likelihoods.features.base import FeatureLikelihood
from deciban.likelihoods.features.shares import share_among_words
from deciban.likelihoods.features.text import FAMILIES, LONGEST_READ
from deciban.likelihoods.registry import register
from deciban.schema.settings import Settings
from deciban.statistics.base import Statistics
from deciban.statistics.counts import VIEWS, Counts, Labelled
from deciban.statistics.table import Table

#: A text of under SHORT_TEXT characters is also counted by its letters, and by pairs of words across a gap. That
#: costs several times what its words do, so over the next FADING characters ever less of it is. Where texts
#: typically have up to FEW_WORDS distinct words, every text is scored by the letters of its start.
SHORT_TEXT, FADING, FEW_WORDS = 400, 200, 50
#: m is this times the square root of the number of classes.
SMOOTHING = 0.3
#: Each class's share of the counts is reckoned with so many typical rows more, or one row's words would all be rare.
SPARE_ROWS = 3.0
#: The shortness of a model whose texts typically have n0 distinct words is n0 / (n0 + LONG_TEXT).
LONG_TEXT = 130
#: The constants that the kernel is given.
METHOD = {
    # A feature's band is how many of these its rows reach.
    "bands": (4, 16, 64, 256, 1024),
    # It is strong if p_c / s_c differs by this factor between two classes.
    "strong": math.exp(2.5),
    # A text of n distinct words, where n0 are typical, has its evidence scaled by (n / (n + shortness n0)) ^ power.
    "short_power": 0.7,
    # See `deciban.kernels.views.sentences`.
    "sentence_prior": 10.0,
    "least_slack": 0.2,
    "most_slack": 0.9,
    "overlong": 5.0,
    "sentence_power": 5.0,
    # The weight of a word that is known only with other accents.
    "respelt": 0.8,
}
#: Near copies of a row are looked for among so many of its pairs, and up to this number.
PAIRS_COMPARED, MOST_COPIES = 64, 8
#: The fewest rare pairs that near copies share.
LEAST_SHARED = 4
#: A text's familiarity is judged by so many of its first words.
WORDS_JUDGED = 200
#: More rows bring new words, as well as higher counts of the old. So counts are divided by growth to this power.
GROWTH_POWER = 1.4
#: A matrix has no pairs, so the levels of its values are counted under that name.
LEVELS = VIEWS[1]

#: What a fit is drawn towards: the one set of weights, equal in all bands, that best suits many kinds of text.
GENERAL_WEIGHTS = {
    "words": {"ratio": 0.2, "strength": 0.6, "peak ratio": 0.85},
    "pairs": {"strength": 0.5, "early ratio": 0.15, "late ratio": 0.05, "strong": 0.15},
    "gapped": {"strong": 0.15},
    "grams": {"ratio": 0.1, "late ratio": 0.1, "strong": 0.05, "peak ratio": 0.3},
    "long_grams": {"ratio": 0.05, "peak ratio": 0.05},
}
_GENERAL = np.array(
    [GENERAL_WEIGHTS[v].get(name.rstrip(" 012345"), 0.0) for v in VIEWS for name in CHANNEL_NAMES]
)
_WORDS_ALONE = np.array(
    [v == "words" and name.startswith("ratio") for v in VIEWS for name in CHANNEL_NAMES], float
)
_STRONG_ALONE = np.array([name == "strong" for _ in VIEWS for name in CHANNEL_NAMES], float)


@register("text", "counts", plain=False)
class Views(FeatureLikelihood):
    name = "binarized"
    channel_names = tuple(f"{view} {channel}" for view in VIEWS for channel in CHANNEL_NAMES)

    @classmethod
    def recipe_for(cls, settings: Settings, always: int = 0) -> Recipe:
        if not settings.characters:
            return Recipe(True, settings.longest_run)
        if settings.format_1:
            return Recipe(True, settings.longest_run, SHORT_TEXT, 0, False, always)
        return Recipe(True, settings.longest_run, SHORT_TEXT, FADING, True, always)

    @classmethod
    def count(cls, cells: Any, rows: Labelled, settings: Settings, column: str) -> Statistics:
        if isinstance(cells, Matrix):
            return {
                **matrix.count(cells, rows, column),
                **({} if settings.format_1 else {LEVELS: matrix.count_levels(cells, rows)}),
            }
        return super().count(cells, rows, settings, column)

    @cached_property
    def recipe(self) -> Recipe:
        if self.kind == "counts":
            return Recipe()
        # A model of long texts has counted few letters, so it has little to gain from reading them.
        share = np.clip(2 - self.smoothing.get("words", math.inf) / FEW_WORDS, 0, 1)
        return self.recipe_for(self.settings, int(SHORT_TEXT * share))

    @property
    def is_tuned(self) -> bool:
        """Whether weights have been fitted for the way in which it now scores. Mail's are fixed."""
        return "words" in self.smoothing

    def choose_smoothing(self, copies: float) -> Mapping[str, Any]:
        return {"unit": copies, "words": max(self._per_row(self.views[0]), 1.0)}

    def _per_row(self, view: Counts) -> float:
        return float(
            view.totals.table.values[:, 0].sum() / max(self.statistics["texts"].table.values.sum(), 1e-300)
        )

    @classmethod
    def widths(cls, settings: Settings) -> tuple[int, ...]:
        # Words keep their tokens too, so that the model can give the plain answer.
        return (2, 1, 1, 1, 1) if settings.characters else (2, 1)

    @cached_property
    def _totals(self) -> tuple[Floats, Floats]:
        """The counts of each view as [views, classes], and what is added to each of a view's."""
        totals = np.array([view.totals.by_class(self.classes) for view in self.views])
        spares = self.unit * (0.5 + SPARE_ROWS * self.is_tuned * np.array([*map(self._per_row, self.views)]))
        return totals, spares

    @cached_property
    def _method(self) -> dict[str, Any]:
        typical = self.smoothing.get("words", 0) * (self.kind == "text")
        return {
            **METHOD,
            "smoothing": SMOOTHING * math.sqrt(self.classes) * max(self.settings.smoothing, 1e-6),
            "unit": self.unit,
            "even": self.settings.fixed is not None,
            "by_letters": self.is_tuned,
            "typical_words": typical,
            "shortness": typical / (typical + LONG_TEXT),
            "sentence_power": METHOD["sentence_power"] if typical else 0,
        }

    @cached_property
    def _evidence(self) -> Evidence:
        indexes = [table.index for table in self.tables]
        return Evidence(self.recipe, indexes, *self._totals, self._method, self.smoothing.get("biases"))

    def prepare(self) -> Self:
        _ = self._evidence
        return self

    def ready_for(self, cells: Any) -> Self:
        if "_evidence" in self.__dict__ or all(view.resident for view in self.views):
            return self.prepare()
        return super().ready_for(cells)

    def first_weights(self, fitting: bool) -> Floats:
        if self.settings.fixed is not None:
            return self.settings.fixed.get(self.column, 0.0) * _STRONG_ALONE
        return _GENERAL if fitting else _WORDS_ALONE

    def _counted(self, weights: Floats) -> Floats:
        """The weights of the views that this model counts."""
        return weights[: len(self.views) * len(CHANNEL_NAMES)]

    def score(self, cells: Any) -> Scores:
        return self.weighted(cells, self.first_weights(False))

    def explain(self, cells: Any) -> Working:
        return self.explain_weighted(cells, self.first_weights(False))

    def weighted(self, cells: Any, weights: Floats, held: Held | None = None) -> Scores:
        return Scores(
            *self._evidence.scores(self.source.rows(cells), self._counted(weights), *(held or ())[:2])
        )

    def expect_held(self, held: Held, threads: int | None) -> None:
        evidence = self._evidence
        mapped(lambda view: evidence.expect_held(view, held.copies), range(len(self.views)), threads)

    def channels(self, cells: Any, held: Held, candidates: Codes) -> tuple[NDArray[np.float32], Mask]:
        return self._evidence.channels(self.source.rows(cells), held.codes, held.copies, candidates)

    def measure_cover(self, cells: Any, best: Codes, held: Held | None) -> Floats:
        rows = self.source.rows(cells)
        return self._evidence.cover(
            rows, best, self.class_rows.sum(), WORDS_JUDGED, self.growth**GROWTH_POWER, *(held or ())[:2]
        )

    def find_copies(self, cells: Any, held: Held) -> tuple[Floats, Keys]:
        """If most of a row's rare pairs are held by just n rows, all of its class, those are its near copies."""
        if self.kind != "text" or len(self.views) < 2:
            return super().find_copies(cells, held)
        keys, own, everyone, ends = self._evidence.count_cells(cells.rows(), 1, held.codes, PAIRS_COMPARED)
        rows = np.repeat(np.arange(len(cells)), np.diff(ends))
        # Under a model of tags the row's class is the total, which has every row.
        is_own = (own >= everyone) | self.settings.tags
        times = np.where(is_own, np.rint(own / held.copies[rows]), 0).clip(max=MOST_COPIES + 1)
        found = np.bincount(
            rows * (MOST_COPIES + 2) + times.astype(int), minlength=len(cells) * (MOST_COPIES + 2)
        )
        found = found.reshape(len(cells), -1)[:, 1:-1]
        rarer = found.cumsum(axis=1) - found
        sizes, shared = (
            (found >= LEAST_SHARED + 1.5 * rarer).argmax(axis=1) + 1,
            np.zeros(len(cells), np.uint64),
        )
        telling = np.flatnonzero((times > 1) & (times == sizes[rows]))
        np.maximum.at(shared, rows[telling], keys[telling])
        return held.copies * sizes, shared

    def weigh_words(
        self, cells: Any, weights: Floats, first: int, second: int
    ) -> tuple[list[Word], Floats] | None:
        if not isinstance(cells, Texts) or cells.strings.sizes()[0] > LONGEST_READ:
            return None

        def weigh(most: int) -> list[tuple[list[int], Floats]]:
            views = self._evidence.terms(cells.rows(), self._counted(weights), most)[0]
            return [(places, logs[:, first] - logs[:, second]) for places, logs in views]

        return share_among_words(cells, self.recipe, weigh)

    def explain_weighted(self, cells: Any, weights: Floats) -> Working:
        reading, terms = self.source.read(cells, self.recipe), []
        words = self.list_words(reading)
        views, bias = self._evidence.terms(
            self.source.rows(cells), self._counted(weights), max(map(len, reading.views))
        )
        if bias.any():
            terms.append(Term(self.column, PRIOR, PRIOR, bias))
        for view, (places, logs) in enumerate(views):
            counts, features = (
                self.tables[view].dense(reading.keys(view), self.classes),
                [*reading.views[view].values()],
            )
            for place, own in zip(places, logs, strict=True):
                if place < len(features) and (view == 0 or own.any()):
                    name, _, covers = features[place]
                    terms.append(
                        Term(self.column, name, FAMILIES[view], own, counts[place], None, tuple(covers))
                    )
                    for at in covers if view == 0 else ():
                        words[at] = words[at]._replace(known=True)
        return self.add_rest(Working(terms, words), reading, lambda: self.weighted(cells, weights))

    def describe(self, weights: Floats) -> list[Description]:
        self.check_is_text()
        weights, views = self._counted(weights).reshape(len(self.views), -1), []
        for table, totals, spare, own in zip(self.tables, *self._totals, weights, strict=True):
            shares = (totals + spare) / (totals + spare).sum()
            views.append({"weights": own, "shares": shares, "table": self._describe_counts(table, shares)})
        unit = self.unit * self.growth**GROWTH_POWER
        term = self.describe_term(
            "views",
            weight=1,
            recipe=describe_recipe(self.recipe),
            method={name: value for name, value in self._method.items() if name != "even"},
            views=views,
            biases=self.smoothing.get("biases"),
            unless=None,
            tied=[],
            cover={"most": WORDS_JUDGED, "unit": unit, "rarity": math.log(self.class_rows.sum() / unit + 2)},
        )
        return [term]

    def _describe_counts(self, table: Table, shares: Floats) -> Description:
        keys = shorten_keys(table.features)
        if not self._method["even"]:
            return describe_table(keys, table.starts, table.classes, table.values[:, 0])
        # Smoothing evenly is smoothing by shares, after moving some of each count between the classes.
        moved = self._method["smoothing"] * self.unit * (1 / self.classes - shares)
        counts = table.dense(table.features, self.classes) + moved
        owners = np.tile(np.arange(self.classes, dtype=np.int32), len(keys))
        return describe_table(keys, np.arange(len(keys) + 1) * self.classes, owners, counts.ravel())
