"""Adds up terms that were worked out beforehand, one for each cell of a table."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free

from deciban.kernels.machine cimport Buffer, bits_for, fetch_ahead, reserve, table_memory
from deciban.kernels.scan cimport VIEWS, Recipe, Rows, Scanner, secret
from deciban.kernels.vectors cimport add_runs


cdef struct Slot:
    uint64_t key
    uint32_t start
    uint32_t cells  # 0 in an empty slot


cdef class Lexicon:
    """Features with a term for each of their cells. The terms of a feature that many classes have are laid
    out in full, so that they are added without looking at classes."""

    cdef Slot* slots
    cdef int bits
    cdef Py_ssize_t classes
    cdef double[::1] terms
    cdef int32_t[::1] owners

    def __cinit__(self, const uint64_t[::1] keys, const int64_t[::1] starts, const int32_t[::1] owners,
                  const double[::1] terms, const uint8_t[::1] common, Py_ssize_t classes):
        """Feature i has the key keys[i] and the cells from starts[i]. `common` ones get first pick of the slots."""
        cdef Py_ssize_t i, j, size, at = 0, count = keys.shape[0]
        cdef uint64_t slot, multiplier = secret()
        cdef int turn
        if starts.shape[0] != count + 1 or common.shape[0] != count or owners.shape[0] != terms.shape[0]:
            raise ValueError("the lengths differ")
        for i in range(count):
            size = starts[i + 1] - starts[i]
            if starts[i] < 0 or not 0 < size <= classes or starts[i + 1] > terms.shape[0]:
                raise ValueError("the starts lie outside the cells")
            at += classes if 4 * size >= classes else size
        for i in range(owners.shape[0]):
            if not 0 <= owners[i] < classes:
                raise IndexError(owners[i])
        self.classes, self.bits = classes, bits_for(2 * count + 1)
        self.terms, self.owners = np.zeros(at), np.empty(at, np.int32)
        self.slots = <Slot*>table_memory(sizeof(Slot) << self.bits)
        if self.slots == NULL or at >> 32:
            raise MemoryError()
        at = 0
        with nogil:
            for turn in range(2):
                for i in range(count):
                    if (common[i] != 0) == turn:
                        continue
                    size = starts[i + 1] - starts[i]
                    if 4 * size >= classes:
                        size = classes
                    for j in range(starts[i], starts[i + 1]):
                        if size == classes:
                            self.terms[at + owners[j]] = terms[j]
                        else:
                            self.terms[at + j - starts[i]], self.owners[at + j - starts[i]] = terms[j], owners[j]
                    slot = (keys[i] * multiplier) >> (64 - self.bits)
                    while self.slots[slot].cells:
                        slot = (slot + 1) & ((<uint64_t>1 << self.bits) - 1)
                    self.slots[slot] = Slot(keys[i], at, size)
                    at += size

    def __dealloc__(self):
        free(self.slots)

    def sums(self, Rows rows not None, Recipe recipe not None, bint once):
        """For each row, the sum of its known features' terms by class, and how many it has.

        With `once`, a feature that a row repeats is taken once.
        """
        result = np.zeros((rows.count, self.classes)), np.zeros(rows.count)
        cdef double[:, ::1] sums = result[0]
        cdef double[::1] known = result[1]
        cdef Scanner scanner = Scanner(rows, recipe)
        cdef Buffer scratch = Buffer(NULL, 0)
        cdef Py_ssize_t row
        cdef int view
        try:
            with nogil:
                for row in range(rows.count):
                    scanner.read(row)
                    scanner.expect(row + 1)
                    for view in range(VIEWS):
                        if scanner.sizes[view]:
                            if once:
                                scanner.keep_distinct(view)
                            reserve(&scratch, 12 * scanner.sizes[view] + 8)
                            known[row] += self.add(
                                scanner.keys[view], scanner.sizes[view], &sums[row, 0], <uint32_t*>scratch.data
                            )
        finally:
            free(scratch.data)
        return result

    def dot(self, const int64_t[::1] offsets, const uint64_t[::1] keys, const double[::1] amounts):
        """`sums` for rows of ready-made keys, each of which counts by its amount."""
        cdef Py_ssize_t row, i, j, rows = Rows(None, offsets, keys).count
        if amounts.shape[0] != keys.shape[0]:
            raise ValueError("the lengths differ")
        result = np.zeros((rows, self.classes)), np.zeros(rows)
        cdef double[:, ::1] sums = result[0]
        cdef double[::1] known = result[1]
        cdef uint64_t at, mask = (<uint64_t>1 << self.bits) - 1, multiplier = secret()
        cdef int shift = 64 - self.bits
        cdef Slot slot
        with nogil:
            for row in range(rows):
                for i in range(offsets[row], offsets[row + 1]):
                    if i + 16 < keys.shape[0]:
                        fetch_ahead(self.slots + ((keys[i + 16] * multiplier) >> shift))
                    at = (keys[i] * multiplier) >> shift
                    while self.slots[at].cells and self.slots[at].key != keys[i]:
                        at = (at + 1) & mask
                    slot = self.slots[at]
                    known[row] += amounts[i] if slot.cells else 0
                    if slot.cells == self.classes:
                        for j in range(self.classes):
                            sums[row, j] += amounts[i] * self.terms[slot.start + j]
                    else:
                        for j in range(slot.start, slot.start + slot.cells):
                            sums[row, self.owners[j]] += amounts[i] * self.terms[j]
        return result

    cdef Py_ssize_t add(self, const uint64_t* keys, Py_ssize_t count, double* sums, uint32_t* full) noexcept nogil:
        cdef uint64_t at, mask = (<uint64_t>1 << self.bits) - 1, multiplier = secret()
        cdef int shift = 64 - self.bits
        cdef const Slot* slots = self.slots
        cdef const double* terms = &self.terms[0]
        cdef const int32_t* owners = &self.owners[0]
        cdef uint32_t* partial = full + count
        cdef uint32_t cells, classes = self.classes
        cdef Py_ssize_t i, j, fulls = 0, partials = 0
        for i in range(min(count, 16)):
            fetch_ahead(slots + ((keys[i] * multiplier) >> shift))
        for i in range(count):
            if i + 16 < count:
                fetch_ahead(slots + ((keys[i + 16] * multiplier) >> shift))
            at = (keys[i] * multiplier) >> shift
            while min(slots[at].key ^ keys[i], <uint64_t>slots[at].cells):
                at = (at + 1) & mask
            cells = slots[at].cells
            fetch_ahead(terms + slots[at].start)
            full[fulls] = partial[2 * partials] = slots[at].start
            partial[2 * partials + 1] = cells
            fulls += cells == classes
            partials += cells - <uint32_t>1 < classes - <uint32_t>1
        add_runs(sums, terms, full, fulls, classes)
        for i in range(partials):
            for j in range(partial[2 * i], partial[2 * i] + partial[2 * i + 1]):
                sums[owners[j]] += terms[j]
        return fulls + partials
