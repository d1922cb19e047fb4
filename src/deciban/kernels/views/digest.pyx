"""What scoring needs to know of each feature of a view, worked out once for many rows, and found in one visit to memory."""

cimport cython
from libc.stdint cimport UINT64_MAX, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from deciban.kernels.index cimport Found, Index
from deciban.kernels.machine cimport fetch_ahead, load_word, scattered_memory

cdef enum:
    # Most features are rare, and have the very counts of another. So many such patterns are remembered.
    PATTERN_BITS = 12
    PATTERN_CELLS = 3
    AHEAD = 32
    RUN = 512


cdef class Summaries:
    """What has been worked out for some features, end to end."""

    cdef int add(self, Index index, Py_ssize_t start, Py_ssize_t stop, double copies, Feature* feature) except -1 nogil:
        """Add the feature with these cells, and say where it is. Returns 0 if only `copies` left-out rows have it."""
        return 0


cdef Py_ssize_t list_features(Index index, double least, Py_ssize_t* start, Found* found) noexcept nogil:
    """List up to RUN of the features that over `least` rows hold, from the cell `start`, and move that on."""
    cdef const uint64_t* keys = &index.keys[0]
    cdef const double* counts = &index.values[0, 0]
    cdef Py_ssize_t first = start[0], j = first, size = 0, cells = index.keys.shape[0], width = index.values.shape[1]
    cdef double rows = 0
    cdef bint ends
    while j < cells and size < RUN:
        rows += counts[j * width]
        ends = (keys[j] != keys[min(j + 1, cells - 1)]) | (j + 1 == cells)
        j += 1
        found[size].start, found[size].stop = first, j
        size += ends & (rows > least)
        first, rows = first + ends * (j - first), rows * (1 - ends)
    start[0] = j
    return size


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
    """The summaries of those features that over `least` rows hold.

    Keys are in order, each at its home slot or soon after. A slot that is not needed repeats the next.
    """

    def __cinit__(self, Summaries summaries not None, double least=0):
        self.summaries, self.least = summaries, least

    def __dealloc__(self):
        free(self.memory)

    cdef int fill(self, Index index) except -1 nogil:
        cdef Py_ssize_t i, j, start, stop, done = 0
        cdef uint64_t pattern, home, at = 0, features = 1
        cdef Found found[RUN]
        cdef Found firsts[1 << PATTERN_BITS]
        cdef Feature known[1 << PATTERN_BITS]
        cdef Slot slot
        while done < index.keys.shape[0]:
            features += list_features(index, self.least, &done, found)
        self.homes, done = 2 * features, 0
        self.memory = scattered_memory(sizeof(Slot) * (self.homes + features + 12))
        if self.memory == NULL or self.homes >> 32:
            with gil:
                raise MemoryError()
        self.slots = <Slot*>((<size_t>self.memory + 63) & ~<size_t>63)
        memset(firsts, 0, sizeof(firsts))
        while done < index.keys.shape[0]:
            for i in range(list_features(index, self.least, &done, found)):
                start, stop, pattern = found[i].start, found[i].stop, 0
                for j in range(start, min(stop, start + PATTERN_CELLS)):
                    pattern = (pattern + index.owners[j] + (load_word(<uint8_t*>&index.values[j, 0]) >> 32)) * 0x9E3779B97F4A7C15ULL
                pattern >>= 64 - PATTERN_BITS
                if firsts[pattern].stop - firsts[pattern].start == stop - start and are_alike(index, firsts[pattern].start, start, stop - start):
                    slot.feature = known[pattern]
                elif not self.summaries.add(index, start, stop, 0, &slot.feature):
                    continue
                elif stop - start <= PATTERN_CELLS:
                    firsts[pattern], known[pattern] = found[i], slot.feature
                slot.key = index.keys[start]
                home = home_of(slot.key, self.homes)
                # Most gaps are short, and writing too far costs less than a branch.
                for j in range(4):
                    self.slots[at + j] = slot
                for j in range(at + 4, home + 1):
                    self.slots[j] = slot
                at = max(at, home) + 1
                self.reach = max(self.reach, at - home)
        for j in range(at, self.homes + max(self.reach, <uint64_t>4) + 1):
            self.slots[j] = Slot(UINT64_MAX, Feature(0, 0, 0, 0))
        return 0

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
