"""The parts of a message, as text.

The standard library's parser gives the same parts, but takes longer than all the rest of filtering and
recurses once for each level of nesting. Nothing here raises on a broken message.
"""

from __future__ import annotations

import binascii
import encodings.aliases
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from deciban.kernels.letters import header_fields

DEEPEST = 20
MOST_PARTS = 500
LONGEST_FIELD = 4096

Fields = list[tuple[str, bytes]]

_PART_FIELDS = frozenset(["content-type", "content-transfer-encoding", "content-disposition", "subject"])
_PARAMETER = re.compile(rb';\s?([^\s=;"*]++)(\*\d{1,3})?(\*)?\s?=\s?(?:"((?:[^"\\]|\\.)*+)"?|([^;]*+))')
_MEDIA_TYPE = re.compile(rb"[\w.+-]{1,40}/[\w.+-]{1,100}")
_ENCODED_WORD = re.compile(rb"=\?([^?\s]{1,60})\?([bBqQ])\?([^?]*+)\?=")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]+")

# Mail programs read these labels as the wider charsets that senders mean by them.
_WIDER = {
    "ascii": "utf_8",
    "latin_1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "x_sjis": "cp932",
    "x_gbk": "gb18030",
    "windows_874": "cp874",
    "windows_31j": "cp932",
    "iso_8859_8_i": "iso8859_8",
}
# A fixed table, because Python also has codecs that are no charsets, some of them quadratic (punycode),
# and remembers every name that it is asked for.
_CODECS = (
    {codec: codec for codec in [*encodings.aliases.aliases.values(), "koi8_u", "cp874"]}
    | encodings.aliases.aliases
    | _WIDER
)


class Part(NamedTuple):
    """One node of a message's tree. `text` is empty unless the part is text."""

    media_type: str
    charset: str
    filename: str
    text: str


def decoded(data: bytes, charset: str) -> str:
    """The text of `data`; an unknown charset is read as UTF-8, and bytes that don't fit are replaced."""
    codec = _CODECS.get(charset.replace("-", "_"), "utf_8")
    try:
        text = data.decode(_WIDER.get(codec, codec), "replace")
    except (LookupError, RuntimeError):  # no text codec on this system, or one that gives up
        return data.decode("utf_8", "replace")
    # UTF-7 alone can spell half of a surrogate pair.
    return text.encode("utf_8", "replace").decode() if codec == "utf_7" else text


def header_text(value: bytes) -> str:
    """A field's value with its encoded words (RFC 2047) decoded."""
    if b"=?" not in value:
        return value[:LONGEST_FIELD].decode("utf_8", "replace")
    pieces = _ENCODED_WORD.split(value[:LONGEST_FIELD])
    # Neighbours in one charset are joined first: senders cut words in the middle of a character.
    runs = [("", pieces[0])]
    for at in range(1, len(pieces), 4):
        label, method, data, after = pieces[at : at + 4]
        charset = label.decode("latin_1").lower().partition("*")[0]
        data = _from_base64(data) if method in b"bB" else binascii.a2b_qp(data, header=True)
        if runs[-1][0] == charset and not charset.startswith("utf-16"):
            data = runs.pop()[1] + data
        runs.append((charset, data))
        if after.strip():
            runs.append(("", after))
    return "".join(decoded(data, charset) for charset, data in runs)


def parts(fields: Fields, body: bytes) -> Iterator[Part]:
    """Every part in reading order, containers included, to a depth of DEEPEST and up to MOST_PARTS."""
    pending = [(fields, body, 0, "text/plain")]
    room = MOST_PARTS - 1
    while pending:
        fields, body, depth, default = pending.pop()
        first = dict(reversed(fields))
        content_type = first.get("content-type", b"")[:LONGEST_FIELD]
        named = _MEDIA_TYPE.match(content_type)
        media_type = named[0].decode().lower() if named else default
        options = _parameters(content_type)
        charset = options.get("charset", b"")[:40].decode("latin_1").strip("' ").lower()
        disposition = first.get("content-disposition", b"")[:LONGEST_FIELD]
        name = _parameters(disposition).get("filename") or options.get("name")
        encoding = first.get("content-transfer-encoding", b"").lower()

        children: list[bytes] = []
        text = ""
        if media_type.startswith("multipart/"):
            if depth < DEEPEST:
                children = _sections(body, options.get("boundary", b""), room)
            if not children:  # shown as it is, so that broken or endless nesting hides nothing
                text = decoded(body, charset)
        elif media_type in ("message/rfc822", "message/global") and depth < DEEPEST and room:
            children = [_unwrapped(body, encoding)]
        elif media_type.startswith(("text/", "message/")):
            text = decoded(_unwrapped(body, encoding), charset)
        if depth and "subject" in first:
            text = header_text(first["subject"]) + "\n" + text
        yield Part(media_type, charset, header_text(name) if name else "", text)

        room -= len(children)
        default = "message/rfc822" if media_type == "multipart/digest" else "text/plain"
        for child in reversed(children):
            pending.append((*header_fields(child, _PART_FIELDS, 1, False), depth + 1, default))


def _sections(body: bytes, boundary: bytes, most: int) -> list[bytes]:
    """What lies between a multipart's delimiter lines. The last of `most` sections runs to the end."""
    if not boundary or not most:
        return []
    body, delimiter = b"\n" + body, b"\n--" + boundary
    sections: list[bytes] = []
    start = None
    at = body.find(delimiter)
    for _ in range(4 * MOST_PARTS):  # most lines that start like a delimiter are one
        if at < 0:
            break
        after = at + len(delimiter)
        line_end = body.find(b"\n", after)
        line_end = len(body) if line_end < 0 else line_end
        rest = body[after:line_end].rstrip()
        if rest in (b"", b"--"):
            if start is not None:
                if len(sections) + 1 == most and not rest:
                    break
                sections.append(body[start:at])
            if rest:
                return sections
            start = line_end + 1
        at = body.find(delimiter, line_end)
    return sections if start is None else [*sections, body[start:]]


@functools.lru_cache(maxsize=64)
def _parameters(value: bytes) -> dict[str, bytes]:
    """The parameters of a field, with continued and encoded ones (RFC 2231) put together."""
    found: dict[str, bytes] = {}
    if b";" not in value:
        return found
    charsets: dict[str, str] = {}
    for label, section, escaped, quoted, bare in _PARAMETER.findall(value):
        name, data = label.decode("latin_1").lower(), quoted or bare.strip()
        continued = section not in (b"", b"*0")
        if escaped:
            if not continued and data.count(b"'") >= 2:
                charset, _, data = data.split(b"'", 2)
                charsets[name] = charset.decode("latin_1").lower()
            data = unescaped(data)
        if continued:
            found[name] = found.get(name, b"") + data
        elif escaped or name not in found:
            found[name] = data
    return found | {name: decoded(found[name], charset).encode() for name, charset in charsets.items()}


def unescaped(data: bytes) -> bytes:
    """`data` with each %XX as its byte."""
    return binascii.a2b_qp(data.replace(b"=", b"=3D").replace(b"%", b"="))


def _unwrapped(body: bytes, encoding: bytes) -> bytes:
    if encoding.startswith(b"base64"):
        return _from_base64(body)
    if encoding.startswith(b"quoted-printable"):
        return binascii.a2b_qp(body)
    return body


def _from_base64(data: bytes) -> bytes:
    try:
        return binascii.a2b_base64(data + b"==")
    except binascii.Error:  # one character too many for whole bytes
        digits = _NOT_BASE64.sub(b"", data)
        return binascii.a2b_base64(digits[: len(digits) // 4 * 4])
