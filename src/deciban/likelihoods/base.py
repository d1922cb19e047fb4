"""What every likelihood does: count, smooth, score.

Classes are codes, in order of arrival. A likelihood works on one thread; the model hands each thread some rows.
"""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Keys, Mask, Positions
from deciban.data.batch import Batch
from deciban.data.cells import MISSING, PROSE, STRING, Cells, Dates, Numbers
from deciban.data.mixed import Mixed, select_figures, select_words
from deciban.display import quoted
from deciban.errors import InputError
from deciban.likelihoods.description import Description
from deciban.schema.settings import Settings
from deciban.statistics.base import Statistics
from deciban.statistics.column import subtract
from deciban.statistics.counts import Labelled
from deciban.statistics.table import ShortfallError
from deciban.statistics.tally import Tally

#: Names the weights and the smoothing of a likelihood: its column, and its name with its number of channels.
Block = tuple[str, str]
Span = tuple[int, int]

#: A likelihood with no formula for leaving one row out leaves out one of this many folds.
FOLDS = 16
#: The view of a term that an explanation shows as a part of the prior.
PRIOR = "prior"
#: Stands for the column of a likelihood that reads several.
JOINT = "\0joint"


class Held(NamedTuple):
    """Rows to score as if they had not been learnt: each one's class, and the weight to take out of it."""

    codes: Codes
    copies: Floats
    #: The same with the row's near copies, if it has any.
    near: Floats | None = None

    def take(self, rows: Positions | slice) -> Held:
        return Held(self.codes[rows], self.copies[rows], None if self.near is None else self.near[rows])

    def take_for(self, likelihood: Likelihood, rows: Positions | slice) -> Held:
        copies = self.near if likelihood.is_text and self.near is not None else self.copies
        return Held(self.codes[rows], copies[rows])


class Scores(NamedTuple):
    """Evidence as [rows, classes], and which rows have any. The other rows' evidence is zero."""

    logs: Floats
    known: Mask


#: Gives the scores of some cells.
Score = Callable[[Any], Scores]


@dataclass(frozen=True, eq=False)
class Term:
    """What one feature of a row adds to the score of each class."""

    column: str
    feature: str
    view: str
    logs: Floats
    counts: Floats | None = None
    #: The smoothed likelihood as (numerators, denominators), where it is a fraction.
    fraction: tuple[Floats, Floats] | None = None
    #: The words, of `Working.words`, that the feature covers; one that is repeated is listed again.
    covers: tuple[int, ...] = ()
    #: How often the fraction was applied.
    times: float = 1
    #: For a term of a joint likelihood, the columns that share it.
    columns: tuple[str, ...] = ()


class Word(NamedTuple):
    """What a person sees as one thing: a word of a text, or a whole cell."""

    text: str
    known: bool
    span: Span | None = None


class Working(NamedTuple):
    """How one cell was scored. The terms add up to its scores."""

    terms: list[Term]
    words: list[Word]


class Profile(NamedTuple):
    """A column's distribution in each class, as [values, classes]: probabilities, or for numbers densities."""

    values: list[Any]
    likelihoods: Floats


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    """A column's statistics, read one way. Smooth in cached properties: an instance never changes."""

    column: str
    statistics: Statistics
    settings: Settings
    #: The weight of all rows in each class.
    class_rows: Floats
    #: What `choose_smoothing` last chose.
    smoothing: Mapping[str, Any] = field(default_factory=dict)
    #: The kind of column that it reads the cells as.
    kind: str = "category"
    #: The types of cell that it scores, and those that it takes for missing values.
    own_types: tuple[int, ...] = (STRING,)
    gap_types: tuple[int, ...] = (MISSING,)
    #: Whether the column has cells of other types too, which other likelihoods score.
    is_mixed: bool = False

    name: ClassVar[str]
    #: The names of the channels that the default mode weighs.
    channel_names: ClassVar[tuple[str, ...]] = ("ratio",)
    #: Whether a channel that no training row has shown gets no weight, or else keeps its first.
    earns_weight: ClassVar[bool] = True
    #: By how many nats a unit of weight must lower the loss, before a channel that starts at zero gets any.
    doubt: ClassVar[float] = 0.0
    #: How far a fit expects the weights to lie from their first values: for all channels, or for each.
    spreads: ClassVar[float | tuple[float, ...]] = 1.0
    #: Whether it reads vectors, beside which a text's words need less weight.
    reads_vectors: ClassVar[bool] = False
    #: Whether it reads the wording of a text, which the row's near copies share.
    is_text: ClassVar[bool] = False

    @classmethod
    def beside(cls, other: Likelihood, kind: str) -> Self:
        """This likelihood on the same counts and cells as another, leaving the missing values to that one."""
        return cls(
            other.column,
            other.statistics,
            other.settings,
            other.class_rows,
            {},
            kind,
            other.own_types,
            (),
            other.is_mixed,
        )

    @classmethod
    def supplement(cls, main: Likelihood) -> Self | None:
        """For a registered supplement: itself on the counts of `main`, if it has something to add there."""
        return None

    def unless_constant(self) -> Likelihood:
        """This likelihood, or one that adds nothing if every row has been the same."""
        return self

    @cached_property
    def block(self) -> Block:
        return self.column, f"{self.name}:{len(self.channel_names)}"

    @property
    def stands_in_for(self) -> Block | None:
        """The block whose evidence this one replaces, in rows where that has none."""
        return None

    @property
    def blocks(self) -> Mapping[Block, int]:
        """Its channels, in groups whose weights are kept under a name of their own."""
        return {self.block: len(self.channel_names)}

    def select(self, cells: Cells) -> Any:
        return select_cells(cells, self.kind)

    def prepare_batch(self, batch: Batch, threads: int | None) -> None:  # noqa: B027
        """Slow work on a whole batch that is worth threads of its own, such as encoding its texts."""

    def ready_for_batch(self, batch: Batch) -> Self | None:
        """`ready_for` all that it reads of a batch. None if that is nothing."""
        return (
            self.ready_for(self.select(batch.columns[self.column])) if self.column in batch.columns else None
        )

    def take_from(self, batch: Batch) -> tuple[Any, Positions | slice] | None:
        """The cells of a batch that it scores, and their rows. None if there are none."""
        if (found := batch.given(self.column)) is None:
            return None
        cells, rows = found
        if self.is_mixed:
            is_own = np.zeros(PROSE + 1, bool)
            is_own[[*self.own_types, *self.gap_types]] = True
            if not len(own := np.flatnonzero(is_own[cells.types()])):
                return None
            cells, rows = cells.take(own), own if isinstance(rows, slice) else rows[own]
        return self.select(cells), rows

    @property
    def classes(self) -> int:
        return len(self.class_rows)

    @property
    def unit(self) -> float:
        """The weight of a typical row, copies included, when the smoothing was chosen."""
        return self.smoothing.get("unit", 1.0)

    @property
    def growth(self) -> float:
        """How many times larger merging or forgetting has made the counts since training rows were measured on them.

        Familiarity ranks a row among those, so it divides the counts by this.
        """
        return self.smoothing.get("growth", 1.0)

    @classmethod
    @abstractmethod
    def count(cls, cells: Any, rows: Labelled, settings: Settings, column: str) -> Statistics:
        """The statistics of these rows, under the same names for any rows, even none."""

    @abstractmethod
    def score(self, cells: Any) -> Scores:
        """log P(cell | class), give or take a term that all classes share."""

    @abstractmethod
    def explain(self, cells: Any) -> Working:
        """The terms of `score` for a single cell."""

    def ready_for(self, cells: Any) -> Self:
        """This likelihood with the counts that `cells` need in memory, so that any thread can score them."""
        return self

    def profile(self, limit: int) -> Profile | None:
        """The distribution over at most `limit` values, for a column of one value a row."""
        return None

    def fewest_mistakes(self) -> float:
        """A share of the training rows that any rule on this column alone gets wrong."""
        return 0.0

    def notes(self, cells: Any, codes: Codes) -> list[str]:
        """What a user should hear about this column after training, given some of its rows."""
        return []

    def describe(self, weights: Floats) -> list[Description]:
        """What `weighted` adds up, as terms in the forms that an export has."""
        raise InputError(
            f"The likelihood '{self.name}' of column {quoted(self.column)} cannot be exported. "
            "Name another for it with --likelihood."
        )

    def describe_term(self, form: str, **fields: Any) -> Description:
        """One term, with the cells that it reads."""
        types = sorted(self.own_types + self.gap_types) if self.is_mixed else None
        return {"form": form, "column": self.column, "types": types, **fields}

    # The default mode. As it stands here it gives a column one weight, which is enough for a new likelihood.

    def first_weights(self, fitting: bool) -> Floats:
        """The weights that a fit is drawn towards, or those to use with too few rows to fit."""
        return np.full(len(self.channel_names), 0.5 if fitting else 1.0)

    def choose_smoothing(self, copies: float) -> Mapping[str, Any]:
        """Settings of the smoothing, as JSON, from the counts alone. Each row stands `copies` times."""
        return {"unit": copies}

    def chance(self, cells: Any, codes: Codes) -> Floats:
        """The probability that another row of the same class has this very cell."""
        return np.zeros(len(codes))

    def measure_cover(self, cells: Any, best: Codes, held: Held | None) -> Floats | None:
        """For familiarity, as [rows, 2]: how many of each row's features its best class has met, and of how many."""
        return None

    def measure_surprise(self, cells: Any, best: Codes, held: Held | None) -> Floats | None:
        """For familiarity: how much rarer than usual each cell is in its best class, in nats. NaN for a gap."""
        return None

    def find_copies(self, cells: Any, held: Held) -> tuple[Floats, Keys]:
        """The weight of each row with the near copies that the counts show, and a key that they share, or 0."""
        return held.copies, np.zeros(len(cells), np.uint64)

    def weighted(self, cells: Any, weights: Floats, held: Held | None = None) -> Scores:
        logs, known = self.score(cells) if held is None else self.score_held_out(cells, held)
        if weights[0] == 0:
            return Scores(np.zeros_like(logs), known)
        return Scores(logs if weights[0] == 1 else weights[0] * logs, known)

    def explain_weighted(self, cells: Any, weights: Floats) -> Working:
        terms, words = self.explain(cells)
        scaled = [
            replace(t, logs=weights[0] * t.logs if weights[0] else np.zeros(self.classes)) for t in terms
        ]
        return Working(scaled, words)

    def weigh_words(
        self, cells: Any, weights: Floats, first: int, second: int
    ) -> tuple[list[Word], Floats] | None:
        """One cell's words, and their log odds for one class against another, if that is quicker than explaining."""
        return None

    def expect_held(self, held: Held, threads: int | None) -> None:  # noqa: B027
        """Prepare for the `channels` of these rows, which will be asked for a few at a time."""

    def channels(self, cells: Any, held: Held, candidates: Codes) -> tuple[NDArray[np.float32], Mask]:
        """Held-out channels as [rows, candidates, channels], and which rows have any. The last may be left off."""
        logs, known = self.weighted(cells, np.ones(1), held)
        logs = np.take_along_axis(logs, candidates, axis=1)
        # A class that is ruled out, or nearly, must not overflow the fit.
        logs = np.maximum(logs - np.maximum(logs.max(axis=1, keepdims=True), -1e300), -1e4)
        return logs[:, :, None].astype(np.float32), known

    def score_held_out(self, cells: Any, held: Held) -> Scores:
        """Scores of rows as if they had not been learnt. With no formula for that, one fold is left out at a time."""
        logs, known = np.zeros((len(cells), self.classes)), np.zeros(len(cells), bool)
        # The classes are dealt out evenly.
        hashes = cells.hashes()
        order = np.lexsort((hashes, held.codes))
        folds = np.empty(len(cells), np.int64)
        folds[order] = np.arange(len(cells)) % FOLDS
        for fold in range(min(FOLDS, len(cells))):
            rows = np.flatnonzero(folds == fold)
            part = cells.take(rows)
            rest = self._without(part, Labelled(held.codes[rows], held.copies[rows], self.classes))
            logs[rows], known[rows] = rest.ready_for(part).score(part)
        return Scores(logs, known)

    def _without(self, cells: Any, rows: Labelled) -> Self:
        statistics = dict(self.statistics)
        # None and "" are copies of one row to the sample, though only one of them may have been counted.
        filled = np.flatnonzero(~cells.missing())
        held = rows.take(filled)
        for name, counted in self.count(cells.take(filled), held, self.settings, self.column).items():
            # Copies are a rounded sum of weights, and may exceed the counts. An estimate can do without.
            with contextlib.suppress(ShortfallError):
                statistics[name] = subtract(statistics[name], counted)
        class_rows = self.class_rows - np.bincount(rows.codes, rows.weights, self.classes)
        return replace(self, statistics=statistics, class_rows=np.maximum(class_rows, 0))


class Supplement(Likelihood):
    """A further reading of the counts that a column's main likelihood keeps. It counts nothing itself."""

    @classmethod
    def count(cls, cells: Any, rows: Labelled, settings: Settings, column: str) -> Statistics:
        return {}

    def chance(self, cells: Any, codes: Codes) -> Floats:
        return np.ones(len(codes))

    def measure_likeness(self, cells: Any, best: Codes, held: Held | None) -> Floats:
        """For familiarity, if it `reads_vectors`: what to add to the sign of each row's words."""
        return np.zeros(len(best))

    def explain_among(self, batch: Batch, weights: Floats, words: list[Word]) -> list[Term]:
        """Its terms for one row, shared among the words that the column's main likelihood found."""
        terms = self.explain_weighted(found[0], weights).terms if (found := self.take_from(batch)) else []
        return [replace(term, covers=tuple(range(len(words)))) for term in terms if term.logs.any()]


class Joint(Supplement):
    """A reading of several columns at once, in the default mode. For cells it takes whole rows, as a `Batch`.

    It adds to the evidence of the columns by themselves: it has no weight until a fit gives it some, and it never
    makes a row count as known.
    """

    # A few columns together can single out a row, so the row's near copies are left out with it.
    is_text = True

    @classmethod
    @abstractmethod
    def build(cls, tally: Tally, settings: Settings) -> Self | None:
        """Itself on a tally, if there is anything there for it to read."""

    @abstractmethod
    def weighted(self, cells: Batch, weights: Floats, held: Held | None = None) -> Scores: ...

    @abstractmethod
    def explain_weighted(self, cells: Batch, weights: Floats) -> Working: ...

    def share_out(self, cells: Batch, weights: Floats) -> Iterator[tuple[str, Floats]]:
        """Each column's equal shares of the terms that it is in, as [rows, classes]."""
        shares: dict[str, Floats] = defaultdict(lambda: np.zeros((cells.size, self.classes)))
        for row in range(cells.size):
            for term in self.explain_weighted(cells.take(np.array([row])), weights).terms:
                for name in term.columns:
                    shares[name][row] += term.logs / len(term.columns)
        yield from shares.items()

    @property
    def alpha(self) -> float:
        return max(self.settings.smoothing, 1e-6)

    def ready_for_batch(self, batch: Batch) -> Self | None:
        return self.ready_for(batch) if len(batch.columns) > 1 else None

    def take_from(self, batch: Batch) -> tuple[Batch, slice]:
        return batch, slice(None)

    def first_weights(self, fitting: bool) -> Floats:
        return np.zeros(sum(self.blocks.values()))

    def say_nothing(self, cells: Batch) -> Scores:
        return Scores(np.zeros((cells.size, self.classes)), np.zeros(cells.size, bool))

    def score(self, cells: Batch) -> Scores:
        return self.say_nothing(cells)

    def explain(self, cells: Batch) -> Working:
        return Working([], [])


def select_cells(cells: Cells, kind: str) -> Any:
    """Some cells in the form that a likelihood for this kind takes. Those of any other sort become gaps."""
    if kind in ("number", "date"):
        return select_figures(cells, Numbers if kind == "number" else Dates)
    return select_words(cells) if kind == "text" else Mixed.of(cells) if kind == "category" else cells
