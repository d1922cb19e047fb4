"""Numbers as people write them: 1,234.5, 1.234,5, 1 234, (12), $5 and 40%."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_SIGN = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč|元|円)"
_EXPONENT = r"(?:[eE][-+]?\d+)?"

#: Each brings a cell closer to a sign, digits, points and commas.
_REWRITES = (
    (r"[\x{2212}\x{2013}]", "-"),
    (r"^\((.*\d.*)\)$", r"-\1"),
    (rf"^([-+]?) ?{_SIGN} ?| ?(?:{_SIGN}|%)$", r"\1"),
    (r"^([\d.,' ]*\d)-$", r"-\1"),
)
_SPACED = r"^[-+]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?$"
#: 1234567, 1,234,567 or, as in India, 12,34,567.
_GROUPED = r"\d+|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}"
_SHAPES = {
    ".": rf"^[-+]?(?:(?:{_GROUPED})(?:\.\d*)?|\.\d+){_EXPONENT}$",
    ",": rf"^[-+]?(?:\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d+{_EXPONENT}|{_EXPONENT})$",
}
_INFINITE = r"^(?i)[-+]?inf(?:inity)?$"

#: Digits that name something: a leading zero would be lost in a number, and so would a 16th digit.
CODE = r"^(?:0\d+|\d{16,})$"


def readings(values: pa.Array) -> dict[str, NDArray[np.float64]]:
    """The values of trimmed strings if the decimal mark is "." and if it is ",". NaN: not a number then."""
    if not _all(pc.match_substring_regex(values, r"^[-+]?[\d.,]+$")):
        values = pc.utf8_normalize(values, "NFKC")
        for pattern, replacement in _REWRITES:
            values = pc.replace_substring_regex(values, pattern, replacement)
        joined = pc.replace_substring_regex(values, "[ '’]", "")
        values = pc.if_else(pc.match_substring_regex(values, _SPACED), joined, values)
    found = {}
    for mark, shape in _SHAPES.items():
        fits = pc.match_substring_regex(values, f"{shape}|{_INFINITE}")
        digits = pc.replace_substring(pc.if_else(fits, values, None), "," if mark == "." else ".", "")
        found[mark] = (
            pc.replace_substring(digits, mark, ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
        )
    return found


def likely_mark(unsure: pa.Array, sure: pa.Array) -> str | None:
    """The decimal mark of a column whose `unsure` cells are like 1,234, if its `sure` ones show it."""
    written = "," if "," in unsure[0].as_py() else "."
    if pc.any(pc.match_substring_regex(sure, r"\d{4}")).as_py():
        return written  # A program that marks thousands marks them all.
    # One that writes 950 beside 1,230 neither trims its decimals nor pads them, so 230 is no decimal.
    whole = pc.any(pc.match_substring_regex(sure, "[1-9]")).as_py()
    if whole and pc.any(pc.match_substring_regex(unsure, r"0\D*$")).as_py():
        return "." if written == "," else ","
    return None


def _all(flags: pa.Array) -> bool:
    return pc.all(flags).as_py() is not False
