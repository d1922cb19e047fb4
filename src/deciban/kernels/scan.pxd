from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from deciban.kernels.folding cimport Folded
from deciban.kernels.machine cimport Buffer
from deciban.kernels.strings cimport Strings


cdef enum:
    WORDS = 0
    RUNS = 1
    GAPPED = 2
    GRAMS = 3
    LONG_GRAMS = 4
    VIEWS = 5


cdef class Recipe:
    cdef readonly bint signs
    cdef readonly int longest_run, short_text, fading, always
    cdef readonly bint bare


cdef class Rows:
    cdef readonly Strings strings
    cdef const int64_t[::1] offsets
    cdef const uint64_t[::1] keys
    cdef bint grouped
    cdef Py_ssize_t count


cdef class Scanner:
    cdef Rows rows
    cdef Recipe recipe
    cdef Folded folded
    cdef Buffer source, starts, ends, codes, places, seen, origins, stripped
    cdef Buffer found[VIEWS]
    # The features of the row that was read last, in order of appearance.
    cdef uint64_t* keys[VIEWS]
    cdef Py_ssize_t sizes[VIEWS]
    # How many of the first of them learning this row counts. Scoring may look at more.
    cdef Py_ssize_t counted[VIEWS]
    cdef Py_ssize_t tokens, letters

    cdef int read(self, Py_ssize_t row) except -1 nogil
    cdef void expect(self, Py_ssize_t row) noexcept nogil
    cdef int read_views(self, Py_ssize_t row, int views) except -1 nogil
    cdef int keep_distinct(self, int view) except -1 nogil
    cdef int make_room(self, Py_ssize_t tokens) except -1 nogil
    cdef int split(self) except -1 nogil
    cdef int copy_tokens(self, Py_ssize_t row) except -1 nogil
    cdef int join_runs(self) except -1 nogil
    cdef int spell_out(self) except -1 nogil
    cdef int join_gapped(self, Py_ssize_t tokens) except -1 nogil
    cdef int cut_grams(self, Py_ssize_t letters) except -1 nogil
    cdef Py_ssize_t count_tokens_in(self, Py_ssize_t letters) noexcept nogil
    cdef int find_letters(self) except -1 nogil
    cdef uint32_t offset_of(self, int view, Py_ssize_t place) noexcept nogil
    cdef int find_bare(self, Py_ssize_t word, uint64_t* key) except -1 nogil
    cdef int add_aliases(self) except -1 nogil


cdef uint64_t secret() noexcept nogil
cdef uint64_t alias_of(uint64_t key) noexcept nogil
