"""The tokeniser: a row in, the 64-bit keys of its features out.

The key of a punctuation sign is odd, and that of every other feature even.
"""

import os

import numpy as np

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from deciban.kernels.machine cimport (
    bits_for, fold_ascii, gather_bits, hash_padded, list_bits, load_word, lowest_bit, mix, reserve,
)
from deciban.kernels.strings cimport write_utf8

from deciban.kernels import alphabet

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

cdef enum:
    # The role of each byte of normalised text.
    IN_TOKEN = 1
    IN_WORD = 2
    OPENS = 4
    IS_SIGN = 8
    IS_UNSPACED = 16

cdef uint64_t EVEN = ~(<uint64_t>1)
cdef uint64_t START_MARK = 2, END_MARK = 4
cdef int MOST_MARKS = alphabet.MOST_MARKS
cdef uint64_t characters[0x110000]
# Keys are public, so slots are chosen with a secret: nobody can write words that all want the same one.
cdef uint64_t SECRET = int.from_bytes(os.urandom(8), "little") | 1

#: Positions in a text are 32-bit, and normalising can make it eleven times longer.
LONGEST_TEXT = 1 << 28
cdef Py_ssize_t MOST_BYTES = LONGEST_TEXT


class TextTooLong(ValueError):
    pass


cdef uint64_t secret() noexcept nogil:
    return SECRET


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


cdef int broken_length(const uint8_t* data, Py_ssize_t size) noexcept nogil:
    """A character that is cut short is replaced as a whole. Any other bad byte is replaced alone."""
    cdef uint8_t least = 0xA0 if data[0] == 0xE0 else 0x90 if data[0] == 0xF0 else 0x80
    cdef uint8_t most = 0x9F if data[0] == 0xED else 0x8F if data[0] == 0xF4 else 0xBF
    if not (0xE0 <= data[0] < 0xF5 and size > 1 and least <= data[1] <= most):
        return 1
    return 3 if size > 2 and data[2] & 0xC0 == 0x80 else 2


cdef inline int read_utf8(const uint8_t* data, Py_ssize_t size, uint32_t* code) noexcept nogil:
    """Decode one character and return its length. Bytes that make none are U+FFFD, as in Python's decoder."""
    cdef uint32_t first = data[0], value
    if first < 0x80:
        code[0] = first
        return 1
    if size > 1 and data[1] & 0xC0 == 0x80:
        value = data[1] & 63
        if 0xC2 <= first < 0xE0:
            code[0] = (first & 31) << 6 | value
            return 2
        if size > 2 and data[2] & 0xC0 == 0x80:
            value = value << 6 | (data[2] & 63)
            if 0xE0 <= first < 0xF0:
                code[0] = (first & 15) << 12 | value
                if code[0] >= 0x800 and code[0] >> 11 != 0xD800 >> 11:
                    return 3
            elif 0xF0 <= first < 0xF5 and size > 3 and data[3] & 0xC0 == 0x80:
                code[0] = (first & 7) << 18 | value << 6 | (data[3] & 63)
                if 0x10000 <= code[0] < 0x110000:
                    return 4
    code[0] = 0xFFFD
    return broken_length(data, size)


cdef inline uint64_t three(const uint32_t* codes) noexcept nogil:
    return codes[0] | <uint64_t>codes[1] << 21 | <uint64_t>codes[2] << 42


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


cdef class Recipe:
    """Which features to find: signs beside words, and runs of up to `longest_run` tokens. A text of under
    `short_text` characters also gives character n-grams and, if there are runs, pairs across a gap."""

    def __init__(self, signs=False, longest_run=1, short_text=0):
        self.signs, self.longest_run, self.short_text = signs, longest_run, short_text


cdef class Rows:
    """Rows to scan: texts; or, grouped by `offsets`, ready-made tokens or ready-made keys."""

    def __init__(self, Strings strings, const int64_t[::1] offsets=None, const uint64_t[::1] keys=None):
        cdef Py_ssize_t row, size = keys.shape[0] if strings is None and keys is not None else len(strings)
        self.strings, self.grouped = strings, offsets is not None
        if not self.grouped:
            self.count = len(strings)
            return
        if offsets.shape[0] == 0:
            raise ValueError("the offsets are empty")
        for row in range(offsets.shape[0] - 1):
            if not 0 <= offsets[row] <= offsets[row + 1] <= size:
                raise ValueError("the offsets lie outside the tokens")
        self.offsets, self.keys, self.count = offsets, keys, offsets.shape[0] - 1

    def __len__(self):
        return self.count


cdef class Scanner:
    """Reads rows one at a time. Each thread has its own."""

    def __cinit__(self, Rows rows not None, Recipe recipe not None):
        self.rows, self.recipe = rows, recipe

    def __dealloc__(self):
        cdef int view
        free(self.source.data)
        free(self.text.data)
        free(self.roles.data)
        free(self.starts.data)
        free(self.ends.data)
        free(self.codes.data)
        free(self.places.data)
        free(self.seen.data)
        for view in range(VIEWS):
            free(self.found[view].data)

    cdef int read(self, Py_ssize_t row) except -1 nogil:
        return self.read_views(row, VIEWS)

    cdef int read_views(self, Py_ssize_t row, int views) except -1 nogil:
        """Find a row's features in the first so many views."""
        cdef const uint8_t* source
        cdef Py_ssize_t size
        cdef int view
        for view in range(VIEWS):
            self.sizes[view] = 0
        if self.rows.grouped:
            self.copy_tokens(row)
        else:
            size = self.rows.strings.utf8(row, &self.source, &source)
            if size > MOST_BYTES:
                with gil:
                    raise TextTooLong()
            if not self.fold(source, size, False):
                with gil:
                    self.fold_in_python(source, size)
            self.split()
            if views > GAPPED and 0 < self.tokens < self.recipe.short_text and self.spell_out():
                self.cut_grams()
                if self.recipe.longest_run > 1:
                    self.join_gapped()
        if views > RUNS and self.tokens and self.recipe.longest_run > 1:
            self.join_runs()
        for view in range(VIEWS):
            self.keys[view] = <uint64_t*>self.found[view].data
        return 0

    cdef int fold(self, const uint8_t* source, Py_ssize_t size, bint normal) except -1 nogil:
        """Normalise into `text` and fill `roles`. Returns 0 if characters affect each other."""
        cdef Writer out = Writer(NULL, NULL, 0, 0, IN_TOKEN | OPENS | IS_SIGN if self.recipe.signs else 0, False)
        cdef Py_ssize_t at = 0, run
        cdef uint64_t low, high, entry
        cdef uint32_t code
        cdef uint8_t tail[16]
        cdef const uint8_t* block
        cdef int combining, last_combining = 0, marks = 0
        # Two bytes can become three characters of three bytes.
        reserve(&self.text, 5 * size + 160)
        reserve(&self.roles, 5 * size + 160)
        out.text, out.roles = self.text.data, self.roles.data
        while at < size:
            if source[at] < 0x80:
                block, run = source + at, 16
                if size - at < 16:
                    run = size - at
                    memset(tail, 0, 16)
                    memcpy(tail, block, run)
                    block = tail
                fold_ascii(block, out.text + out.size, out.roles + out.size, IN_TOKEN | IN_WORD, out.sign)
                low = load_word(block) & 0x8080808080808080ULL
                high = load_word(block + 8) & 0x8080808080808080ULL
                if low | high:
                    run = lowest_bit(low) >> 3 if low else 8 + (lowest_bit(high) >> 3)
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
        self.text_size, self.unspaced = out.size, out.unspaced
        return 1

    cdef int fold_in_python(self, const uint8_t* source, Py_ssize_t size) except -1:
        cdef bytes normal = alphabet.normalise(PyUnicode_DecodeUTF8(<const char*>source, size, "replace")).encode()
        return self.fold(normal, len(normal), True)

    cdef int make_room(self, Py_ssize_t tokens) except -1 nogil:
        reserve(&self.starts, 4 * tokens + 4)
        reserve(&self.ends, 4 * tokens + 4)
        return reserve(&self.found[WORDS], 8 * tokens + 8)

    cdef int split(self) except -1 nogil:
        """Find the tokens of `text` 64 bytes at a time, then hash them."""
        self.make_room(self.text_size)
        cdef const uint8_t* text = self.text.data
        cdef const uint8_t* roles = self.roles.data
        cdef uint32_t* starts = <uint32_t*>self.starts.data
        cdef uint32_t* ends = <uint32_t*>self.ends.data
        cdef uint64_t* keys = <uint64_t*>self.found[WORDS].data
        cdef uint64_t inside, word, opens, closes, was_inside = 0, was_word = 0
        cdef Py_ssize_t at, i, count = 0, closed = 0
        for at in range(0, self.text_size + 1, 64):
            inside, word = gather_bits(roles + at, 0), gather_bits(roles + at, 1)
            opens = gather_bits(roles + at, 2) | (word & ~(word << 1 | was_word))
            closes = (opens | ~inside) & (inside << 1 | was_inside)
            was_inside, was_word = inside >> 63, word >> 63
            count = list_bits(starts + count, opens, at) - starts
            closed = list_bits(ends + closed, closes, at) - ends
        self.tokens = count
        if self.unspaced:
            # Such a character has at least three bytes, so there is room for its pair with the next.
            for i in range(self.tokens - 1):
                if ends[i] == starts[i + 1] and roles[starts[i]] & roles[ends[i]] & IS_UNSPACED:
                    starts[count], ends[count] = starts[i], ends[i + 1]
                    count += 1
        for i in range(count):
            keys[i] = hash_padded(text + starts[i], ends[i] - starts[i]) & EVEN | (roles[starts[i]] >> 3 & 1)
        self.sizes[WORDS] = count
        return 0

    cdef int copy_tokens(self, Py_ssize_t row) except -1 nogil:
        cdef Py_ssize_t i, size, first = self.rows.offsets[row], count = self.rows.offsets[row + 1] - first
        cdef const uint8_t* token
        self.make_room(count)
        cdef uint32_t* starts = <uint32_t*>self.starts.data
        cdef uint32_t* ends = <uint32_t*>self.ends.data
        cdef uint64_t* keys = <uint64_t*>self.found[WORDS].data
        self.text_size = 0
        for i in range(count):
            if self.rows.strings is None:
                keys[i] = self.rows.keys[first + i]
                starts[i] = ends[i] = 0
                continue
            size = self.rows.strings.utf8(first + i, &self.source, &token)
            if self.text_size + size > MOST_BYTES:
                with gil:
                    raise TextTooLong()
            reserve(&self.text, self.text_size + size + 16)
            memcpy(self.text.data + self.text_size, token, size)
            keys[i] = hash_padded(self.text.data + self.text_size, size) & EVEN
            starts[i] = self.text_size
            self.text_size += size
            ends[i] = self.text_size
        self.tokens = self.sizes[WORDS] = count
        return 0

    cdef int join_runs(self) except -1 nogil:
        """Runs of 2, then 3 ... tokens, between a start mark and an end mark."""
        cdef Py_ssize_t i, length, n = self.tokens, count = n + 1, shorter = 0
        reserve(&self.found[RUNS], 8 * count * (self.recipe.longest_run - 1))
        cdef const uint64_t* words = <uint64_t*>self.found[WORDS].data
        cdef uint64_t* runs = <uint64_t*>self.found[RUNS].data
        runs[0] = mix(START_MARK, words[0]) & EVEN
        for i in range(1, n):
            runs[i] = mix(words[i - 1], words[i]) & EVEN
        runs[n] = mix(words[n - 1], END_MARK) & EVEN
        for length in range(3, min(self.recipe.longest_run, n + 2) + 1):
            for i in range(n + 3 - length):
                runs[count + i] = mix(runs[shorter + i], words[i + length - 2] if i + length - 2 < n else END_MARK) & EVEN
            shorter = count
            count += n + 3 - length
        self.sizes[RUNS] = count
        return 0

    cdef int join_gapped(self) except -1 nogil:
        """Each token with those 2, 3 and 4 before it, or with the start mark. The size of the gap is not kept."""
        cdef Py_ssize_t i, gap
        reserve(&self.found[GAPPED], 8 * 3 * self.tokens)
        cdef const uint64_t* words = <uint64_t*>self.found[WORDS].data
        cdef uint64_t* pairs = <uint64_t*>self.found[GAPPED].data
        for i in range(self.tokens):
            for gap in range(2, 5):
                pairs[3 * i + gap - 2] = mix(words[i - gap] if i >= gap else START_MARK, words[i]) & EVEN
        self.sizes[GAPPED] = 3 * self.tokens
        return 0

    cdef int spell_out(self) except -1 nogil:
        """List the characters, with one space at each gap and each end. Returns 0 if the text is not short."""
        cdef Py_ssize_t length, at = 0, n = 1, most = self.recipe.short_text + 1
        cdef uint32_t code
        reserve(&self.codes, 4 * (most + 1))
        reserve(&self.places, 4 * (most + 1))
        cdef uint32_t* codes = <uint32_t*>self.codes.data
        cdef uint32_t* places = <uint32_t*>self.places.data
        cdef const uint8_t* text = self.text.data
        cdef const uint8_t* roles = self.roles.data
        codes[0], places[0] = 32, 0
        while at <= self.text_size and n <= most:
            length = read_utf8(text + at, 4, &code)
            codes[n], places[n] = code if roles[at] else 32, at
            n += (roles[at] != 0) | (codes[n - 1] != 32)
            at += length
        self.letters = n
        return n <= most

    cdef int cut_grams(self) except -1 nogil:
        """From each character, the 3 and the 4 that start there; and in a view of their own, the 6."""
        cdef Py_ssize_t i, n = self.letters
        reserve(&self.found[GRAMS], 16 * n)
        reserve(&self.found[LONG_GRAMS], 8 * n)
        cdef const uint32_t* codes = <uint32_t*>self.codes.data
        cdef uint64_t* grams = <uint64_t*>self.found[GRAMS].data
        cdef uint64_t* long_grams = <uint64_t*>self.found[LONG_GRAMS].data
        for i in range(n - 2):
            grams[2 * i] = mix(three(codes + i), 0) & EVEN
            if i + 3 < n:
                grams[2 * i + 1] = mix(three(codes + i), codes[i + 3]) & EVEN
            if i + 5 < n:
                long_grams[i] = mix(three(codes + i), three(codes + i + 3)) & EVEN
        self.sizes[GRAMS], self.sizes[LONG_GRAMS] = 2 * n - 5, max(n - 5, 0)
        return 0

    cdef int keep_distinct(self, int view) except -1 nogil:
        """Keep the first appearance of each feature of a view."""
        cdef Py_ssize_t i, count = 0
        cdef int bits = bits_for(self.sizes[view] * (8 if self.sizes[view] < 512 else 2))
        cdef uint64_t key, slot, mask = (<uint64_t>1 << bits) - 1
        cdef uint64_t* keys = self.keys[view]
        reserve(&self.seen, <Py_ssize_t>8 << bits)
        cdef uint64_t* seen = <uint64_t*>self.seen.data
        memset(seen, 0, <Py_ssize_t>8 << bits)
        for i in range(self.sizes[view]):
            key = keys[i]
            slot = (key * SECRET) >> (64 - bits)
            # One test for "taken by another key", which is rare, so that it is seldom mispredicted.
            while min(seen[slot], seen[slot] ^ key):
                slot = (slot + 1) & mask
            keys[count] = key
            count += seen[slot] == 0
            seen[slot] = key
        self.sizes[view] = count
        return 0

    def features(self, Py_ssize_t row):
        """A row's normalised UTF-8, its number of tokens, and each view's keys with their ranges of bytes."""
        cdef Py_ssize_t i, length, n, first, last
        cdef int view
        if not 0 <= row < self.rows.count:
            raise IndexError(row)
        self.read(row)
        cdef const uint32_t* starts = <uint32_t*>self.starts.data
        cdef const uint32_t* ends = <uint32_t*>self.ends.data
        cdef const uint32_t* places = <uint32_t*>self.places.data
        spans = [[(starts[i], ends[i]) for i in range(self.sizes[WORDS])], [], [], [], []]
        n = self.tokens
        # -1 stands for the start mark and for the end mark.
        for length in range(2, self.recipe.longest_run + 1 if self.sizes[RUNS] else 0):
            for i in range(n + 3 - length):
                last = i + length - 2
                spans[RUNS].append((<int64_t>starts[i - 1] if i else -1, <int64_t>ends[last] if last < n else -1))
        for i in range(self.sizes[GAPPED]):
            first = i // 3 - 2 - i % 3
            spans[GAPPED].append((<int64_t>starts[first] if first >= 0 else -1, ends[i // 3]))
        for view in (GRAMS, LONG_GRAMS):
            for i in range(self.sizes[view]):
                first, last = (i // 2, i // 2 + 3 + i % 2) if view == GRAMS else (i, i + 6)
                spans[view].append(
                    (<int64_t>places[first] if first else -1, <int64_t>places[last] if last < self.letters else -1)
                )
        text = self.text.data[: self.text_size] if self.text_size else b""
        return text, self.tokens, [
            (np.array([self.keys[view][i] for i in range(self.sizes[view])], np.uint64), spans[view])
            for view in range(VIEWS)
        ]

    def all_keys(self):
        """For each view, the keys of all rows, with repeats."""
        cdef Py_ssize_t row
        cdef int view
        found = [bytearray() for view in range(VIEWS)]
        for row in range(self.rows.count):
            self.read(row)
            for view in range(VIEWS):
                if self.sizes[view]:
                    found[view] += (<char*>self.keys[view])[: 8 * self.sizes[view]]
        return [np.frombuffer(keys, np.uint64) for keys in found]
