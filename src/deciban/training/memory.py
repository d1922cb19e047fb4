"""What training may spend: within a figure that the user gave, and within what the machine has.

Each step is priced before it is taken. A user's figure is shared out by rule, not by what happens to be free,
so that the same command gives the same model.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real

import numpy as np

from deciban.data.arrays import Positions
from deciban.data.batch import Batch
from deciban.data.cells import Numbers
from deciban.data.parallel import shares
from deciban.display import quoted
from deciban.errors import InputError, MemoryLimitError
from deciban.likelihoods.registry import build_likelihoods
from deciban.likelihoods.views import SHORT_TEXT
from deciban.schema.settings import Settings
from deciban.scoring.weights import Layout
from deciban.statistics.joint.plan import CONJUNCTIONS, PAIRS
from deciban.statistics.tally import Tally
from deciban.training import machine
from deciban.training.leave_one_out import RIVALS, STRANGERS

MB = 1_000_000
#: Python, NumPy, Arrow and SQLite, and how much of that is still to be loaded when training starts.
LIBRARIES, STILL_TO_LOAD = 110 * MB, 15 * MB
#: The least that is worth training in, beside the libraries.
LEAST_SPARE = 40 * MB
#: Adding up, pruning, scoring or saving counts takes up to this many times their size, beside the counts.
WORKING = 2.5
#: What a cell costs while it is counted and sorted.
CELL = 128
#: What a text costs while it is encoded: its tokens, and a few copies of its vector.
ENCODED = 10_000
#: What scoring a pair of columns typically takes for each class, however few its counts.
PAIR = 8000
#: The sample of rows has at most this size, so that long texts don't make memory follow the data.
MOST_SAMPLED = 128 * MB
#: A step under this size is taken without asking the system, and this much is left free for such steps.
SMALL_STEP = 64 * MB

_OPTION = "--max-memory (in Python, max_memory)"


def _size(size: float) -> str:
    return f"{math.ceil(size / MB)}MB"


class Budget:
    """`limit` is for the whole process, or None. `stored` is the size of counts that these will be added to."""

    def __init__(self, limit: float | None = None, stored: int = 0, owns_process: bool = False) -> None:
        self.limit, self.spare, self.stored = limit, math.inf, stored
        if limit is None:
            return
        if not isinstance(limit, Real) or not 0 < limit < math.inf:
            raise InputError(f"max_memory must be a number of bytes, such as 2e9; got {quoted(limit)}.")
        machine.return_freed_memory()
        if owns_process:
            machine.stop_hoarding()
        # Rounding up keeps chance differences between runs out of the shares.
        beyond = max(machine.resident() + STILL_TO_LOAD - LIBRARIES, 0)
        taken = LIBRARIES + math.ceil(beyond / (50 * MB)) * 50 * MB
        self.spare = limit - taken - (1 + WORKING) * stored
        if self.spare < LEAST_SPARE:
            beside = "the model and the program" if stored else "the program"
            raise self._too_little(f"beside {beside}", limit - self.spare + LEAST_SPARE)

    def set_aside(self, size: int, what: str) -> None:
        """Leave so many bytes of the user's figure to something else."""
        self.spare -= size
        if self.limit is not None and self.spare < LEAST_SPARE:
            raise self._too_little(f"beside {what}", self.limit - self.spare + LEAST_SPARE)

    @property
    def for_chunk(self) -> float:
        """The size for a reader's batches, of which several are in memory at once."""
        return self.spare / 50

    @property
    def for_counts(self) -> float:
        return self.spare / 6

    @property
    def for_sample(self) -> float:
        return min(self.spare / 40, MOST_SAMPLED)

    def runs(self, batch: Batch, settings: Settings) -> list[Positions]:
        """The batch in runs of rows that can be counted even if every feature in them is new."""
        costs = _counting_costs(batch, settings)
        most = self.spare / 4
        if (total := int(costs.sum())) > SMALL_STEP:
            most = min(most, max(machine.room() / 2, SMALL_STEP))
        return [np.arange(batch.size)] if total <= most else shares(costs, 1, int(most))

    def share_of_combinations(self, classes: int) -> float:
        return min(self.spare / 8 / (PAIRS * PAIR * classes), 1.0)

    def rows_to_fit_on(self, tally: Tally, settings: Settings) -> float:
        return math.inf if self.limit is None else self.spare / 2 / fitting_cost(tally, settings)

    def check(self, cost: float) -> None:
        """Stop now if the system might kill the process during a step that costs so much."""
        if cost > SMALL_STEP and cost + SMALL_STEP > machine.room():
            raise self._outgrown()

    def check_kept(self, counts: int) -> None:
        """Stop if what pruning cannot drop is too much for the user's figure."""
        if self.limit is not None and counts > self.for_counts:
            raise self._too_little("for the ids of these rows, which cannot be pruned", 2 * self.limit)

    def _too_little(self, why: str, least: float) -> MemoryLimitError:
        assert self.limit is not None
        return MemoryLimitError(
            f"{_OPTION} is {_size(self.limit)}, which leaves too little room {why}. Give {_size(least)} or more."
        )

    def _outgrown(self) -> MemoryLimitError:
        figure = min(0.8 * (machine.resident() + machine.room()), 0.7 * (self.limit or math.inf))
        return MemoryLimitError(
            "The model has outgrown the memory that this process can get. To drop its rarest features and "
            f"stay within a size, give {_OPTION}, such as {_size(max(figure, LIBRARIES + LEAST_SPARE))}."
        )

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Around each step. An allocation that fails in spite of `check` gets the same advice."""
        if self.limit is not None:
            machine.return_freed_memory()
        try:
            yield
        except MemoryLimitError:
            raise
        except MemoryError:
            raise self._outgrown() from None


def _counting_costs(batch: Batch, settings: Settings) -> Positions:
    """For each row: a word in every four bytes, its runs, and three n-grams a character if it may be short."""
    costs, each = np.zeros(batch.size, np.int64), 0
    for cells in batch.columns.values():
        if not isinstance(work := cells.work(), int):
            costs += work * (CELL // 4 * settings.longest_run)
            if settings.characters and not settings.plain:
                costs += 3 * CELL * np.minimum(work, SHORT_TEXT) * (work < 4 * SHORT_TEXT)
        if settings.encoder and not isinstance(cells, Numbers):
            each += ENCODED
        each += CELL // 4 if isinstance(cells, Numbers) else CELL
    if settings.combines:
        # Each combination may give the row a cell of its own.
        each += min(len(batch.columns) * (len(batch.columns) - 1), PAIRS + CONJUNCTIONS) * CELL // 2
    return costs + each


def fitting_cost(tally: Tally, settings: Settings) -> int:
    """What a row of the sample costs: its channels in single precision, four times over, and its scores.

    Rows of very many classes are scored a few at a time.
    """
    classes, width = len(tally.labels), 0
    if settings.fits_weights:
        layout = Layout(build_likelihoods(tally, settings), classes)
        width = layout.width + layout.biases
    return 16 * width * min(classes, 1 + RIVALS + STRANGERS) + 32 * min(classes, 256) + 4 * CELL
