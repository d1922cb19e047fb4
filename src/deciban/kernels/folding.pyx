"""Normalises a text as `alphabet.normalise` does, and marks the part that each byte plays in tokens."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from deciban.kernels.machine cimport reserve
from deciban.kernels.strings cimport read_utf8, write_utf8

from deciban.kernels import alphabet


cdef extern from "tokens.h" nogil:
    size_t fold_ascii(const uint8_t* source, size_t size, uint8_t* text, uint8_t* roles, uint8_t word, uint8_t sign)


cdef enum:
    SPACE = 1  # the kinds of alphabet.py
    LETTER = 2
    MARK = 3
    SIGN = 4
    UNSPACED = 5
    EMOJI = 6
    SKIN = 7
    FLAG = 8

cdef enum:
    # What is remembered of a character: its kind, its combining class from bit 4, these two
    # flags, and from bit 16 the characters, at most three, that replace it.
    REPLACED = 1 << 12
    IN_CONTEXT = 1 << 13

cdef int MOST_MARKS = alphabet.MOST_MARKS
cdef uint64_t characters[0x110000]


cdef uint64_t learn_character(uint32_t code) except 0 with gil:
    kind, combining, normal = alphabet.describe(code)
    entry = kind | combining << 4
    if normal != chr(code):
        if normal is None or len(normal) > 3 or max(normal, default="") > "\uffff":
            entry |= IN_CONTEXT
        else:
            entry |= REPLACED
            for place, character in enumerate(normal):
                entry |= <object>ord(character) << (16 + 16 * place)
    characters[code] = entry
    return entry


cdef inline uint64_t character(uint32_t code) except 0 nogil:
    cdef uint64_t entry = characters[code]
    return entry if entry else learn_character(code)


cdef struct Writer:
    uint8_t* text
    uint8_t* roles
    Py_ssize_t size
    int open  # the kind of the single-character token just written, which a mark may extend
    uint8_t sign
    bint unspaced


cdef inline void write_character(Writer* out, uint32_t code, int kind) noexcept nogil:
    cdef uint8_t first = 0, rest = 0
    cdef int before = out.open
    out.open = 0
    if (kind == MARK and before) or (kind == SKIN and before == EMOJI) or (kind == FLAG and before == FLAG):
        first = rest = IN_TOKEN
        out.open = EMOJI if before == FLAG else before
    elif kind == LETTER or kind == MARK:
        first = rest = IN_TOKEN | IN_WORD
    elif kind == SIGN:
        first, rest = out.sign, out.sign & IN_TOKEN
    elif kind != SPACE:
        first, rest = IN_TOKEN | OPENS, IN_TOKEN
        out.open = EMOJI if kind == SKIN else kind
        if kind == UNSPACED:
            first |= IS_UNSPACED
            out.unspaced = True
    memset(out.roles + out.size, rest, 4)
    out.roles[out.size] = first
    out.size += write_utf8(out.text + out.size, code)


cdef int fold_alone(Folded* folded, const uint8_t* source, Py_ssize_t size, bint signs, bint normal) except -1 nogil:
    """Character by character. Returns 0 if they affect each other, unless the text is `normal` already."""
    cdef Writer out = Writer(NULL, NULL, 0, 0, IN_TOKEN | OPENS | IS_SIGN if signs else 0, False)
    cdef Py_ssize_t at = 0, run
    cdef uint64_t entry
    cdef uint32_t code
    cdef int combining, last_combining = 0, marks = 0
    # Two bytes can become three characters of three bytes.
    reserve(&folded.text, 5 * size + 160)
    reserve(&folded.roles, 5 * size + 160)
    out.text, out.roles = folded.text.data, folded.roles.data
    while at < size:
        if source[at] < 0x80:
            run = fold_ascii(source + at, size - at, out.text + out.size, out.roles + out.size, IN_TOKEN | IN_WORD, out.sign)
            at += run
            out.size += run
            out.open = last_combining = marks = 0
            continue
        run = read_utf8(source + at, size - at, &code)
        entry = character(code)
        at += run
        if entry == LETTER and run == 2:
            # Most of Greek, Cyrillic, Hebrew and Arabic.
            memcpy(out.text + out.size, source + at - 2, 2)
            memset(out.roles + out.size, IN_TOKEN | IN_WORD, 2)
            out.size += 2
            out.open = last_combining = marks = 0
            continue
        if normal:
            write_character(&out, code, entry & 15)
        elif entry & IN_CONTEXT:
            return 0
        elif entry & REPLACED:
            entry >>= 16
            while entry:
                write_character(&out, entry & 0xFFFF, character(entry & 0xFFFF) & 15)
                entry >>= 16
                last_combining = 256
        else:
            combining = (entry >> 4) & 255
            marks = marks + 1 if combining else 0
            if combining and (combining < last_combining or marks > MOST_MARKS):
                return 0
            last_combining = combining
            write_character(&out, code, entry & 15)
    memset(out.text + out.size, 0, 16)
    memset(out.roles + out.size, 0, 64)
    folded.size, folded.unspaced = out.size, out.unspaced
    return 1


cdef int fold_in_python(Folded* folded, const uint8_t* source, Py_ssize_t size, bint signs) except -1 with gil:
    cdef bytes normal = alphabet.normalise(PyUnicode_DecodeUTF8(<const char*>source, size, "replace")).encode()
    return fold_alone(folded, normal, len(normal), signs, True)


cdef int fold(Folded* folded, const uint8_t* source, Py_ssize_t size, bint signs) except -1 nogil:
    return fold_alone(folded, source, size, signs, False) or fold_in_python(folded, source, size, signs)
