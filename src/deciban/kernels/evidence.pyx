"""The default mode's evidence from text: for a feature held by k_c rows of class c and k rows in all,

    p_c = (k_c + m s_c) / (k + m)      where s_c is the class's share of the view's counts
    ratio = log(p_c / s_c)             excess = p_c - s_c             strength = excess |ratio|

Counts are taken in units of a typical row's weight, so that scaling all weights changes nothing.
A row's channels are sums and peaks of these. Classes that lack the feature share one term, so work follows the cells.

With `even`, p_c = (k_c + m / classes) / (k + m). That gives every class a term of its own, but a small class's
lack of a feature then says as little as it should. Only fitted biases could otherwise make up for that.
"""

import numpy as np

from cpython.object cimport PyObject
from libc.math cimport INFINITY, exp, fabs, sqrt
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from deciban.kernels.index cimport Found, Index
from deciban.kernels.machine cimport Buffer, reserve
from deciban.kernels.scan cimport VIEWS, WORDS, Recipe, Rows, Scanner
from deciban.kernels.vectors cimport LANES, Weighing, sum_channels, take_logs

cdef enum:
    BANDS = 6  # k under 4, 16, 64, 256, 1024, and more
    # A view's channels. First sums over sqrt(known features): ratio, excess and strength in each band, and
    # ratio and excess with most weight on the text's start, and on its end.
    EARLY = 3 * BANDS
    LATE = EARLY + 2
    # The mean ratio of the strong features.
    STRONG = LATE + 2
    # The largest ratio and excess, if above 0.
    PEAK = STRONG + 1
    CHANNELS = PEAK + 2

CHANNEL_NAMES = (
    *[f"{term} {band}" for band in range(BANDS) for term in ("ratio", "excess", "strength")],
    *["early ratio", "early excess", "late ratio", "late excess", "strong", "peak ratio", "peak excess"],
)

#: A feature is strong if its p_c / s_c for two classes differ by this factor.
cdef double STRONG_FACTOR = exp(2.5)


cdef struct Feature:
    uint32_t place  # among the row's distinct features
    uint32_t start, stop  # its lifts p_c / s_c: the shared one, and then one for each of its cells
    uint8_t band
    uint8_t strong


cdef class Reader:
    """Works out the evidence of one view of one row at a time. Each thread has its own."""

    cdef Scanner scanner
    cdef Py_ssize_t classes
    cdef double smoothing, unit
    cdef bint even
    cdef Buffer found, features, owners, lifts, ratios, vectors
    cdef Py_ssize_t length, strong
    cdef double place_step
    cdef double* shares
    cdef double* inverse_shares
    # Each class's largest lift, and its log.
    cdef double* peaks
    cdef double* log_peaks
    # The row's class and its number of copies, if it is to be left out.
    cdef int32_t own
    cdef double copies

    def __cinit__(self, Rows rows, Recipe recipe, Py_ssize_t classes, double smoothing, double unit, bint even):
        self.scanner, self.classes, self.own = Scanner(rows, recipe), classes, -1
        self.smoothing, self.unit, self.even = smoothing * unit, unit, even
        reserve(&self.vectors, 32 * classes + 1)
        self.shares = <double*>self.vectors.data
        self.inverse_shares = self.shares + classes
        self.peaks = self.shares + 2 * classes
        self.log_peaks = self.shares + 3 * classes

    def __dealloc__(self):
        free(self.found.data)
        free(self.features.data)
        free(self.owners.data)
        free(self.lifts.data)
        free(self.ratios.data)
        free(self.vectors.data)

    cdef void set_shares(self, const double* totals, Py_ssize_t features) noexcept nogil:
        """`totals` has each class's counts, and then the sum of them."""
        cdef Py_ssize_t c, classes = self.classes
        cdef double* shares = self.shares
        cdef double* inverse = self.inverse_shares
        cdef double left = min(self.copies * features, totals[self.own]) if self.own >= 0 else 0
        cdef double half = 0.5 * self.unit, total = totals[classes] - left + half * classes, scale = 1 / total
        for c in range(classes):
            shares[c] = (totals[c] + half) * scale
        if self.own >= 0:
            shares[self.own] = (totals[self.own] - left + half) * scale
        for c in range(classes):
            inverse[c] = 1 / shares[c]

    cdef Py_ssize_t look_up(self, Index index, int view, const double* totals) except -1 nogil:
        """Fill `found` and the shares, and return the number of features found."""
        self.scanner.keep_distinct(view)
        cdef Py_ssize_t count = self.scanner.sizes[view]
        self.place_step = 1.0 / max(count, 1)
        reserve(&self.found, sizeof(Found) * (count + 1))
        count = index.find(self.scanner.keys[view], count, <Found*>self.found.data)
        self.set_shares(totals, count)
        return count

    cdef int read(self, Index index, int view, const double* totals) except -1 nogil:
        """Fill `features`, `lifts` and `ratios`. Returns whether any feature other than a sign is known."""
        cdef Py_ssize_t i, j, start, stop, size, at = 0, count = self.look_up(index, view, totals)
        cdef const uint64_t* keys = self.scanner.keys[view]
        cdef const Found* found = <Found*>self.found.data
        reserve(&self.features, sizeof(Feature) * (count + 1))
        for i in range(count):
            at += max(self.classes * self.even, <Py_ssize_t>(found[i].stop - found[i].start)) + 1
        reserve(&self.owners, 4 * at + 4)
        reserve(&self.lifts, 8 * at + 8)
        reserve(&self.ratios, 8 * at + 8)
        cdef Feature* features = <Feature*>self.features.data
        cdef const int32_t* cell_owners = &index.owners[0]
        cdef const double* counts = &index.values[0, 0]
        cdef const double* inverse_shares = self.inverse_shares
        cdef int32_t* owners = <int32_t*>self.owners.data
        cdef double* lifts = <double*>self.lifts.data
        cdef Py_ssize_t width = index.values.shape[1], length = 0, strong = 0, classes = self.classes
        cdef double k, own_count, scale, least, most, m = self.smoothing, copies = self.copies, per_unit = 1 / self.unit
        cdef int32_t c, own = self.own
        cdef uint64_t signs = 1
        at = 0
        for i in range(count):
            start, stop, k, most = found[i].start, found[i].stop, 0, 0
            least = INFINITY if stop - start == classes else 0
            # First k_c / s_c for each cell, after the place of the shared lift.
            size = stop - start + 1
            for j in range(1, size):
                c, own_count = cell_owners[start + j - 1], counts[(start + j - 1) * width]
                if own >= 0:
                    own_count -= min(copies * (c == own), own_count)
                k += own_count
                own_count *= inverse_shares[c]
                least, most = min(least, own_count), max(most, own_count)
                owners[at + j], lifts[at + j] = c, own_count
            if k <= 1e-9 * copies:
                continue
            if self.even:
                size = self.spread_evenly(owners + at, lifts + at, size, &least, &most)
            lifts[at], scale = 0, 1 / (k + m)
            for j in range(at, at + size):
                lifts[j] = (lifts[j] + m) * scale
            signs &= keys[found[i].place]
            features[length] = Feature(found[i].place, at, at + size, band_of(k * per_unit), is_strong(least, most, m))
            strong += features[length].strong
            length += 1
            at += size
        take_logs(lifts, <double*>self.ratios.data, at)
        self.length, self.strong = length, strong
        return not signs

    cdef Py_ssize_t spread_evenly(self, int32_t* owners, double* lifts, Py_ssize_t size,
                                  double* least, double* most) noexcept nogil:
        """Give every class a cell, whose k_c / s_c makes the usual formula come out as the even one."""
        cdef Py_ssize_t c
        cdef double lift
        least[0], most[0] = INFINITY, -INFINITY
        for c in range(self.classes - 1, -1, -1):
            lift = self.smoothing * (self.inverse_shares[c] / self.classes - 1)
            if size > 1 and owners[size - 1] == c:
                size -= 1
                lift += lifts[size]
            owners[c + 1], lifts[c + 1] = c, lift
            least[0], most[0] = min(least[0], lift), max(most[0], lift)
        return self.classes + 1

    cdef void add_sums(self, Py_ssize_t first, Py_ssize_t last, const double* weights, double* scores) noexcept nogil:
        """Add the weighted terms of some of the features, and find their peaks."""
        cdef const Feature* features = <Feature*>self.features.data
        cdef const int32_t* owners = <int32_t*>self.owners.data
        cdef const double* lifts = <double*>self.lifts.data
        cdef const double* ratios = <double*>self.ratios.data
        cdef const double* shares = self.shares
        cdef double* peaks = self.peaks
        cdef const double* w
        cdef double early, late, on_ratio, on_excess, on_strength, flat, by_share, all_flat = 0, all_by_share = 0
        cdef double root = 1 / sqrt(max(self.length, 1)), on_strong = weights[STRONG] / (self.strong + 1)
        cdef Py_ssize_t i, j, c
        for c in range(self.classes):
            peaks[c] = 1
        for i in range(first, last):
            j, w = features[i].start, weights + 3 * features[i].band
            early, late = fourth(1 - features[i].place * self.place_step), fourth(features[i].place * self.place_step)
            on_ratio = (w[0] + early * weights[EARLY] + late * weights[LATE]) * root + on_strong * features[i].strong
            on_excess, on_strength = (w[1] + early * weights[EARLY + 1] + late * weights[LATE + 1]) * root, w[2] * root
            flat, by_share = on_ratio * ratios[j], (lifts[j] - 1) * (on_excess + on_strength * fabs(ratios[j]))
            all_flat += flat
            all_by_share += by_share
            for j in range(features[i].start + 1, features[i].stop):
                c = owners[j]
                peaks[c] = max(peaks[c], lifts[j])
                scores[c] += on_ratio * ratios[j] - flat + shares[c] * (
                    (lifts[j] - 1) * (on_excess + on_strength * fabs(ratios[j])) - by_share
                )
        for c in range(self.classes):
            scores[c] += all_flat + all_by_share * shares[c]

    cdef void add_peaks(self, const double* weights, double* scores) noexcept nogil:
        cdef Py_ssize_t c
        if weights[PEAK] or weights[PEAK + 1]:
            take_logs(self.peaks, self.log_peaks, self.classes)
            for c in range(self.classes):
                scores[c] += weights[PEAK] * self.log_peaks[c] + weights[PEAK + 1] * self.shares[c] * (self.peaks[c] - 1)

    cdef int write_channels(self, Index index, int view, const double* totals, const int32_t* candidates,
                            Py_ssize_t count, const int32_t* slots, float* out, Py_ssize_t stride) except -1 nogil:
        """The channels of `count` candidate classes, of which class c is number slots[c], or else `count`.

        `read`, `add_sums` and `add_peaks` give these same channels times their weights, for all classes.
        With few classes it is quicker to work on full vectors. Returns what `read` does.
        """
        cdef Py_ssize_t i, j, length = 0, strong = 0, features = self.look_up(index, view, totals)
        cdef Py_ssize_t lanes = (count + LANES - 1) // LANES * LANES, width = index.values.shape[1]
        reserve(&self.features, sizeof(Weighing) * (features + 1))
        reserve(&self.lifts, 4 * lanes * (features + 1))
        cdef const Found* found = <Found*>self.found.data
        cdef const int32_t* owners = &index.owners[0]
        cdef const double* counts = &index.values[0, 0]
        cdef const double* inverse_shares = self.inverse_shares
        cdef Weighing* weighings = <Weighing*>self.features.data
        cdef float* vector = <float*>self.lifts.data
        cdef float sums[CHANNELS * LANES]
        cdef double k, own_count, least, most, place, m = self.smoothing, per_unit = 1 / self.unit
        cdef double copies[2]
        cdef int32_t c, own = self.own
        cdef uint64_t signs = 1
        copies[0], copies[1] = 0, self.copies
        memset(vector, 0, 4 * lanes * (features + 1))
        for i in range(features):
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
            place = found[i].place * self.place_step
            weighings[length].scale, weighings[length].floor = self.unit / (k + m), max(m / (k + m), 1e-30)
            weighings[length].early, weighings[length].late = fourth(1 - place), fourth(place)
            weighings[length].strong, weighings[length].band = is_strong(least, most, m), band_of(k * per_unit)
            strong += is_strong(least, most, m)
            length += 1
            vector += lanes
        cdef float share, root = 1 / sqrt(max(length, 1))
        for i in range(count):
            if i % LANES == 0:
                sum_channels(weighings, length, <float*>self.lifts.data + i, lanes, EARLY, sums)
            vector, share = sums + i % LANES, self.shares[candidates[i]]
            for j in range(0, EARLY, 3):
                out[j] = vector[j * LANES] * root
                out[j + 1], out[j + 2] = vector[(j + 1) * LANES] * root * share, vector[(j + 2) * LANES] * root * share
            for j in range(EARLY, STRONG, 2):
                out[j], out[j + 1] = vector[j * LANES] * root, vector[(j + 1) * LANES] * root * share
            out[STRONG] = vector[STRONG * LANES] / (strong + 1)
            out[PEAK], out[PEAK + 1] = vector[PEAK * LANES], vector[(PEAK + 1) * LANES] * share
            out += stride
        return not signs


cdef inline double fourth(double x) noexcept nogil:
    return (x * x) * (x * x)


cdef inline bint is_strong(double least, double most, double m) noexcept nogil:
    """From the least and the most k_c / s_c of a feature."""
    return most + m > STRONG_FACTOR * (least + m)


cdef inline int band_of(double k) noexcept nogil:
    return (k >= 4) + (k >= 16) + (k >= 64) + (k >= 256) + (k >= 1024)


cdef class Evidence:
    """The first few views of one text column. A row without a known word has no evidence in any view."""

    cdef Recipe recipe
    cdef tuple indexes
    cdef PyObject* index_of[VIEWS]
    cdef double[:, ::1] totals
    cdef double smoothing, unit
    cdef bint even
    cdef Py_ssize_t classes, views

    def __cinit__(self, Recipe recipe not None, indexes, totals, double smoothing, bint even, double unit=1):
        """`totals` is [views, classes], and `smoothing` is m."""
        cdef Index index
        self.recipe, self.indexes, self.smoothing, self.even = recipe, tuple(indexes), smoothing, even
        self.unit = unit
        self.views, self.classes = totals.shape
        self.totals = np.column_stack([totals, totals.sum(axis=1)])
        if not 0 < len(self.indexes) == self.views <= VIEWS or not smoothing * unit > 0:
            raise ValueError("unusable views")
        for view in range(self.views):
            index = <Index?>self.indexes[view]
            if index.classes > self.classes:
                raise IndexError("a count belongs to no class")
            self.index_of[view] = <PyObject*>index

    cdef int read(self, Reader reader, int view) except -1 nogil:
        return reader.read(<Index>self.index_of[view], view, &self.totals[view, 0])

    cdef Reader reader(self, Rows rows, const int32_t[::1] own, const double[::1] copies):
        cdef Py_ssize_t row
        if own is not None:
            if own.shape[0] != rows.count or copies.shape[0] != rows.count:
                raise ValueError("the lengths differ")
            for row in range(rows.count):
                if not 0 <= own[row] < self.classes:
                    raise IndexError(own[row])
        return Reader(rows, self.recipe, self.classes, self.smoothing, self.unit, self.even)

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
        if weights.shape[0] != self.views * CHANNELS:
            raise ValueError("the weights do not match the channels")
        for i in range(weights.shape[0]):
            if weights[i]:
                views = i // CHANNELS + 1
        with nogil:
            for row in range(rows.count):
                reader.scanner.read_views(row, views)
                if own is not None:
                    reader.own, reader.copies = own[row], copies[row]
                for view in range(views):
                    if reader.scanner.sizes[view]:
                        known[row] |= self.read(reader, view) and view == WORDS
                        if not known[row]:
                            break
                        reader.add_sums(0, reader.length, &weights[view * CHANNELS], &scores[row, 0])
                        reader.add_peaks(&weights[view * CHANNELS], &scores[row, 0])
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
                reader.own, reader.copies = own[row], copies[row]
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
        cdef Py_ssize_t i
        cdef int view
        if weights.shape[0] != self.views * CHANNELS or rows.count != 1:
            raise ValueError("one row and a weight for each channel are needed")
        reader.scanner.read(0)
        views = []
        for view in range(self.views):
            if not self.read(reader, view) and view == WORDS:
                return []
            sums = terms = np.zeros((reader.length, self.classes))
            at_peaks = peaks = np.zeros((reader.length, self.classes))
            for i in range(reader.length):
                reader.add_sums(i, i + 1, &weights[view * CHANNELS], &sums[i, 0])
                reader.add_peaks(&weights[view * CHANNELS], &at_peaks[i, 0])
            highest = peaks == peaks.max(axis=0, initial=0)
            terms += peaks * highest / np.maximum(highest.sum(axis=0), 1)
            keys = [reader.scanner.keys[view][(<Feature*>reader.features.data)[i].place] for i in range(reader.length)]
            views.append((np.array(keys, np.uint64), terms))
        return views
