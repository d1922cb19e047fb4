"""Users' text, made safe and short enough to show, and figures as every front end writes them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

# Control characters, line separators, overrides of the writing direction, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
#: The decibans in one unit of natural log odds.
DECIBANS = 10 / math.log(10)


def printable(text: str) -> str:
    """The text with each character that could drive a terminal written as its escape."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def quoted(value: object, limit: int = 60) -> str:
    """A value as it should stand in a message."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def listed(values: Iterable[object], limit: int = 8) -> str:
    items = list(values)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(quoted(item) for item in items[:limit]) + more


def shorten(value: object, room: int) -> str:
    text = str(value)
    return text if len(text) <= room else text[: room - 1] + "…"


def format_count(count: float) -> str:
    """Row weights can make a count fractional."""
    return f"{count:,.0f}" if count == round(count) else f"{count:,.2f}"


def format_number(value: float, digits: int = 4) -> str:
    """To so many significant digits, but with all those before the point unless they are very many."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value + 0.0:,.{digits}g}"


def plural(count: float, noun: str, nouns: str | None = None) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{format_count(count)} {noun if count == 1 else nouns or noun + 's'}"


def percent(share: float) -> str:
    """A share to one decimal, never rounded to a certainty that it isn't."""
    if math.isnan(share):
        return "n/a"
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"
