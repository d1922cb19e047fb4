"""The hot loops of reading mail: header fields, and words that may be disguised. Each is one pass."""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_DecodeLatin1, PyUnicode_KIND, PyUnicode_READ
from libc.string cimport memchr

cdef enum:
    LONGEST_NAME = 76
    LONGEST_WORD = 32


cdef inline Py_ssize_t next_line(const char* data, Py_ssize_t at, Py_ssize_t end) noexcept:
    cdef const char* found = <const char*> memchr(data + at, 10, end - at)
    return end if found == NULL else found - data + 1


def header_fields(bytes message, wanted, Py_ssize_t most, bint lenient):
    """Split a message whose lines end in LF into its fields and its body.

    The fields are (name, value), at most `most` for each lower-case name in `wanted`. The header
    ends at an empty line, or at a line that is no field. If `lenient`, such a line instead joins the
    body, unless it is an mbox From line.
    """
    cdef const char* data = message
    cdef char lowered[LONGEST_NAME]
    cdef Py_ssize_t end = len(message), at = 0, colon, after, size, i
    cdef list fields = []
    cdef dict seen = {}
    cdef bytearray strays = bytearray()
    while at < end:
        if data[at] == 10:
            at += 1
            break
        colon = at
        while colon < end and 32 < data[colon] < 127 and data[colon] != 58:
            colon += 1
        size = colon - at
        while colon < end and (data[colon] == 32 or data[colon] == 9):
            colon += 1
        after = next_line(data, colon, end)
        while after < end and (data[after] == 32 or data[after] == 9):
            after = next_line(data, after, end)
        if data[at] == 32 or data[at] == 9:
            pass  # it continues nothing
        elif colon == end or data[colon] != 58:
            if not lenient:
                break
            if not message.startswith(b"From ", at):
                strays += data[at:after]
        elif 0 < size <= LONGEST_NAME:
            for i in range(size):
                lowered[i] = data[at + i] + (32 if 65 <= data[at + i] <= 90 else 0)
            name = PyUnicode_DecodeLatin1(lowered, size, NULL)
            if name in wanted and (count := seen.get(name, 0)) < most:
                seen[name] = count + 1
                fields.append((name, unfolded(data, colon + 1, after)))
        at = after
    return fields, bytes(strays) + message[at:]


cdef bytes unfolded(const char* data, Py_ssize_t start, Py_ssize_t end):
    """The bytes with each run of blanks and line ends as one space, and none at either end."""
    cdef Py_ssize_t i
    while start < end and (data[start] == 32 or 9 <= data[start] <= 13):
        start += 1
    while start < end and (data[end - 1] == 32 or 9 <= data[end - 1] <= 13):
        end -= 1
    for i in range(start, end):
        if 9 <= data[i] <= 13 or (data[i] == 32 and data[i + 1] == 32):
            return b" ".join(data[start:end].split())
    return data[start:end]


cdef enum:
    LETTER = 1  # of ASCII
    STAND_IN = 2  # a digit or sign that can be read as a letter
    DIGIT = 4  # any other digit
    FOREIGN = 8  # any other Latin, Greek or Cyrillic letter, a mark, or something invisible

cdef unsigned char[128] ASCII_KINDS
for _code in range(128):
    _char = chr(_code)
    ASCII_KINDS[_code] = (
        LETTER if _char.isalpha() else STAND_IN if _char in "013457@$!|" else DIGIT if _char.isdigit() else 0
    )


cdef inline int kind_of(unsigned int code) noexcept:
    if code < 128:
        return ASCII_KINDS[code]
    if (
        0xC0 <= code < 0x530 and code != 0xD7 and code != 0xF7
        or code == 0xAD or code == 0x115F or code == 0x1160 or code == 0x180E or code == 0x3164
        or 0x1D00 <= code < 0x1F00 or 0x200B <= code <= 0x200F or 0x2060 <= code <= 0x2064
        or 0xFE00 <= code <= 0xFE0F or code == 0xFEFF
    ):
        return FOREIGN
    return 0


def odd_words(str text, bint foreign):
    """The (start, end) of each word that mixes ASCII letters with stand-ins or other letters, and of each
    run of four or more single letters with one separator. With `foreign`, also of words with no ASCII letter.
    """
    cdef void* data = PyUnicode_DATA(text)
    cdef unsigned int width = PyUnicode_KIND(text)
    cdef Py_ssize_t size = len(text), at = 0, start, end
    cdef unsigned int gap, code
    cdef int kinds, kind
    cdef list spans = []
    while at < size:
        code = PyUnicode_READ(width, data, at)
        if not kind_of(code) or code == 33 or code == 124:
            at += 1
            continue
        start = end = at
        kinds = 0
        while at < size:
            code = PyUnicode_READ(width, data, at)
            kind = kind_of(code)
            if not kind:
                break
            at += 1
            if code != 33 and code != 124:  # "!" and "|" stand for letters only inside a word
                kinds |= kind if at == end + 1 else kind | STAND_IN
                end = at
        if kinds == LETTER and at == start + 1 and at < size:
            gap = PyUnicode_READ(width, data, at)
            while (
                gap != 10 and end + 1 < size and end - start < 2 * LONGEST_WORD
                and <unsigned int> PyUnicode_READ(width, data, end) == gap
                and kind_of(PyUnicode_READ(width, data, end + 1)) == LETTER
                and (
                    end + 2 == size
                    or not kind_of(PyUnicode_READ(width, data, end + 2))
                    or <unsigned int> PyUnicode_READ(width, data, end + 2) == 33
                )
            ):
                end += 2
            if end - start >= 7:
                spans.append((start, end))
                at = end
        elif 2 < end - start <= LONGEST_WORD and not kinds & DIGIT and kinds != LETTER:
            if kinds & LETTER or (foreign and kinds & FOREIGN):
                spans.append((start, end))
    return spans
