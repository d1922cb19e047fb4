"""A first look at every cell that is a string: its shape, and its value if it is a plain number."""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy

from deciban.kernels.machine cimport Buffer, fetch_ahead, mix, reserve
from deciban.kernels.strings cimport Strings

from deciban.kernels.strings import from_buffers

cpdef enum Shape:
    BLANK = 0
    WHOLE = 1  # 12 or 1e3
    POINTED = 2  # 12.5
    GROUPED = 3  # 1.234, whose point may mark thousands
    DIGITS = 4  # 007, or more digits than a float holds
    MARK = 5  # one of the marks for a missing number
    WORDS = 6
    CODE = 7  # ASCII with a digit, and either at most one word or mostly digits
    PROSE = 8  # too long to be a value
    # Two flags: it may need trimming or another spelling; it may be a formatted number or a date.
    UNTIDY = 16
    HAS_FIGURE = 32

cdef enum:
    # A float holds every whole number of so many digits, and every power of ten up to the second figure.
    EXACT_DIGITS = 15
    EXACT_POWERS = 22
    LONGEST_MARK = 24

cdef double[EXACT_POWERS + 1] POWERS
for _power in range(EXACT_POWERS + 1):
    POWERS[_power] = float(10**int(_power))


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - c'0') < 10


cdef inline bint is_letter(uint8_t byte) noexcept nogil:
    return <uint8_t>((byte | 32) - c'a') < 26


cdef inline bint is_space(uint8_t byte) noexcept nogil:
    return byte == 32 or 9 <= byte <= 13


cdef int read_number(const uint8_t* text, Py_ssize_t size, double* value) noexcept nogil:
    """The shape of a number as programs write them, or BLANK. A value that would need rounding stays NaN."""
    cdef Py_ssize_t first = text[0] == c'-' or text[0] == c'+', at = first, point = -1, digits = 0, end
    cdef uint64_t whole = 0
    while at < size:
        if is_digit(text[at]):
            whole = 10 * whole + (text[at] - c'0')
            digits += 1
        elif text[at] == c'.' and point < 0:
            point = at
        else:
            break
        at += 1
    if not digits:
        return BLANK
    end = at
    if at < size:
        if text[at] | 32 != c'e':
            return BLANK
        at += 1 + (at + 1 < size and (text[at + 1] == c'-' or text[at + 1] == c'+'))
        if at == size:
            return BLANK
        while at < size and is_digit(text[at]):
            at += 1
        if at < size:
            return BLANK
    elif digits <= EXACT_DIGITS:
        value[0] = whole / POWERS[0 if point < 0 else end - point - 1] * (-1 if text[0] == c'-' else 1)
    if point < 0:
        return DIGITS if digits == size and (digits > EXACT_DIGITS or (digits > 1 and text[0] == c'0')) else WHOLE
    return GROUPED if end == size == point + 4 and first < point <= first + 3 and text[first] != c'0' else POINTED


cdef bint is_listed(const uint8_t* lowered, Py_ssize_t size, const uint8_t* words, Py_ssize_t length) noexcept nogil:
    """`words` are end to end, each after a byte that gives its length."""
    cdef Py_ssize_t at = 0
    while at + size < length:
        if words[at] == size and memcmp(words + at + 1, lowered, size) == 0:
            return True
        at += 1 + words[at]
    return False


def classify(Strings strings not None, marks, Py_ssize_t most_bytes, Py_ssize_t most_words, Py_ssize_t longest_figure):
    """Each string's `Shape` with its flags, and its value or NaN. `marks` are in lower case."""
    cdef bytes listed = b"".join([bytes([len(mark)]) + mark for mark in map(str.encode, marks)])
    cdef const uint8_t* mark_bytes = listed
    cdef Py_ssize_t row, at, size, pieces, lettered, digits, mark_length = len(listed)
    result = np.zeros(strings.count, np.uint8), np.full(strings.count, np.nan)
    cdef uint8_t[::1] shapes = result[0]
    cdef double[::1] values = result[1]
    cdef Buffer scratch = Buffer(NULL, 0)
    cdef const uint8_t* text
    cdef uint8_t lowered[LONGEST_MARK]
    cdef int shape
    cdef bint is_ascii, has_digit, is_code
    try:
        with nogil:
            for row in range(strings.count):
                if strings.spans[row].size > 16 * most_bytes:
                    shapes[row] = PROSE
                    continue
                size = strings.utf8(row, &scratch, &text)
                shape = 0
                while size and (is_space(text[0]) or is_space(text[size - 1])):
                    text += is_space(text[0])
                    size -= 1
                    shape = UNTIDY
                if not size:
                    continue
                if size > most_bytes:
                    shapes[row] = PROSE
                    continue
                shapes[row] = read_number(text, size, &values[row])
                if shapes[row]:
                    shapes[row] |= shape
                    continue
                pieces, lettered, digits, is_ascii, has_digit = 0, 0, 0, True, False
                for at in range(size):
                    if not is_space(text[at]) and (at == 0 or is_space(text[at - 1])):
                        pieces, lettered = pieces + 1, lettered + is_letter(text[at])
                    if is_digit(text[at]):
                        digits, has_digit = digits + 1, True
                    elif text[at] >= 128:
                        is_ascii = False
                        # Full-width digits are EF BC 90 to EF BC 99.
                        has_digit |= at > 1 and text[at - 2] == 0xEF and text[at - 1] == 0xBC and 0x90 <= text[at] <= 0x99
                    if at < LONGEST_MARK:
                        lowered[at] = text[at] | 32 if is_letter(text[at]) else text[at]
                if pieces > most_words:
                    shapes[row] = PROSE
                elif size <= LONGEST_MARK and is_listed(lowered, size, mark_bytes, mark_length):
                    shapes[row] = MARK | shape
                else:
                    if not is_ascii or (size < 6 and is_listed(lowered, size, b"\x04true\x05false", 11)):
                        shape = UNTIDY
                    shape |= HAS_FIGURE if has_digit and size <= longest_figure else 0
                    is_code = is_ascii and has_digit and (lettered <= 1 or (lettered < pieces and 2 * digits > size))
                    shapes[row] = shape | (CODE if is_code else WORDS)
    finally:
        free(scratch.data)
    return result


def cut_stems(Strings codes not None, Py_ssize_t alone, Py_ssize_t joined):
    """The words in each code: runs of at least `alone` letters, or of `joined` letters with digits on one side.

    Runs of the letters a to f are left out, as they may be hexadecimal digits.
    """
    cdef Py_ssize_t row, at, size, start, first, letters, runs, length = 0
    cdef bint is_hex
    cdef Buffer scratch = Buffer(NULL, 0)
    cdef const uint8_t* text
    data, offsets = np.empty(4 * int(np.maximum(codes.sizes(), 0).sum()) + 1, np.uint8), np.zeros(codes.count + 1, np.int64)
    cdef uint8_t[::1] out = data
    cdef int64_t[::1] ends = offsets
    try:
        with nogil:
            for row in range(codes.count):
                size, at = codes.utf8(row, &scratch, &text), 0
                while at < size:
                    start, first, letters, runs, is_hex = at, at, 0, 0, True
                    while at < size and (is_letter(text[at]) or is_digit(text[at])):
                        runs += at == start or is_letter(text[at]) != is_letter(text[at - 1])
                        if is_letter(text[at]):
                            first = first if letters else at
                            letters += 1
                            is_hex &= text[at] | 32 <= c'f'
                        at += 1
                    if not is_hex and runs <= 2 and letters >= (alone if runs == 1 else joined):
                        if length > ends[row]:
                            out[length] = 32
                            length += 1
                        memcpy(&out[length], text + first, letters)
                        length += letters
                    at += 1
                ends[row + 1] = length
    finally:
        free(scratch.data)
    return from_buffers(data[:length].copy(), offsets)


cdef inline bint is_alnum(uint8_t byte) noexcept nogil:
    return is_letter(byte) or is_digit(byte)


cdef enum:
    # What a byte may be to a text's wording. IN_WORD is for ASCII, and is also the bit that makes it lower case.
    IS_LETTER = 1
    IS_DIGIT = 2
    IN_WORD = 32

cdef uint8_t[256] KINDS = [
    IS_LETTER if byte >= 128 else (IN_WORD | (IS_DIGIT if is_digit(byte) else IS_LETTER)) * is_alnum(byte) for byte in range(256)
]


cdef Py_ssize_t hash_letters(const uint8_t* text, Py_ssize_t size, int step, Py_ssize_t most, uint8_t* letters,
                             uint64_t* value) noexcept nogil:
    """Mix about `most` letters into `value`, going from `text` by `step`, and return their number.

    `letters` is room for them. Words end too irregularly to predict, so they are gathered with no branch.
    """
    cdef Py_ssize_t at, count = 0, kept = 0
    cdef uint64_t byte, kind, drop = 0, state = value[0], prime = 0x100000001B3ULL
    for at in range(size):
        byte = text[step * at]
        kind = KINDS[byte]
        letters[count] = byte | kind & IN_WORD
        # `kept` letters stand before this word. From its first digit on, nothing of it is kept.
        drop = (drop | kind >> 1) & kind >> 5 & 1
        count = kept if drop else count + (kind & 1)
        kept += (count - kept) & (<Py_ssize_t>(kind >> 5) - 1)
        if kept >= most:
            # A letter of another script comes after the word that it ends.
            count -= byte >> 7 & (count > most)
            break
    for at in range(count // 2):
        state = state * (prime * prime) + (letters[2 * at] * prime + letters[2 * at + 1])
    value[0] = state * prime + letters[count - 1] if count & 1 else state
    return count


cdef inline void fetch_ends(const uint8_t* text, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(0, min(size, 192), 64):
        fetch_ahead(text + at)
        fetch_ahead(text + size - 1 - at)


def hash_wording(Strings texts not None, Py_ssize_t fewest, Py_ssize_t most):
    """A hash of the first and the last `most` letters of each text, or 0 if it has under `fewest`.

    Case, spaces, signs and words with a digit are left out, so another reference number makes no difference.
    """
    result = np.zeros(texts.count, np.uint64)
    cdef uint64_t[::1] out = result
    cdef Py_ssize_t row, size, letters
    cdef Buffer scratch = Buffer(NULL, 0), room = Buffer(NULL, 0)
    cdef const uint8_t* text
    cdef uint64_t value
    try:
        with nogil:
            for row in range(texts.count):
                size, value = texts.utf8(row, &scratch, &text), 0
                reserve(&room, size + 1)
                if row + 2 < texts.count:
                    fetch_ends(texts.spans[row + 2].data, texts.spans[row + 2].size)
                letters = hash_letters(text, size, 1, most, room.data, &value)
                if letters >= most:
                    hash_letters(text + size - 1, size, -1, most, room.data, &value)
                if letters >= fewest:
                    out[row] = mix(value, 1) | 1
    finally:
        free(scratch.data)
        free(room.data)
    return result
