"""The default mode's evidence from text: the channels of a row, which are sums and peaks of its features' terms."""

import numpy as np

cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from deciban.kernels.index cimport Found, Index, fetch_cells
from deciban.kernels.machine cimport Buffer, reserve
from deciban.kernels.scan cimport VIEWS, WORDS, Recipe, Rows, Scanner
from deciban.kernels.terms cimport (
    BANDS, CHANNELS, EARLY, PEAK, STRONG, Digest, Feature, Summands, Terms, add_terms, band_of, fourth, is_strong,
)
from deciban.kernels.vectors cimport LANES, Weighing, sum_channels, take_logs

cdef enum:
    # Scoring a row without digests loses about as much time as digesting so many cells takes.
    CELLS_A_ROW = 200
    FEWEST_ROWS = 100
    AHEAD = 16

CHANNEL_NAMES = (
    *[f"{term} {band}" for band in range(BANDS) for term in ("ratio", "excess", "strength")],
    *["early ratio", "early excess", "late ratio", "late excess", "strong", "peak ratio", "peak excess"],
)


@cython.final
cdef class Reader:
    """Works out the evidence of one view of one row at a time. Each thread has its own."""

    cdef Scanner scanner
    cdef Terms terms
    cdef Py_ssize_t classes
    cdef Buffer found, features, places, vectors, peaks
    # The known features of the view that was read last.
    cdef Summands row

    def __cinit__(self, Rows rows, Recipe recipe, Terms terms):
        self.scanner, self.terms, self.classes = Scanner(rows, recipe), terms, terms.classes
        reserve(&self.peaks, 16 * self.classes)

    def __dealloc__(self):
        free(self.found.data)
        free(self.features.data)
        free(self.places.data)
        free(self.vectors.data)
        free(self.peaks.data)

    cdef Py_ssize_t distinct(self, int view) except -1 nogil:
        self.scanner.keep_distinct(view)
        self.row.place_step = 1.0 / max(self.scanner.sizes[view], 1)
        return self.scanner.sizes[view]

    cdef Py_ssize_t look_up(self, Index index, int view, const double* totals) except -1 nogil:
        """Fill `found` and the shares, and return the number of features found."""
        cdef Py_ssize_t count = self.distinct(view)
        reserve(&self.found, sizeof(Found) * (count + 1))
        count = index.find(self.scanner.keys[view], count, <Found*>self.found.data)
        self.terms.start(totals, count)
        return count

    cdef int read(self, Index index, Digest digest, int view, const double* totals) except -1 nogil:
        """Fill `row`, with the same bits from a digest as without. Returns whether any feature but a sign is known."""
        cdef Py_ssize_t i, length = 0, strong = 0, count = self.scanner.sizes[view]
        reserve(&self.features, sizeof(Feature) * (count + 1))
        reserve(&self.places, 4 * (count + 1))
        cdef Feature* features = <Feature*>self.features.data
        cdef uint32_t* places = <uint32_t*>self.places.data
        cdef const Found* found
        cdef uint64_t signs = 1
        if digest is not None:
            length = digest.find(self.scanner.keys[view], self.distinct(view), features, places)
            self.point_at(digest.terms)
        else:
            count = self.look_up(index, view, totals)
            found = <Found*>self.found.data
            for i in range(count):
                fetch_cells(index, found[min(i + AHEAD, count - 1)])
                places[length] = found[i].place
                length += self.terms.add(index, found[i].start, found[i].stop, features + length)
            self.terms.finish()
            self.point_at(self.terms)
        for i in range(length):
            signs &= self.scanner.keys[view][places[i]]
            strong += features[i].strong
        self.row.features, self.row.places, self.row.count = features, places, length
        self.row.root, self.row.per_strong = 1 / sqrt(max(length, 1)), 1.0 / (strong + 1)
        return not signs

    cdef void point_at(self, Terms terms) noexcept nogil:
        self.row.lifts, self.row.ratios = <double*>terms.lifts.data, <double*>terms.ratios.data
        self.row.owners, self.row.shares = <int32_t*>terms.owners.data, terms.shares

    cdef void add(self, Summands row, const double* weights, double* sums, double* at_peaks) noexcept nogil:
        """Add the weighted channels of some features: those that are sums, and those that are peaks."""
        cdef double* peaks = <double*>self.peaks.data
        cdef double* logs = peaks + self.classes
        cdef Py_ssize_t c
        add_terms(self.classes, row, weights, sums, peaks)
        if weights[PEAK] or weights[PEAK + 1]:
            take_logs(peaks, logs, self.classes)
            for c in range(self.classes):
                at_peaks[c] += weights[PEAK] * logs[c] + weights[PEAK + 1] * row.shares[c] * (peaks[c] - 1)

    cdef int write_channels(self, Index index, int view, const double* totals, const int32_t* candidates,
                            Py_ssize_t count, const int32_t* slots, float* out, Py_ssize_t stride) except -1 nogil:
        """The channels of `count` candidate classes, of which class c is number slots[c], or else `count`.

        `read` and `add` give these same channels times their weights, for all classes.
        With few classes it is quicker to work on full vectors. Returns what `read` does.
        """
        cdef Py_ssize_t i, j, length = 0, strong = 0, features = self.look_up(index, view, totals)
        cdef Py_ssize_t lanes = (count + LANES - 1) // LANES * LANES, width = index.values.shape[1]
        reserve(&self.features, sizeof(Weighing) * (features + 1))
        reserve(&self.vectors, 4 * lanes * (features + 1))
        cdef const Found* found = <Found*>self.found.data
        cdef const int32_t* owners = &index.owners[0]
        cdef const double* counts = &index.values[0, 0]
        cdef const double* inverse_shares = self.terms.inverse_shares
        cdef Weighing* weighings = <Weighing*>self.features.data
        cdef float* vector = <float*>self.vectors.data
        cdef float sums[CHANNELS * LANES]
        cdef double k, own_count, least, most, place, m = self.terms.smoothing, unit = self.terms.unit, per_unit = 1 / unit
        cdef double copies[2]
        cdef int32_t c, own = self.terms.own
        cdef uint64_t signs = 1
        copies[0], copies[1] = 0, self.terms.copies
        memset(vector, 0, 4 * lanes * (features + 1))
        for i in range(features):
            fetch_cells(index, found[min(i + AHEAD, features - 1)])
            k, most, least = 0, 0, INFINITY if found[i].stop - found[i].start == self.classes else 0
            for j in range(found[i].start, found[i].stop):
                c, own_count = owners[j], counts[j * width]
                own_count -= min(copies[c == own], own_count)
                k += own_count
                own_count *= inverse_shares[c]
                least, most = min(least, own_count), max(most, own_count)
                vector[slots[c]] = own_count * per_unit
            vector[count] = 0  # where the other classes went
            if k <= 1e-9 * copies[1]:
                vector[slots[own]] = 0
                continue
            signs &= self.scanner.keys[view][found[i].place]
            place = found[i].place * self.row.place_step
            weighings[length].scale, weighings[length].floor = unit / (k + m), max(m / (k + m), 1e-30)
            weighings[length].early, weighings[length].late = fourth(1 - place), fourth(place)
            weighings[length].strong, weighings[length].band = is_strong(least, most, m), band_of(k * per_unit)
            strong += is_strong(least, most, m)
            length += 1
            vector += lanes
        cdef float share, root = 1 / sqrt(max(length, 1))
        for i in range(count):
            if i % LANES == 0:
                sum_channels(weighings, length, <float*>self.vectors.data + i, lanes, EARLY, sums)
            vector, share = sums + i % LANES, self.terms.shares[candidates[i]]
            for j in range(0, EARLY, 3):
                out[j] = vector[j * LANES] * root
                out[j + 1], out[j + 2] = vector[(j + 1) * LANES] * root * share, vector[(j + 2) * LANES] * root * share
            for j in range(EARLY, STRONG, 2):
                out[j], out[j + 1] = vector[j * LANES] * root, vector[(j + 1) * LANES] * root * share
            out[STRONG] = vector[STRONG * LANES] / (strong + 1)
            out[PEAK], out[PEAK + 1] = vector[PEAK * LANES], vector[(PEAK + 1) * LANES] * share
            out += stride
        return not signs


@cython.final
cdef class Evidence:
    """The first few views of one text column. A row without a known word has no evidence in any view."""

    cdef Recipe recipe
    cdef tuple indexes
    cdef list digests
    cdef PyObject* index_of[VIEWS]
    cdef PyObject* digest_of[VIEWS]
    # The rows that may still be scored before digests are made.
    cdef Py_ssize_t patience
    cdef double[:, ::1] totals
    cdef double smoothing, unit
    cdef bint even
    cdef Py_ssize_t classes, views

    def __cinit__(self, Recipe recipe not None, indexes, totals, double smoothing, bint even, double unit=1):
        """`totals` is [views, classes], and `smoothing` is m."""
        cdef Index index
        self.recipe, self.indexes, self.smoothing, self.even = recipe, tuple(indexes), smoothing, even
        self.unit, self.digests, self.patience = unit, [], FEWEST_ROWS
        self.views, self.classes = totals.shape
        self.totals = np.column_stack([totals, totals.sum(axis=1)])
        if not 0 < len(self.indexes) == self.views <= VIEWS or not smoothing * unit > 0:
            raise ValueError("unusable views")
        for view in range(self.views):
            index = <Index?>self.indexes[view]
            if index.classes > self.classes:
                raise IndexError("a count belongs to no class")
            self.index_of[view], self.digest_of[view] = <PyObject*>index, <PyObject*>None
            self.patience += index.keys.shape[0] // CELLS_A_ROW

    cdef Terms blank(self):
        return Terms(self.classes, self.smoothing, self.unit, self.even)

    cdef int expect(self, Py_ssize_t rows) except -1:
        """Make the digests once they repay their cost. Other threads go on without them meanwhile."""
        cdef Digest digest
        cdef Index index
        cdef int view
        if self.patience < 0:
            return 0
        self.patience -= rows
        if self.patience >= 0:
            return 0
        for view in range(self.views):
            digest, index = Digest(self.blank()), self.indexes[view]
            try:
                with nogil:
                    digest.fill(index, &self.totals[view, 0])
            except MemoryError:
                return 0
            self.digests.append(digest)
            self.digest_of[view] = <PyObject*>digest
        return 0

    cdef Reader reader(self, Rows rows, const int32_t[::1] own, const double[::1] copies):
        cdef Py_ssize_t row
        if own is not None:
            if own.shape[0] != rows.count or copies.shape[0] != rows.count:
                raise ValueError("the lengths differ")
            for row in range(rows.count):
                if not 0 <= own[row] < self.classes:
                    raise IndexError(own[row])
        return Reader(rows, self.recipe, self.blank())

    def scores(self, Rows rows not None, const double[::1] weights,
               const int32_t[::1] own=None, const double[::1] copies=None):
        """Weighted evidence as [rows, classes], and which rows have any.

        With `own`, each row is scored as if its `copies` had never been counted in that class.
        """
        cdef Reader reader = self.reader(rows, own, copies)
        result = np.zeros((rows.count, self.classes)), np.zeros(rows.count, np.bool_)
        cdef double[:, ::1] scores = result[0]
        cdef uint8_t[::1] known = result[1]
        cdef Py_ssize_t row, i
        cdef int view, views = 1
        cdef PyObject* digests[VIEWS]
        if weights.shape[0] != self.views * CHANNELS:
            raise ValueError("the weights do not match the channels")
        for i in range(weights.shape[0]):
            if weights[i]:
                views = i // CHANNELS + 1
        if own is None:
            self.expect(rows.count)
        # Copied under the GIL, so that no thread sees a digest that is half made.
        for view in range(views):
            digests[view] = self.digest_of[view] if own is None else <PyObject*>None
        with nogil:
            for row in range(rows.count):
                reader.scanner.read_views(row, views)
                if own is not None:
                    reader.terms.own, reader.terms.copies = own[row], copies[row]
                for view in range(views):
                    if reader.scanner.sizes[view]:
                        known[row] |= reader.read(
                            <Index>self.index_of[view], <Digest>digests[view], view, &self.totals[view, 0]
                        ) and view == WORDS
                        if not known[row]:
                            break
                        reader.add(reader.row, &weights[view * CHANNELS], &scores[row, 0], &scores[row, 0])
        return result

    def channels(self, Rows rows not None, const int32_t[::1] own not None, const double[::1] copies not None,
                 const int32_t[:, ::1] candidates):
        """Leave-one-out channels as [rows, candidates, channels], and which rows have any."""
        cdef Reader reader = self.reader(rows, own, copies)
        cdef Py_ssize_t row, i, count = candidates.shape[1], width = self.views * CHANNELS
        result = np.zeros((rows.count, count, width), np.float32), np.zeros(rows.count, np.bool_)
        cdef float[:, :, ::1] out = result[0]
        cdef uint8_t[::1] known = result[1]
        cdef int32_t[::1] slots = np.full(self.classes, count, np.int32)
        cdef int view
        if candidates.shape[0] != rows.count or not count or self.even:
            raise ValueError("each row needs candidates, and smoothing by shares")
        if rows.count and not 0 <= np.min(candidates) <= np.max(candidates) < self.classes:
            raise IndexError("a candidate is no class")
        with nogil:
            for row in range(rows.count):
                reader.scanner.read(row)
                reader.terms.own, reader.terms.copies = own[row], copies[row]
                for i in range(count):
                    slots[candidates[row, i]] = i
                for view in range(self.views):
                    if reader.scanner.sizes[view]:
                        known[row] |= reader.write_channels(
                            <Index>self.index_of[view], view, &self.totals[view, 0], &candidates[row, 0], count,
                            &slots[0], &out[row, 0, view * CHANNELS], width,
                        ) and view == WORDS
                        if not known[row]:
                            memset(&out[row, 0, 0], 0, 4 * count * width)
                            break
                for i in range(count):
                    slots[candidates[row, i]] = count
        return result

    def terms(self, Rows rows not None, const double[::1] weights):
        """For each view of the one row: the keys of its known features, and what each adds, as [features, classes].

        A peak is credited in equal parts to the features that reach it.
        """
        cdef Reader reader = self.reader(rows, None, None)
        cdef double[:, ::1] sums, at_peaks
        cdef Summands one
        cdef size_t i
        cdef int view
        if weights.shape[0] != self.views * CHANNELS or rows.count != 1:
            raise ValueError("one row and a weight for each channel are needed")
        reader.scanner.read(0)
        views = []
        for view in range(self.views):
            if not reader.read(self.indexes[view], None, view, &self.totals[view, 0]) and view == WORDS:
                return []
            sums = terms = np.zeros((reader.row.count, self.classes))
            at_peaks = peaks = np.zeros((reader.row.count, self.classes))
            one = reader.row
            for i in range(reader.row.count):
                one.features, one.places, one.count = reader.row.features + i, reader.row.places + i, 1
                reader.add(one, &weights[view * CHANNELS], &sums[i, 0], &at_peaks[i, 0])
            highest = peaks == peaks.max(axis=0, initial=0)
            terms += peaks * highest / np.maximum(highest.sum(axis=0), 1)
            keys = [reader.scanner.keys[view][reader.row.places[i]] for i in range(reader.row.count)]
            views.append((np.array(keys, np.uint64), terms))
        return views
