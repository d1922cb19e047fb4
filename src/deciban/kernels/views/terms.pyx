"""What a feature says in the default mode, if it is held by k_c rows of class c and k rows in all:

    p_c = (k_c + m s_c) / (k + m)      where s_c is the class's share of the view's counts
    lift = p_c / s_c      ratio = log(lift)      excess = p_c - s_c      strength = excess |ratio|

Counts are taken in units of a typical row's weight, so that scaling all weights changes nothing.
Where few classes have the feature the others share one lift, so work follows the cells.

With `even`, p_c = (k_c + m / classes) / (k + m). That gives every class a lift of its own, but a small class's
lack of a feature then says as little as it should. Only fitted biases could otherwise make up for that.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport UINT64_MAX, int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from deciban.kernels.index cimport Found, Index
from deciban.kernels.machine cimport fetch_ahead, load_word, reserve, scattered_memory
from deciban.kernels.vectors cimport take_logs

cdef enum:
    # Most features are rare, and have the very counts of another. So many such patterns are remembered.
    PATTERN_BITS = 12
    PATTERN_CELLS = 3
    AHEAD = 32


@cython.final
cdef class Terms:
    """The lifts and ratios of some features of one view, end to end."""

    def __cinit__(self, Py_ssize_t classes, Method method):
        if not 0 < classes < 1 << 28:
            raise ValueError("unusable classes")
        self.classes, self.method, self.own = classes, method, -1
        self.smoothing, self.unit = method.smoothing * method.unit, method.unit
        reserve(&self.vectors, 16 * classes)
        self.shares = <double*>self.vectors.data
        self.inverse_shares = self.shares + classes

    def __dealloc__(self):
        free(self.owners.data)
        free(self.lifts.data)
        free(self.ratios.data)
        free(self.vectors.data)

    cdef void start(self, const double* totals, Py_ssize_t features) noexcept nogil:
        """Start afresh, for a row with so many features. `totals` has each class's counts, their sum, and what is added to each."""
        cdef Py_ssize_t c, classes = self.classes
        cdef double* shares = self.shares
        cdef double* inverse = self.inverse_shares
        cdef double left = min(self.copies * features, totals[self.own]) if self.own >= 0 else 0
        cdef double half = totals[classes + 1], total = totals[classes] - left + half * classes, scale = 1 / total
        for c in range(classes):
            shares[c] = (totals[c] + half) * scale
        if self.own >= 0:
            shares[self.own] = (totals[self.own] - left + half) * scale
        for c in range(classes):
            inverse[c] = 1 / shares[c]
        self.size = 0

    cdef int add(self, Index index, Py_ssize_t start, Py_ssize_t stop, double copies, Feature* feature) except -1 nogil:
        """Work out the lifts of the feature with these cells. Returns 0 if only the row that is left out has it."""
        cdef Py_ssize_t j, classes = self.classes, width = index.values.shape[1]
        cdef bint full = self.method.even or 4 * (stop - start) >= classes
        cdef Py_ssize_t size = classes if full else stop - start + 1
        if (self.size + size) >> 32:
            with gil:
                raise MemoryError()
        reserve(&self.lifts, 8 * (self.size + size))
        reserve(&self.owners, 4 * (self.size + size))
        cdef double* lifts = <double*>self.lifts.data + self.size
        cdef int32_t* owners = <int32_t*>self.owners.data + self.size
        cdef const int32_t* cell_owners = &index.owners[0]
        cdef const double* counts = &index.values[0, 0]
        cdef double count, scale, k = 0, most = 0, least = INFINITY if stop - start == classes else 0, m = self.smoothing
        cdef int32_t c
        # First k_c / s_c.
        memset(lifts, 0, 8 * size)
        for j in range(stop - start):
            c, count = cell_owners[start + j], counts[(start + j) * width]
            count -= min(copies * (c == self.own), count)
            k += count
            count *= self.inverse_shares[c]
            least, most = min(least, count), max(most, count)
            if full:
                lifts[c] = count
            else:
                owners[j + 1], lifts[j + 1] = c, count
        if k <= 1e-9 * copies:
            return 0
        if self.method.even:
            least, most = INFINITY, -INFINITY
            for j in range(classes):
                lifts[j] += m * (self.inverse_shares[j] / classes - 1)
                least, most = min(least, lifts[j]), max(most, lifts[j])
        scale = 1 / (k + m)
        for j in range(size):
            lifts[j] = (lifts[j] + m) * scale
        feature[0] = Feature(self.size, size, band_of(&self.method, k * (1 / self.unit)), is_strong(&self.method, least, most))
        self.size += size
        return 1

    cdef int finish(self) except -1 nogil:
        reserve(&self.ratios, 8 * self.size + 8)
        take_logs(<double*>self.lifts.data, <double*>self.ratios.data, self.size)
        return 0


cdef inline uint64_t home_of(uint64_t key, uint64_t homes) noexcept nogil:
    """The first slot of a line of the cache."""
    return (key >> 32) * homes >> 32 & ~<uint64_t>3


cdef inline bint are_alike(Index index, Py_ssize_t first, Py_ssize_t second, Py_ssize_t cells) noexcept nogil:
    cdef Py_ssize_t j
    cdef bint alike = True
    for j in range(cells):
        alike &= (index.owners[first + j] == index.owners[second + j]) & (index.values[first + j, 0] == index.values[second + j, 0])
    return alike


@cython.final
cdef class Digest:
    """The terms of every feature of a view, worked out once for a model that scores many rows.

    Keys are in order, each at its home slot or soon after. A slot that is not needed repeats the next.
    """

    def __cinit__(self, Terms terms not None):
        self.terms = terms

    def __dealloc__(self):
        free(self.memory)

    cdef int fill(self, Index index, const double* totals) except -1 nogil:
        cdef const uint64_t* keys = &index.keys[0]
        cdef Py_ssize_t j, stop, start = 0, cells = index.keys.shape[0]
        cdef uint64_t pattern, home, at = 0, features = 1
        cdef Found firsts[1 << PATTERN_BITS]
        cdef Feature known[1 << PATTERN_BITS]
        cdef Slot slot
        for j in range(1, cells):
            features += keys[j] != keys[j - 1]
        self.homes = 2 * features
        self.memory = scattered_memory(sizeof(Slot) * (self.homes + features + 12))
        if self.memory == NULL or self.homes >> 32:
            with gil:
                raise MemoryError()
        self.slots = <Slot*>((<size_t>self.memory + 63) & ~<size_t>63)
        memset(firsts, 0, sizeof(firsts))
        self.terms.start(totals, 0)
        while start < cells:
            slot.key, stop, pattern = keys[start], start, 0
            while stop < cells and keys[stop] == slot.key:
                pattern = (pattern + index.owners[stop] + (load_word(<uint8_t*>&index.values[stop, 0]) >> 32)) * 0x9E3779B97F4A7C15ULL
                stop += 1
            pattern >>= 64 - PATTERN_BITS
            if firsts[pattern].stop - firsts[pattern].start == stop - start and are_alike(index, firsts[pattern].start, start, stop - start):
                slot.feature = known[pattern]
            elif not self.terms.add(index, start, stop, 0, &slot.feature):
                slot.feature = Feature(0, 0, 0, 0)
            elif stop - start <= PATTERN_CELLS:
                firsts[pattern], known[pattern] = Found(0, start, stop), slot.feature
            home = home_of(slot.key, self.homes)
            # Most gaps are short, and writing too far costs less than a branch.
            for j in range(4):
                self.slots[at + j] = slot
            for j in range(at + 4, home + 1):
                self.slots[j] = slot
            start, at = stop, max(at, home) + 1
            self.reach = max(self.reach, at - home)
        for j in range(at, self.homes + max(self.reach, <uint64_t>4) + 1):
            self.slots[j] = Slot(UINT64_MAX, Feature(0, 0, 0, 0))
        return self.terms.finish()

    cdef Py_ssize_t find(self, const uint64_t* wanted, Py_ssize_t count, Feature* features, uint32_t* places) noexcept nogil:
        """List the wanted features that are here, with their places among the wanted."""
        cdef const Slot* slot
        cdef const Slot* slots = self.slots
        cdef uint64_t key, span, homes = self.homes
        cdef Py_ssize_t i, size = 0
        for i in range(-AHEAD, count):
            if i + AHEAD < count:
                fetch_ahead(slots + home_of(wanted[i + AHEAD], homes))
            if i < 0:
                continue
            key = wanted[i]
            slot = slots + home_of(key, homes)
            if slot[3].key >= key:
                slot += (slot[0].key < key) + (slot[1].key < key) + (slot[2].key < key)
            else:
                span = self.reach
                while span > 1:
                    slot += (span >> 1) * (slot[(span >> 1) - 1].key < key)
                    span -= span >> 1
            features[size], places[size] = slot.feature, i
            size += (slot.key == key) & (slot.feature.size != 0)
        return size
