"""What a cell says for each tag against the rest, as channels. Each class here reads one likelihood's counts.

Take a feature that k rows hold, of which k_t have the tag t, where the tag has the share s_t of all counts.

Words, and pairs of words, each give six channels. Over the n distinct features of a text that the model knows:

    p = (k_t + m s_t) / (k + m)       ratio = log(p / s_t)       excess = p - s_t       strength = excess |ratio|

    ratio, excess, strength    the sum of each, over sqrt(n)
    peak ratio, peak excess    the largest of each, and at least 0
    rival                      the largest peak excess of any other tag

A category's value, or a number's rank, gives one: log((k_t / s_t + m) / ((k - k_t) / (1 - s_t) + m)).
In plain mode a column gives the textbook's log(P(cell | tag) / P(cell | not the tag)).
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from deciban.data.arrays import Floats, Keys, Mask
from deciban.data.batch import Batch
from deciban.data.mixed import select_words
from deciban.kernels import tags as kernel
from deciban.kernels.scan import Recipe, Rows
from deciban.likelihoods.base import Held, Likelihood, Scores, Term, Working
from deciban.likelihoods.categorical import Categorical
from deciban.likelihoods.constant import Constant
from deciban.likelihoods.counts import Cells, Log, Terms
from deciban.likelihoods.dates import Recurring, split_dates
from deciban.likelihoods.description import Description, describe_recipe, describe_table, shorten_keys
from deciban.likelihoods.discrete import Discrete
from deciban.likelihoods.features.text import FAMILIES
from deciban.likelihoods.histogram import SampledNumbers
from deciban.likelihoods.joint.vectors import VectorGaussian
from deciban.likelihoods.multinomial import Binarized, Multinomial
from deciban.likelihoods.strings import UnseenValue
from deciban.likelihoods.views import Views
from deciban.tagging import vectors

#: For words, m grows with the square root of the number of rows.
LEAST_SMOOTHING, SMOOTHING, MOST_SMOOTHING = 0.7, 0.05, 10.0
#: A tag's share of the counts is reckoned with so many typical rows more, on each side.
SPARE_ROWS = 0.3
#: What a fit is drawn towards, for words and for pairs, in the order of the kernel's channels. Tags do not
#: speak against each other until the rows show that they do.
GENERAL_WEIGHTS = np.array([[0.2, 1.5, 2.0, 0.6, 1.3, 0.0], [0.1, 0.2, 0.7, 0.1, 0.0, 0.0]])
_PEAK_RATIO = kernel.CHANNEL_NAMES.index("peak ratio")


class Channels(NamedTuple):
    """[rows, tags, channels], and which rows have any evidence."""

    values: Floats
    known: Mask


@dataclass(frozen=True, eq=False)
class Evidence(ABC):
    """In `left`, as [rows, classes], is the weight with which each row is to be left out of each class."""

    likelihood: Any

    @cached_property
    def start(self) -> Floats:
        """The weights that a fit is drawn towards."""
        return self.likelihood.first_weights(not self.likelihood.settings.plain)

    def ready_for(self, batch: Batch) -> Self | None:
        """With the counts that a batch needs in memory. None if it reads nothing there."""
        ready = self.likelihood.ready_for_batch(batch)
        return self if ready is self.likelihood else ready and replace(self, likelihood=ready)

    @abstractmethod
    def channels(self, cells: Any, left: Floats | None = None) -> Channels: ...

    def explain(self, cells: Any, tag: int, weights: Floats) -> Working:
        """The terms of one cell. Each has one number for `logs`: what it adds to the log odds of a tag."""
        terms, words = self.likelihood.explain(cells)
        logs = self.channels(cells).values[:, tag] @ weights
        return Working([replace(term, logs=logs, fraction=None) for term in terms], words)

    def describe(self, weights: Floats) -> list[Description]:
        """For an export. `weights` is [classes, channels], with zeros for the class of all rows."""
        return self.likelihood.tabulate(partial(self.weigh, weights=weights))

    def weigh(self, cells: Any, weights: Floats) -> Scores:
        values, known = self.channels(cells)
        return Scores((np.pad(values, ((0, 0), (1, 0), (0, 0))) * weights).sum(axis=2), known)


class Values(Evidence):
    """A category or a number in the default mode."""

    def channels(self, cells: Any, left: Floats | None = None) -> Channels:
        own = self.likelihood
        (counts, which), totals = own.counts_of(cells), own.totals[None]
        if left is not None or len(which) < len(counts):
            counts, which = counts[which], slice(None)
        if left is not None:
            counts, totals = np.maximum(counts - left, 0), np.maximum(totals - left, 0)
        known = counts[:, 0] > (0 if left is None else 1e-9 * left[:, 0])
        shares = (np.minimum(totals[:, 1:], totals[:, :1]) + own.unit / 2) / (totals[:, :1] + own.unit)
        rest = np.maximum(counts[:, :1] - counts[:, 1:], 0)
        logs = np.log((counts[:, 1:] / shares + own.m) / (rest / (1 - shares) + own.m))
        return Channels((logs * known[:, None])[which, :, None], known[which])


class PlainValues(Evidence):
    """A category in plain mode."""

    def channels(self, cells: Any, left: Floats | None = None) -> Channels:
        own = self.likelihood
        (counts, which), totals = own.counts_of(cells), own.values.totals.by_class(own.classes)
        counts, smoothing = counts[which], (own.settings.smoothing, int(own.values.features.sum()))
        inside = np.divide(*own.fraction(counts[:, 1:], totals[1:], *smoothing))
        outside = np.divide(*own.fraction(counts[:, :1] - counts[:, 1:], totals[0] - totals[1:], *smoothing))
        return Channels((np.log(inside / outside) * (counts[:, :1] > 0))[:, :, None], counts[:, 0] > 0)


class Dates(Evidence):
    """The weekday, the hour and the month, each as a category."""

    def _split(self, cells: Any) -> list[tuple[Evidence, Any]]:
        parts = self.likelihood.parts
        return [(choose_evidence(parts[name]), values) for name, values in split_dates(cells).items()]

    def channels(self, cells: Any, left: Floats | None = None) -> Channels:
        values, known = zip(*(part.channels(own, left) for part, own in self._split(cells)), strict=True)
        return Channels(np.concatenate(values, axis=2), np.any(known, axis=0))

    def explain(self, cells: Any, tag: int, weights: Floats) -> Working:
        whole = Working([], [])
        for at, (part, own) in enumerate(self._split(cells)):
            terms, words = part.explain(own, tag, weights[at : at + 1])
            whole.terms.extend(replace(term, covers=(len(whole.words),)) for term in terms)
            whole.words.extend(words * bool(terms))
        return whole

    def describe(self, weights: Floats) -> list[Description]:
        parts = enumerate(map(choose_evidence, self.likelihood.parts.values()))
        return self.likelihood.tabulate([partial(part.weigh, weights=weights[:, [at]]) for at, part in parts])


class Words(Evidence):
    """A text, or a matrix of counts, in the default mode."""

    @cached_property
    def start(self) -> Floats:
        return GENERAL_WEIGHTS[: len(self.likelihood.views)].ravel()

    @cached_property
    def m(self) -> float:
        own = self.likelihood
        usual = min(LEAST_SMOOTHING + SMOOTHING * math.sqrt(own.class_rows[0] / own.unit), MOST_SMOOTHING)
        return usual * own.unit * max(own.settings.smoothing, 1e-6)

    @cached_property
    def totals(self) -> Floats:
        """As [views, classes]. s_t is (totals[t] + spare) / (totals[0] + 2 spare)."""
        return np.array([view.totals.by_class(self.likelihood.classes) for view in self.likelihood.views])

    @cached_property
    def spares(self) -> Floats:
        own = self.likelihood
        return own.unit * (0.5 + SPARE_ROWS * self.totals[:, 0] / own.class_rows[0])

    def _read(self, rows: Rows, recipe: Recipe, views: slice, left: Floats | None = None) -> Any:
        indexes = tuple(table.index for table in self.likelihood.tables[views])
        return kernel.channels(rows, recipe, indexes, self.totals[views], self.spares[views], self.m, left)

    def channels(self, cells: Any, left: Floats | None = None) -> Channels:
        own = self.likelihood
        values, known = self._read(own.source.rows(cells), own.recipe, slice(None), left)
        return Channels(values, known.any(axis=1))

    def _share_out(self, view: int, keys: Keys, tag: int) -> tuple[Floats, Mask]:
        """Each feature's part of a tag's channels, and which are known. A peak goes to the features that reach it."""
        singly = Rows(None, np.arange(len(keys) + 1), keys)
        values, known = self._read(singly, Recipe(), slice(view, view + 1))
        parts = values[:, tag].copy()
        parts[:, :_PEAK_RATIO] /= math.sqrt(max(known.sum(), 1))
        highest = parts[:, _PEAK_RATIO:] == parts[:, _PEAK_RATIO:].max(axis=0, initial=0)
        parts[:, _PEAK_RATIO:] *= highest / np.maximum(highest.sum(axis=0), 1)
        return parts, known[:, 0] > 0

    def explain(self, cells: Any, tag: int, weights: Floats) -> Working:
        own, terms = self.likelihood, []
        reading = own.source.read(cells, own.recipe)
        for view, (table, by_channel) in enumerate(
            zip(own.tables, weights.reshape(len(own.tables), -1), strict=True)
        ):
            keys, features = reading.keys(view), [*reading.views[view].values()]
            (parts, known), counts = self._share_out(view, keys, tag), table.dense(keys, own.classes)
            for at in np.flatnonzero(known):
                name, _, covers = features[at]
                logs = parts[at : at + 1] @ by_channel
                terms.append(Term(own.column, name, FAMILIES[view], logs, counts[at], None, tuple(covers)))
        if not reading.is_whole:
            rest = self.channels(cells).values[:, tag] @ weights - sum(term.logs for term in terms)
            terms.append(Term(own.column, "(the rest)", "rest", rest))
        return Working(terms, own.list_words(reading))

    def describe(self, weights: Floats) -> list[Description]:
        own, views = self.likelihood, []
        own.check_is_text()
        by_view = np.split(weights, len(own.tables), axis=1)
        for table, totals, spare, part in zip(own.tables, self.totals, self.spares, by_view, strict=True):
            counts = describe_table(
                shorten_keys(table.features), table.starts, table.classes, table.values[:, 0]
            )
            shares = (np.minimum(totals, totals[0]) + spare) / (totals[0] + 2 * spare)
            views.append({"weights": part, "shares": shares, "table": counts})
        return [
            own.describe_term("tags", recipe=describe_recipe(own.recipe), m=self.m, views=views, unless=None)
        ]


class UnseenWords(Evidence):
    """The words of a value that a category has never had, as one channel."""

    @cached_property
    def _words(self) -> Words:
        return Words(replace(Views.beside(self.likelihood, "text"), smoothing=self.likelihood.smoothing))

    def channels(self, cells: Any, left: Floats | None = None) -> Channels:
        values = Categorical.beside(self.likelihood, "category").ready_for(cells)
        seen = values.look_up(cells)[cells.which, 0] > (0 if left is None else left[:, 0] * (1 + 1e-9))
        found = Channels(np.zeros((len(cells), values.classes - 1, 1)), np.zeros(len(cells), bool))
        if len(rows := np.flatnonzero(~seen & ~cells.missing())):
            channels, found.known[rows] = self._words.channels(
                select_words(cells.take(rows)), None if left is None else left[rows]
            )
            found.values[rows, :, 0] = channels @ (2 * self._words.start)
        return found

    def explain(self, cells: Any, tag: int, weights: Floats) -> Working:
        if not self.channels(cells).known[0]:
            return Working([], [])
        return self._words.explain(select_words(cells), tag, 2 * weights[0] * self._words.start)

    def describe(self, weights: Floats) -> list[Description]:
        unless = shorten_keys(self.likelihood.statistics["values"].whole().features)
        return [term | {"unless": unless} for term in self._words.describe(2 * weights * self._words.start)]


class _Odds(Multinomial):
    """The multinomial's log odds of each tag against the rest. Only the cells that have counts need terms."""

    def derive_terms(self, cells: Cells, log: Log) -> Terms:
        alpha, alphas = self.alpha, self.alpha * self.vocabulary
        everyone = cells.counts[cells.starts[:-1]]
        total = np.repeat(everyone, np.diff(cells.starts))
        rest = np.maximum(total - cells.counts, 0)
        return Terms(
            cell=log(cells.counts / alpha + 1) - log((rest + alpha) / (total + alpha)),
            each=log(self.totals[0] - self.totals + alphas) - log(self.totals + alphas),
            shared=-log(everyone / alpha + 1),
        )

    def explain_fraction(self, counts: Floats, key: Keys) -> Any:
        return None


class _BinarizedOdds(_Odds, Binarized):
    pass


class PlainWords(Evidence):
    """A text, or a matrix of counts, under the textbook's multinomial."""

    def channels(self, cells: Any, left: Floats | None = None) -> Channels:
        logs, known = self.likelihood.score(cells)
        return Channels(logs[:, 1:, None], known)

    def explain(self, cells: Any, tag: int, weights: Floats) -> Working:
        terms, words = self.likelihood.explain(cells)
        return Working([replace(term, logs=term.logs[[tag + 1]] * weights) for term in terms], words)

    def describe(self, weights: Floats) -> list[Description]:
        """Plain mode fits no weights."""
        return self.likelihood.describe(np.ones(1))


class Directions(Evidence):
    """A column of vectors, or the meaning of a text."""

    @cached_property
    def start(self) -> Floats:
        return np.array([1.0, 0.0]) if self.likelihood.settings.plain else vectors.GENERAL_WEIGHTS

    def channels(self, cells: Any, left: Floats | None = None) -> Channels:
        return Channels(vectors.find_channels(self.likelihood, cells, left), ~cells.missing())

    def describe(self, weights: Floats) -> list[Description]:
        return [vectors.describe(self.likelihood, weights)]


class TagByTag(Evidence):
    """Any other likelihood, as a copy of itself for each tag, with two classes: the rest and the tag."""

    @cached_property
    def _pairs(self) -> list[Likelihood]:
        own = self.likelihood
        # Whole values, and the sizes of strings, are read by other likelihoods or by none.
        statistics = {name: s for name, s in own.statistics.items() if name not in ("strings", "codes")}

        def pick(code: int, place: int) -> dict[str, Any]:
            codes = np.where(np.arange(own.classes) == code, place, -1).astype(np.int32)
            return {name: statistic.reclassed(codes) for name, statistic in statistics.items()}

        total, pairs = pick(0, 0), []
        for code in range(1, own.classes):
            gone, kept, rows = pick(code, 0), pick(code, 1), own.class_rows[code]
            both = {name: total[name].minus(gone[name]).plus(kept[name]) for name in total}
            pairs.append(replace(own, statistics=both, class_rows=np.array([own.class_rows[0] - rows, rows])))
        return pairs

    def ready_for(self, batch: Batch) -> Self | None:
        if self.likelihood.column not in batch.columns:
            return None
        ready = replace(self)
        ready.__dict__["_pairs"] = [pair.ready_for_batch(batch) for pair in self._pairs]
        return ready

    def channels(self, cells: Any, left: Floats | None = None) -> Channels:
        found = Channels(np.zeros((len(cells), len(self._pairs), 1)), np.zeros(len(cells), bool))
        for tag, pair in enumerate(self._pairs):
            held = None if left is None else Held((left[:, tag + 1] > 0).astype(np.int32), left[:, 0].copy())
            logs, known = pair.weighted(cells, np.ones(1), held)
            found.values[:, tag, 0] = _find_odds(logs)
            found.known[known] = True
        return found

    def explain(self, cells: Any, tag: int, weights: Floats) -> Working:
        terms, words = self._pairs[tag].explain(cells)
        terms = [
            replace(t, logs=_find_odds(t.logs[None]) * weights, counts=None, fraction=None) for t in terms
        ]
        return Working(terms, words)

    def describe(self, weights: Floats) -> list[Description]:
        terms = [[], *(pair.describe(np.ones(1)) for pair in self._pairs)]
        return [self.likelihood.describe_term("odds", weights=weights[:, 0], terms=terms)]


def _find_odds(logs: Floats) -> Floats:
    """From the scores of the rest and the tag. One that is ruled out must not overflow a sum."""
    return np.diff(np.maximum(logs, -1e300), axis=1)[:, 0].clip(-1e9, 1e9)


def is_evidence(likelihood: Likelihood) -> bool:
    return not isinstance(likelihood, Constant | SampledNumbers)


def choose_evidence(likelihood: Likelihood) -> Evidence:
    if not likelihood.settings.plain:
        sorts: dict[type, Callable[[Any], Evidence]] = {
            Views: Words,
            Discrete: Values,
            UnseenValue: UnseenWords,
        }
    else:
        sorts = {Multinomial: _read_multinomial, Categorical: PlainValues}
    sorts |= {Recurring: Dates, VectorGaussian: Directions}
    return next((read for sort, read in sorts.items() if isinstance(likelihood, sort)), TagByTag)(likelihood)


def _read_multinomial(likelihood: Multinomial) -> Evidence:
    sort = _BinarizedOdds if likelihood.once else _Odds
    return PlainWords(sort(*(getattr(likelihood, field.name) for field in fields(likelihood))))
