"""The channels of a training row's candidate classes, as if the row had never been counted.

`Reader.read` and `Reader.add` give these same channels times their weights, for all classes. Here a feature costs the
same however many classes hold it, since leaving a row out changes only k, its own class's count, and the shares.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memset

from deciban.kernels.index cimport Found, Index, fetch_cells
from deciban.kernels.machine cimport fetch_ahead, reserve
from deciban.kernels.views.digest cimport Digest, Feature, Summaries
from deciban.kernels.views.reader cimport AHEAD, Reader
from deciban.kernels.views.terms cimport BANDS, CHANNELS, EARLY, PEAK, STRONG, Method


cdef extern from "channels.h" nogil:
    enum: LANES

    ctypedef struct Weighings:
        float* rows
        float* own
        float* most
        float* least
        float* scale
        float* floor
        float* early
        float* late
        float* strong
        int32_t* band
        const uint32_t* places
        const float* weights
        const float** counts
        size_t count

    void weigh_features(Weighings features, const float* edges, float place_step, float m, float factor, float rise)
    void sum_channels(Weighings features, size_t first, size_t count, int own_lane, float* sums)


# A feature's k, and the two largest and the two least of its k_c / s_c. Those follow: for every class, or with owners.
cdef struct Profile:
    double rows
    float most, next_most, least, next_least


cdef struct Cell:
    int32_t owner
    float count


cdef enum:
    HEAD = 6  # the floats in a Profile
    # With up to so many classes, or for each so many of a feature's cells, every class has a count.
    FEW_CLASSES = 24
    CLASSES_A_CELL = 16

# More than the relative error of a count in single precision.
cdef double ROUNDING = 2e-7


cdef inline Py_ssize_t fill_lanes(Py_ssize_t count) noexcept nogil:
    return (count + LANES - 1) // LANES * LANES


cdef inline void fetch_profile(const float* numbers, Feature feature, Py_ssize_t classes) noexcept nogil:
    """Ask for its first few lines of the cache. Their number is fixed, so that no branch is mispredicted."""
    cdef Py_ssize_t last = HEAD - 1 + (2 * feature.size if feature.size < classes else fill_lanes(classes))
    cdef Py_ssize_t step, steps = 2 if classes <= FEW_CLASSES else 6
    for step in range(steps + 1):
        fetch_ahead(numbers + feature.start + min(16 * step, last))


cdef class Profiles(Summaries):
    """How some features of one view are spread over the classes, with all rows counted."""

    def __cinit__(self, const double[::1] totals, double unit):
        """`totals` is as in `Terms.start`."""
        counts, spare = np.asarray(totals[: totals.shape[0] - 2]), totals[totals.shape[0] - 1]
        self.classes, self.unit, self.total = len(counts), unit, (counts + spare).sum()
        self.spare = spare
        self.shares, self.scales = (counts + spare) / self.total, self.total / (counts + spare) / unit

    def __dealloc__(self):
        free(self.numbers.data)

    cdef int add(self, Index index, Py_ssize_t start, Py_ssize_t stop, double copies, Feature* feature) except -1 nogil:
        cdef Py_ssize_t j, cells = stop - start, width = index.values.shape[1]
        cdef bint full = self.classes <= FEW_CLASSES or CLASSES_A_CELL * cells >= self.classes
        cdef Py_ssize_t size = HEAD + (fill_lanes(self.classes) if full else 2 * cells)
        if (self.size + size) >> 32:
            with gil:
                raise MemoryError()
        reserve(&self.numbers, 4 * (self.size + size))
        cdef float* numbers = <float*>self.numbers.data + self.size
        cdef const int32_t* owners = &index.owners[start]
        cdef const double* counts = &index.values[start, 0]
        cdef Py_ssize_t lacking = self.classes - cells
        cdef Profile own = Profile(0, 0, 0, 0 if lacking else INFINITY, 0 if lacking > 1 else INFINITY)
        cdef float count
        memset(numbers, 0, 4 * size)
        for j in range(cells):
            own.rows += counts[j * width]
            count = min(counts[j * width] * self.scales[owners[j]], 1e30)
            own.next_most, own.most = max(own.next_most, min(own.most, count)), max(own.most, count)
            own.next_least, own.least = min(own.next_least, max(own.least, count)), min(own.least, count)
            if full:
                numbers[HEAD + owners[j]] = count
            else:
                (<Cell*>(numbers + HEAD))[j] = Cell(owners[j], count)
        (<Profile*>numbers)[0] = own
        feature[0] = Feature(self.size, self.classes if full else cells, 0, 0)
        self.size += size
        return 1


@cython.final
cdef class Writer:
    """Writes the channels of the row that its reader has started on. Each thread has its own."""

    def __cinit__(self, Reader reader not None, Py_ssize_t count):
        """Each row has `count` candidates. If that is all classes, each has its own lane, and no count is moved."""
        self.reader, self.count, self.lanes = reader, count, np.full(reader.classes, count, np.int32)

    def __dealloc__(self):
        free(self.numbers.data)
        free(self.counts.data)
        free(self.vectors.data)

    cdef void choose(self, const int32_t* candidates) noexcept nogil:
        """Set the row's candidates. A class that is none has the lane after theirs."""
        cdef Py_ssize_t i
        for i in range(self.count if self.candidates != NULL else 0):
            self.lanes[self.candidates[i]] = self.count
        self.candidates = candidates
        for i in range(self.count):
            self.lanes[candidates[i]] = candidates[i] if self.count == self.reader.classes else i

    cdef int write(self, Index index, Digest digest, Profiles spare, int view, float* out, Py_ssize_t stride) except -1 nogil:
        """One view's channels. Without a digest, the profiles are worked out in `spare`. Returns what `Reader.read` does."""
        cdef Py_ssize_t i, j, length = 0, found = self.reader.distinct(view)
        cdef Feature* features = <Feature*>self.reader.features.data
        cdef uint32_t* places = <uint32_t*>self.reader.places.data
        cdef Found* cells = <Found*>self.reader.found.data
        cdef const float* pool
        if digest is not None:
            found = digest.find(self.reader.scanner.keys[view], found, features, places)
            pool = <float*>(<Profiles>digest.summaries).numbers.data
        else:
            found, spare.size = index.find(self.reader.scanner.keys[view], found, cells), 0
            for i in range(found):
                fetch_cells(index, cells[min(i + AHEAD, found - 1)])
                places[i] = cells[i].place
                spare.add(index, cells[i].start, cells[i].stop, 0, features + i)
            pool = <float*>spare.numbers.data

        cdef Py_ssize_t count = self.count, classes = spare.classes, lanes = fill_lanes(count), room = found + 1
        reserve(&self.numbers, 40 * room)
        reserve(&self.counts, sizeof(float*) * room)
        reserve(&self.vectors, 4 * lanes * (room + 1) if count < classes or classes > FEW_CLASSES else 0)
        cdef float* numbers = <float*>self.numbers.data
        cdef Weighings w = Weighings(
            numbers, numbers + room, numbers + 2 * room, numbers + 3 * room, numbers + 4 * room, numbers + 5 * room,
            numbers + 6 * room, numbers + 7 * room, numbers + 8 * room, <int32_t*>numbers + 9 * room, places,
            <float*>self.reader.weights.data, <const float**>self.counts.data, 0,
        )
        cdef const Method* method = &self.reader.terms.method
        cdef const int32_t* candidates = self.candidates
        cdef const int32_t* lane_of = &self.lanes[0]
        cdef int32_t own = self.reader.terms.own
        cdef Py_ssize_t counted = self.reader.scanner.counted[view]
        cdef double copies, held, others, error, unit = spare.unit, per_unit = 1 / unit, all_copies = self.reader.terms.copies
        cdef double own_total = spare.shares[own] * spare.total
        cdef double left = min(all_copies * counted, own_total - spare.spare)
        cdef double rise = spare.total / (spare.total - left), own_share = (own_total - left) / (spare.total - left)
        cdef double to_rows = spare.shares[own] * unit, from_rows = rise / own_share * per_unit
        cdef float* vector = <float*>self.vectors.data
        cdef const float* counts
        cdef const Profile* profile
        cdef float mine
        for i in range(min(found, <Py_ssize_t>AHEAD)):
            fetch_profile(pool, features[i], classes)
        for i in range(found):
            fetch_profile(pool, features[min(i + AHEAD, found - 1)], classes)
            profile, copies = <Profile*>(pool + features[i].start), all_copies if places[i] < counted else 0
            counts = <float*>profile + HEAD
            if features[i].size < classes:
                memset(vector, 0, 4 * lanes)
                mine = 0
                for j in range(features[i].size):
                    vector[lane_of[(<Cell*>counts)[j].owner]] = (<Cell*>counts)[j].count
                    mine += (<Cell*>counts)[j].count * ((<Cell*>counts)[j].owner == own)
                counts, vector = vector, vector + lanes
            else:
                mine = counts[own]
                if count < classes:
                    for j in range(count):
                        vector[j] = counts[candidates[j]]
                    for j in range(count, lanes):
                        vector[j] = 0
                    counts, vector = vector, vector + lanes
            # Rounding must neither leave a trace of the row, nor put a whole number of rows in a lower band.
            held = mine * to_rows
            error = ROUNDING * held if held * (1 + ROUNDING) < copies else 0
            others = profile.rows - (held - error if error or not held else copies)
            if others <= 1e-9 * copies + 2 * error:
                continue
            w.rows[length], w.own[length] = others * per_unit, max(held * (1 - ROUNDING) - copies, 0) * from_rows
            w.most[length] = profile.next_most if mine == profile.most else profile.most
            w.least[length] = profile.next_least if mine == profile.least else profile.least
            w.counts[length], places[length] = counts, places[i]
            length += 1
        w.count = length
        cdef float edges[BANDS - 1]
        for i in range(BANDS - 1):
            edges[i] = method.bands[i]
        weigh_features(w, edges, self.reader.row.place_step, method.smoothing, method.strong, rise)
        self.reader.weigh(view, length)

        cdef double total = 0, strong = 0
        for i in range(length):
            total += w.weights[i]
            strong += w.weights[i] * w.strong[i]
        cdef float sums[CHANNELS * 2 * LANES]
        cdef float share, root = 1 / sqrt(max(total, 1)), per_strong = 1 / (strong + 1)
        cdef float* channels
        cdef Py_ssize_t first, c, run
        for run in range((count + 2 * LANES - 1) // (2 * LANES)):
            first = run * 2 * LANES
            sum_channels(w, first, count - first, lane_of[own] - first, sums)
            for i in range(count):
                c = candidates[i]
                if not 0 <= lane_of[c] - first < 2 * LANES:
                    continue
                vector, channels = sums + lane_of[c] - first, out + i * stride
                share = own_share if c == own else spare.shares[c] * rise
                for j in range(0, EARLY, 3):
                    channels[j] = vector[j * 2 * LANES] * root
                    channels[j + 1] = vector[(j + 1) * 2 * LANES] * root * share
                    channels[j + 2] = vector[(j + 2) * 2 * LANES] * root * share
                for j in range(EARLY, STRONG, 2):
                    channels[j], channels[j + 1] = vector[j * 2 * LANES] * root, vector[(j + 1) * 2 * LANES] * root * share
                channels[STRONG] = vector[STRONG * 2 * LANES] * per_strong
                channels[PEAK], channels[PEAK + 1] = vector[PEAK * 2 * LANES], vector[(PEAK + 1) * 2 * LANES] * share
        return self.reader.is_evidence(view, length)
