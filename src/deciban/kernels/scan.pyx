"""The tokeniser: a row in, the 64-bit keys of its features out.

The keys of punctuation signs and of aliases are odd, and those of all other features even. An alias stands for
all the spellings of a word that have accents, so that the word is found when it is typed without them.
"""

import os

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from deciban.kernels.folding cimport IS_UNSPACED, fold
from deciban.kernels.machine cimport bits_for, fetch_ahead, hash_padded, load_word, mix, reserve
from deciban.kernels.strings cimport read_utf8, write_utf8

from deciban.kernels.alphabet import strip_marks


cdef extern from "tokens.h" nogil:
    size_t find_tokens(const uint8_t* roles, size_t size, uint32_t* starts, uint32_t* ends)


cdef uint64_t EVEN = ~(<uint64_t>1)
cdef uint64_t START_MARK = 2, END_MARK = 4, ALIAS_MARK = 6
# One more than `strip_marks` gives, for each character that has been met.
cdef uint32_t[0x2000] STRIPPED
# Keys are public, so slots are chosen with a secret: nobody can write words that all want the same one.
cdef uint64_t SECRET = int.from_bytes(os.urandom(8), "little") | 1

#: Positions in a text are 32-bit, and normalising can make it eleven times longer.
LONGEST_TEXT = 1 << 28
cdef Py_ssize_t MOST_BYTES = LONGEST_TEXT


class TextTooLong(ValueError):
    pass


cdef uint64_t secret() noexcept nogil:
    return SECRET


cdef uint64_t alias_of(uint64_t key) noexcept nogil:
    return mix(key, ALIAS_MARK) | 1


cdef uint32_t strip_code(uint32_t code) noexcept nogil:
    """A character without its accents, or 0 if it is nothing but one."""
    if code >= 0x2000:
        return 0 if 0x1F3FB <= code <= 0x1F3FF else code  # skin tones
    if not STRIPPED[code]:
        with gil:
            STRIPPED[code] = strip_marks(code) + 1
    return STRIPPED[code] - 1


cdef inline uint64_t three(const uint32_t* codes) noexcept nogil:
    return codes[0] | <uint64_t>codes[1] << 21 | <uint64_t>codes[2] << 42


cdef class Recipe:
    """Which features to find: signs beside words, runs of up to `longest_run` tokens, and if `bare` aliases.

    A text of under `short_text` characters also gives character n-grams and, if there are runs, pairs across a gap.
    Over the next `fading` characters of length, ever less of its start does. Scoring may ask for those of the first
    `always` characters of any text.
    """

    def __init__(self, signs=False, longest_run=1, short_text=0, fading=0, bare=False, always=0):
        if min(short_text, fading, always) < 0 or always > short_text:
            raise ValueError("unusable lengths")
        self.signs, self.longest_run, self.bare = signs, longest_run, bare
        self.short_text, self.fading, self.always = short_text, fading, always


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
        free(self.folded.text.data)
        free(self.folded.roles.data)
        free(self.starts.data)
        free(self.ends.data)
        free(self.codes.data)
        free(self.places.data)
        free(self.seen.data)
        free(self.origins.data)
        free(self.stripped.data)
        for view in range(VIEWS):
            free(self.found[view].data)

    cdef int read(self, Py_ssize_t row) except -1 nogil:
        return self.read_views(row, VIEWS)

    cdef void expect(self, Py_ssize_t row) noexcept nogil:
        """Ask for the start of a text that will be read next."""
        cdef Py_ssize_t line
        if not self.rows.grouped and row < self.rows.count:
            for line in range(min((self.rows.strings.spans[row].size + 63) // 64, 32)):
                fetch_ahead(self.rows.strings.spans[row].data + 64 * line)

    cdef int read_views(self, Py_ssize_t row, int views) except -1 nogil:
        """Find a row's features in the first so many views."""
        cdef const uint8_t* source
        cdef Py_ssize_t size
        cdef int view
        for view in range(VIEWS):
            self.sizes[view] = self.counted[view] = 0
        if self.rows.grouped:
            self.copy_tokens(row)
        else:
            size = self.rows.strings.utf8(row, &self.source, &source)
            if size > MOST_BYTES:
                with gil:
                    raise TextTooLong()
            fold(&self.folded, source, size, self.recipe.signs)
            self.split()
            if views > GAPPED and self.tokens and self.recipe.short_text:
                self.find_letters()
        if views > RUNS and self.tokens and self.recipe.longest_run > 1:
            self.join_runs()
        self.counted[WORDS], self.counted[RUNS] = self.sizes[WORDS], self.sizes[RUNS]
        for view in range(VIEWS):
            self.keys[view] = <uint64_t*>self.found[view].data
        return 0

    cdef int make_room(self, Py_ssize_t tokens) except -1 nogil:
        reserve(&self.starts, 4 * (tokens + 32))
        reserve(&self.ends, 4 * (tokens + 32))
        return reserve(&self.found[WORDS], 8 * tokens + 8)

    cdef int split(self) except -1 nogil:
        """Find the tokens of `text`, then hash them."""
        self.make_room(self.folded.size)
        cdef const uint8_t* text = self.folded.text.data
        cdef const uint8_t* roles = self.folded.roles.data
        cdef uint32_t* starts = <uint32_t*>self.starts.data
        cdef uint32_t* ends = <uint32_t*>self.ends.data
        cdef uint64_t* keys = <uint64_t*>self.found[WORDS].data
        cdef Py_ssize_t i, count = find_tokens(roles, self.folded.size, starts, ends)
        self.tokens = count
        if self.folded.unspaced:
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
        self.folded.size = 0
        for i in range(count):
            if self.rows.strings is None:
                keys[i] = self.rows.keys[first + i]
                starts[i] = ends[i] = 0
                continue
            size = self.rows.strings.utf8(first + i, &self.source, &token)
            if self.folded.size + size > MOST_BYTES:
                with gil:
                    raise TextTooLong()
            reserve(&self.folded.text, self.folded.size + size + 16)
            memcpy(self.folded.text.data + self.folded.size, token, size)
            keys[i] = hash_padded(self.folded.text.data + self.folded.size, size) & EVEN
            starts[i] = self.folded.size
            self.folded.size += size
            ends[i] = self.folded.size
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

    cdef int find_letters(self) except -1 nogil:
        cdef Py_ssize_t counted, wanted, short_text = self.recipe.short_text
        cdef bint is_whole = self.spell_out()
        # Lengths here include the space at the start, and at the end of a whole text.
        if is_whole and self.letters <= short_text + 1:
            counted = self.letters
        elif is_whole:
            counted = short_text * (short_text + self.recipe.fading + 1 - self.letters) // (self.recipe.fading + 1)
        else:
            counted = 0
        wanted = max(counted, min(self.letters, <Py_ssize_t>self.recipe.always))
        if wanted < 3:
            return 0
        self.cut_grams(wanted)
        if self.recipe.longest_run > 1:
            self.join_gapped(self.count_tokens_in(wanted))
        if counted >= 3:
            self.counted[GRAMS], self.counted[LONG_GRAMS] = 2 * counted - 5, max(counted - 5, 0)
            self.counted[GAPPED] = min(3 * self.count_tokens_in(counted), self.sizes[GAPPED])
        return 0

    cdef Py_ssize_t count_tokens_in(self, Py_ssize_t letters) noexcept nogil:
        cdef Py_ssize_t count = 0
        cdef uint32_t last = (<uint32_t*>self.places.data)[letters - 1]
        while count < self.tokens and (<uint32_t*>self.starts.data)[count] <= last:
            count += 1
        return count

    cdef int find_bare(self, Py_ssize_t word, uint64_t* key) except -1 nogil:
        """Whether a word has accents, vowel marks or a skin tone, and if so its key without them."""
        cdef Py_ssize_t at = (<uint32_t*>self.starts.data)[word], end = (<uint32_t*>self.ends.data)[word], size = 0
        cdef const uint8_t* text = self.folded.text.data
        cdef uint32_t code, bare
        cdef uint8_t bits = 0
        cdef bint changed = False
        cdef Py_ssize_t i
        for i in range(at, end):
            bits |= text[i]
        if bits < 128 or self.rows.grouped:
            return 0
        reserve(&self.stripped, 2 * (end - at) + 16)
        while at < end:
            at += read_utf8(text + at, 4, &code)
            bare = strip_code(code)
            changed |= bare != code
            if bare:
                size += write_utf8(self.stripped.data + size, bare)
        key[0] = hash_padded(self.stripped.data, size) & EVEN
        return changed and size > 0

    cdef int add_aliases(self) except -1 nogil:
        """Put an alias after the words for each of them that has accents."""
        cdef Py_ssize_t i, words = self.sizes[WORDS]
        cdef uint64_t key
        cdef uint8_t bits = 0
        for i in range(self.folded.size if self.recipe.bare else 0):
            bits |= self.folded.text.data[i]
        if bits < 128:
            return 0
        reserve(&self.found[WORDS], 16 * words + 8)
        self.keys[WORDS] = <uint64_t*>self.found[WORDS].data
        cdef const uint32_t* starts = <uint32_t*>self.starts.data
        cdef const uint32_t* ends = <uint32_t*>self.ends.data
        for i in range(words):
            # A look at eight bytes passes over most plain words.
            if ends[i] - starts[i] <= 8 and not load_word(self.folded.text.data + starts[i]) & 0x8080808080808080ULL:
                continue
            if self.find_bare(i, &key):
                self.keys[WORDS][self.sizes[WORDS]] = alias_of(key)
                self.sizes[WORDS] += 1
        return 0

    cdef uint32_t offset_of(self, int view, Py_ssize_t place) noexcept nogil:
        """The byte at which a feature first stands, by its place among those that `keep_distinct` has just kept."""
        cdef Py_ssize_t origin = (<uint32_t*>self.origins.data)[place], run = self.tokens + 1
        if view >= GRAMS:
            return (<uint32_t*>self.places.data)[1 + (origin // 2 if view == GRAMS else origin)]
        while view == RUNS and origin >= run:
            origin, run = origin - run, run - 1
        origin = origin // 3 if view == GAPPED else min(origin, self.tokens - 1) if view == RUNS else origin
        return (<uint32_t*>self.starts.data)[origin]

    cdef int join_gapped(self, Py_ssize_t tokens) except -1 nogil:
        """Each token with those 2, 3 and 4 before it, or with the start mark. The size of the gap is not kept."""
        cdef Py_ssize_t i, gap
        reserve(&self.found[GAPPED], 8 * 3 * tokens + 8)
        cdef const uint64_t* words = <uint64_t*>self.found[WORDS].data
        cdef uint64_t* pairs = <uint64_t*>self.found[GAPPED].data
        for i in range(tokens):
            for gap in range(2, 5):
                pairs[3 * i + gap - 2] = mix(words[i - gap] if i >= gap else START_MARK, words[i]) & EVEN
        self.sizes[GAPPED] = 3 * tokens
        return 0

    cdef int spell_out(self) except -1 nogil:
        """List the characters, with one space at each gap and each end. Returns 0 if it stops short of the end."""
        cdef Py_ssize_t i, length, at = 0, n = 1, most = self.recipe.short_text + self.recipe.fading + 1
        cdef uint32_t code, last = 32, surely = 0
        reserve(&self.codes, 4 * (most + 1))
        reserve(&self.places, 4 * (most + 1))
        cdef uint32_t* codes = <uint32_t*>self.codes.data
        cdef uint32_t* places = <uint32_t*>self.places.data
        cdef const uint8_t* text = self.folded.text.data
        cdef const uint8_t* roles = self.folded.roles.data
        # This count is vectorised, and settles most long texts.
        for i in range(1, min(self.folded.size, 2 * most) if self.folded.size > most else 0):
            surely += (roles[i] | roles[i - 1] != 0) & (text[i] & 0xC0 != 0x80)
        if surely > most:
            most = self.recipe.always
        codes[0], places[0] = 32, 0
        while at <= self.folded.size and n <= most:
            length = read_utf8(text + at, 4, &code)
            code = code if roles[at] else 32
            codes[n], places[n] = code, at
            n += (roles[at] != 0) | (last != 32)
            last = code
            at += length
        self.letters = n
        return n <= most

    cdef int cut_grams(self, Py_ssize_t letters) except -1 nogil:
        """From each character, the 3 and the 4 that start there; and in a view of their own, the 6."""
        cdef Py_ssize_t i, n = letters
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
        """Keep the first appearance of each feature of a view, and note in `origins` where that was."""
        cdef Py_ssize_t i, count = 0
        reserve(&self.origins, 4 * self.sizes[view] + 4)
        cdef uint32_t* origins = <uint32_t*>self.origins.data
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
            keys[count], origins[count] = key, i
            count += seen[slot] == 0
            seen[slot] = key
        self.sizes[view] = count
        while count and origins[count - 1] >= self.counted[view]:
            count -= 1
        self.counted[view] = count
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
        text = self.folded.text.data[: self.folded.size] if self.folded.size else b""
        return text, self.tokens, [
            (np.array([self.keys[view][i] for i in range(self.sizes[view])], np.uint64), spans[view])
            for view in range(VIEWS)
        ]

    def all_keys(self):
        """For each view, the keys that scoring the rows may look up, with repeats."""
        cdef Py_ssize_t row, word
        cdef uint64_t others[2]
        cdef int view
        found = [bytearray() for view in range(VIEWS)]
        for row in range(self.rows.count):
            self.read(row)
            for word in range(self.sizes[WORDS] if self.recipe.bare else 0):
                if not self.find_bare(word, others):
                    others[0] = self.keys[WORDS][word]
                others[1] = alias_of(others[0])
                found[WORDS] += (<char*>others)[:16]
            for view in range(VIEWS):
                if self.sizes[view]:
                    found[view] += (<char*>self.keys[view])[: 8 * self.sizes[view]]
        return [np.frombuffer(keys, np.uint64) for keys in found]
