"""Reads the column that has each row's time."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.cells import Dates, Numbers
from deciban.data.mixed import select_figures
from deciban.display import quoted
from deciban.errors import InputError
from deciban.schema.parser import parse_column
from deciban.schema.spec import ColumnSpec, Seen

DAY = 86_400
_START = datetime.date(1970, 1, 1)
#: Any time outside these years is a slip or a placeholder.
YEARS = 1800, 2200
EARLIEST, LATEST = ((datetime.date(year, 1, 1) - _START).days for year in YEARS)


def spell_time(days: float) -> str:
    return str(_START + datetime.timedelta(days=float(days) // 1))


def _read_numbers(numbers: Floats, name: str) -> Floats:
    """As seconds: 20240131 is a date, and a larger number counts seconds or milliseconds since 1970."""
    seconds = np.where(numbers >= 1e11, numbers / 1000, np.where(numbers >= 1e8, numbers, np.nan))
    if (are_dates := (numbers >= 1e7) & (numbers < 1e8)).any():
        dates = parse_column(numbers[are_dates], ColumnSpec(name, "date"), Seen())[0]
        seconds[are_dates] = select_figures(dates, Dates).values
    return seconds


def parse_times(raw: Any, spec: ColumnSpec) -> tuple[Floats, str | None]:
    """Days since 1970, with NaN for an empty cell; and the order of day and month, if that is known."""
    cells, spec = parse_column(raw, spec, Seen())
    seconds = select_figures(cells, Dates).values
    days = np.fmax(seconds, _read_numbers(select_figures(cells, Numbers).values, spec.name)) / DAY
    if (wrong := ~((days >= EARLIEST) & (days < LATEST)) & ~cells.missing()).any():
        raise InputError(
            f"Row {wrong.argmax() + 1} has no possible time in the column {quoted(spec.name)}. Give a date from "
            f"{YEARS[0]} to {YEARS[1] - 1}, such as 2024-01-31 or 2024-01-31 09:30, or a Unix timestamp."
        )
    return days, spec.dates
