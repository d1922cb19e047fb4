"""Where messages are kept: single files, mbox files, Maildirs and folders of those files."""

from __future__ import annotations

import codecs
import io
import itertools
import os
import re
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from deciban.errors import FileError, InputError, MissingFileError
from deciban.readers.mail.message import LONGEST_READ

PathLike = str | os.PathLike[str]

_BLOCK = 1 << 16
_GZIP = b"\x1f\x8b"
_FIELD = rb"[!-9;-~]{1,76}:"
_TIME = rb"[^\n]{0,300}?\d:\d\d"
# Writers don't all quote a body's "From " lines, so a separator must also have a header after it, and a
# time if the file's first one has. A match is never longer than _LOOKAHEAD.
_THEN_HEADER = rb"[^\n]{0,400}+\n(?:%b|>From )" % _FIELD
_SEPARATOR = re.compile(rb"\nFrom (?=%b)(?=%b)" % (_TIME, _THEN_HEADER))
_BARE_SEPARATOR = re.compile(rb"\nFrom (?=%b)" % _THEN_HEADER)
_LOOKAHEAD = 1024

_HEADER = re.compile(rb"(?:From [^\n]*+\n)?(?:[A-Za-z][\w.-]{0,75}:[^\n]*+(?:\n|\Z)(?:[ \t][^\n]*+\n?)*+)++")
_TELLING_FIELD = re.compile(
    rb"^(from|to|subject|date|received|return-path|delivered-to|message-id|mime-version|content-type):",
    re.IGNORECASE | re.MULTILINE,
)


class Stored(NamedTuple):
    """A message's bytes, up to LONGEST_READ of them. `number` is its place in an mbox of several."""

    path: str
    number: int | None
    raw: bytes

    @property
    def place(self) -> str:
        return self.path if self.number is None else f"{self.path}, message {self.number}"


def is_maildir(path: PathLike) -> bool:
    """Archives and copies often lose the empty ones of its three folders, so "cur" alone is enough."""
    cur, new, tmp = (os.path.isdir(os.path.join(path, part)) for part in ("cur", "new", "tmp"))
    return cur or (new and tmp)


def starts_like_mail(head: bytes) -> bool:
    """Whether a file's first bytes are a header, with two of the usual fields, that ends as one should."""
    head = head.removeprefix(codecs.BOM_UTF8).replace(_line_end(head), b"\n")
    header = _HEADER.match(head)
    if header is None:
        return False
    # `head` may end in the middle of a long header, even of a field's name.
    rest = head[header.end() :]
    ends = rest.startswith((b"\n", b"\r\n")) or b"\n" not in rest
    usual = {name.lower() for name in _TELLING_FIELD.findall(header[0])}
    return len(usual) + head.startswith(b"From ") >= (2 if ends else 3)


def looks_like_mail(path: PathLike) -> bool:
    """Whether `path` is a Maildir, or a file that holds a message or an mbox, gzipped or not."""
    try:
        if not os.path.isfile(path):
            return is_maildir(path)
        with open(path, "rb") as file:
            head = file.read(_BLOCK)
        if head.startswith(_GZIP):
            head = zlib.decompressobj(wbits=31).decompress(head, _BLOCK)
    except (OSError, zlib.error):
        return False
    return starts_like_mail(head)


def require(path: PathLike) -> None:
    if not os.path.exists(path):
        raise MissingFileError(f"{path}: there is no such file or folder.")


def stored_at(path: PathLike) -> Iterator[Stored]:
    """The messages of a file or folder, in order of name. Folders inside a folder are other mailboxes."""
    path = os.fspath(path)
    require(path)
    if not os.path.isdir(path):
        yield from _of_file(path, single=False)
        return
    maildir = is_maildir(path)
    folders = [os.path.join(path, part) for part in ("new", "cur")] if maildir else [path]
    for folder in filter(os.path.isdir, folders):
        entries = [entry for entry in _entries(folder) if not entry.name.startswith(".")]
        files = sorted(entry.path for entry in entries if entry.is_file())
        if entries and not files and not maildir:
            raise InputError(
                f"{path} holds no messages. Name the mailboxes in it, such as {entries[0].path}."
            )
        single = maildir or os.path.basename(folder) in ("cur", "new")
        for file in files:
            try:
                yield from _of_file(file, single)
            except MissingFileError:  # a mail program has moved it since the folder was listed
                continue


def stored_in(stream: IO[bytes], name: str, single: bool = False) -> Iterator[Stored]:
    """The messages of an mbox, or the one message that the stream is."""
    head = stream.read(_BLOCK)
    whole, start = len(head) < _BLOCK, head.removeprefix(codecs.BOM_UTF8)
    line_end = _line_end(head)
    if single or not start.startswith(b"From ") or (whole and line_end + b"From " not in start):
        yield Stored(name, None, head if whole else head + stream.read(LONGEST_READ))
        return
    blocks = itertools.chain([start], iter(lambda: stream.read(_BLOCK), b""))
    messages = _split(block.replace(line_end, b"\n") for block in blocks)
    first, second = next(messages), next(messages, None)
    if second is None:
        yield Stored(name, None, first)
        return
    yield from (Stored(name, 1, first), Stored(name, 2, second))
    for number, raw in enumerate(messages, 3):
        yield Stored(name, number, raw)


def holds_several(raw: bytes) -> bool:
    """Whether what was given as one message would, as a file, be an mbox of more."""
    return raw.startswith(b"From ") and _SEPARATOR.search(raw) is not None


def _entries(folder: PathLike) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError as error:
        raise FileError(f"Cannot read {folder}: {error.strerror}.") from error


def _of_file(path: str, single: bool) -> Iterator[Stored]:
    single = single or path.lower().endswith((".eml", ".eml.gz"))
    try:
        with io.BufferedReader(io.FileIO(path), _BLOCK) as file:
            if file.peek(2)[:2] == _GZIP:
                import gzip

                with gzip.open(file) as unpacked:
                    yield from stored_in(unpacked, path, single)  # type: ignore[arg-type]
            else:
                yield from stored_in(file, path, single)
    except FileNotFoundError as error:
        raise MissingFileError(f"{path}: there is no such file.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _line_end(head: bytes) -> bytes:
    """The last byte of a file's lines. Old Macintosh mailboxes have no LF."""
    return b"\n" if b"\n" in head else b"\r"


def _split(blocks: Iterator[bytes]) -> Iterator[bytes]:
    buffer = next(blocks)
    separator = _SEPARATOR if re.match(_TIME, buffer) else _BARE_SEPARATOR
    kept = bytearray()
    while True:
        more = next(blocks, b"")
        buffer += more
        settled = max(len(buffer) - _LOOKAHEAD, 0) if more else len(buffer)
        done = 0
        for found in separator.finditer(buffer):
            if found.start() >= settled:
                break
            yield bytes(kept) + buffer[done : found.start() + 1]
            kept, done = bytearray(), found.start() + 1
        if len(kept) < LONGEST_READ:
            kept += buffer[done:settled]
        buffer = buffer[settled:]
        if not more:
            yield bytes(kept)
            return
