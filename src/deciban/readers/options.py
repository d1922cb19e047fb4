"""What a user can say about a file, where the file itself leaves a question open."""

from __future__ import annotations

from dataclasses import dataclass

from deciban.errors import InputError

FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "excel", "arff", "fasttext", "lines")
FORMATS_READ = (
    "The formats that are read are CSV, TSV, JSON, JSON Lines, Parquet, Excel, OpenDocument, ARFF, fastText, "
    "plain lines and mail."
)

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_CHOICES = {"decimal": (".", ","), "dates": ("dmy", "mdy", "ymd"), "format": FORMATS}


@dataclass(frozen=True)
class Options:
    """How to read the input. None means UTF-8 for `encoding`, and "as the file shows" for the rest."""

    encoding: str | None = None
    #: A workbook's sheet, by name or by position from 1.
    sheet: str | int | None = None
    #: False: the first row is data, and the columns are named 1, 2, ...
    header: bool | None = None
    separator: str | None = None
    #: False: a quotation mark is a character like any other.
    quotes: bool | None = None
    #: The number of lines above the header.
    skip: int | None = None
    decimal: str | None = None
    #: The order of day, month and year in dates such as 01/02/03.
    dates: str | None = None
    #: Further marks for a missing cell.
    missing: tuple[str, ...] = ()
    format: str | None = None
    #: What stands between the tags in a cell.
    tag_separator: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if value is not None and value not in choices:
                raise InputError(f"--{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, TypeError, ValueError):
                raise InputError(
                    f"--encoding {self.encoding!r} is not a text encoding. "
                    "Common ones are utf-8, cp1252, utf-16, shift_jis and gb18030."
                ) from None
        if self.separator is not None:
            separator = _SEPARATORS.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
                raise InputError(
                    f"--separator must be one ASCII character, 'tab' or 'space', not {separator!r}."
                )
            object.__setattr__(self, "separator", separator)
        if self.tag_separator is not None:
            if not isinstance(self.tag_separator, str) or not self.tag_separator:
                raise InputError(
                    f"--tag-separator must be a character such as ',', not {self.tag_separator!r}."
                )
            object.__setattr__(self, "tag_separator", _SEPARATORS.get(self.tag_separator, self.tag_separator))
        if self.skip is not None and (not isinstance(self.skip, int) or self.skip < 0):
            raise InputError(f"--skip must be a number of lines, not {self.skip!r}.")
        marks = (self.missing,) if isinstance(self.missing, str) else self.missing or ()
        object.__setattr__(self, "missing", tuple(str(mark).strip() for mark in marks))
