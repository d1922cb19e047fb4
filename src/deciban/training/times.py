"""The times of rows for a model with a half-life, and the checks that keep a wrong one from ageing all others."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.batch import Examples
from deciban.display import quoted
from deciban.errors import InputError
from deciban.schema.settings import Settings
from deciban.schema.times import DAY, spell_time
from deciban.statistics.clock import Clock
from deciban.statistics.tally import Tally

#: A row from the future is refused if it would age all others by more than so many half-lives, and so many days.
LONGEST_LEAP, LEEWAY = 2, 2
#: Rows count for next to nothing after so many half-lives: a thousandth.
FADED = 10
#: A loss fades by the cube of a share of the rows. With this power, its half-life is four times theirs.
LOSS_FADING = 1 / 12


def read_clock() -> float:
    return time.time() / DAY


def check_times(times: Floats, given: Floats | None, settings: Settings) -> Floats:
    """The times of some rows, if all have one. `given` is the input's column, with any rows that were skipped."""
    if np.isnan(times).any():
        where = "The rows have" if given is None else f"Row {np.isnan(given).argmax() + 1} has"
        raise InputError(
            f"{where} no time in the column {quoted(settings.time)}. A model with a half-life needs each row's. "
            "Nothing was changed."
        )
    return times


def recall_times(rows: Examples, settings: Settings) -> Examples:
    """Rows to forget that have no ids, with the times that they were learnt with."""
    if settings.time is None:
        raise InputError(
            "This model has a half-life and no column of times, so it knows a row's weight only by its id. "
            "Learn and forget rows with ids. Nothing was changed."
        )
    times = np.full(len(rows), np.nan) if rows.times is None else rows.times
    return replace(rows, times=check_times(times, rows.times, settings))


def weigh_to_count(rows: Examples, clock: Clock | None) -> Examples:
    """The rows with their weights in the units of a tally that has this clock."""
    if clock is None or rows.times is None:
        return rows
    if (rows.times > clock.now).any():
        raise InputError(
            f"The model has not learnt all of these rows: its newest is from {spell_time(clock.now)}, "
            f"and one is from {spell_time(rows.times.max())}. Nothing was changed."
        )
    return replace(rows, weights=clock.weigh(rows.times, rows.amounts), times=None)


def weigh_now(rows: Examples, clock: Clock | None) -> Examples:
    """The rows with the weights that they have at the clock's time, if all have a time."""
    if clock is None or rows.times is None or np.isnan(rows.times).any():
        return replace(rows, times=None) if rows.times is not None else rows
    return replace(rows, weights=weigh_to_count(rows, clock).amounts / clock.unit, times=None)


def find_share(earlier: Tally, later: Tally) -> float:
    """The share of their weight that the rows of one tally have at the time of another."""
    return later.clock.find_share(earlier.clock) if later.clock else 1.0


def count_fresh_rows(before: float, after: float, share: float) -> float:
    """How many of the rows `after` an update the loss still speaks for, if the rows `before` kept this share.

    A loss goes stale as counts grow. New rows that only take the place of faded ones leave the counts as large as they
    were, so it fades more slowly than the rows do.
    """
    return before if share == 1 else min(before, after) * share**LOSS_FADING


def review_times(days: Floats, before: Clock | None, settings: Settings) -> list[str]:
    """Refuses or points out a leap in time. `days` are those of some new rows, in order."""
    if not len(days) or settings.half_life is None:
        return []
    half_life, today, found = settings.half_life, read_clock(), []
    if before is not None and before.now - days[-1] > FADED * half_life + 1:
        found.append(
            f"These rows count for next to nothing, because the model has a row from {spell_time(before.now)} "
            f"and their newest is from {spell_time(days[-1])}."
        )
    if before is not None:
        days = np.append(np.floor(before.now), days[days > before.now])
    leaps = days[1:] - np.maximum(days[:-1], today)
    if len(wrong := days[1:][leaps > max(LONGEST_LEAP * half_life, LEEWAY)]):
        raise InputError(
            f"Column {quoted(settings.time)} has the time {spell_time(wrong[0])}, which is in the future and long "
            "after the other rows. They would lose their weight. Correct it, or leave the row out. "
            "Nothing was changed."
        )
    if len(gaps := np.flatnonzero(np.diff(days) > FADED * half_life + 1)):
        last, first = map(spell_time, days[gaps[-1] :][:2])
        found.append(
            f"No row is from between {last} and {first}, which is over {FADED} half-lives. "
            "The rows before that gap count for next to nothing."
        )
    return found
