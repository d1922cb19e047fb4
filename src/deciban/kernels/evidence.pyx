"""The default mode's evidence from text: for a feature held by k_c rows of class c and k rows in all,

    p_c = (k_c + m s_c) / (k + m)      where s_c is the class's share of the view's counts
    ratio = log(p_c / s_c)             excess = p_c - s_c             strength = excess |ratio|

A row's sums of these are its channels. Classes that lack the feature share one term, so work follows the cells.
"""

import numpy as np

from libc.math cimport exp, fabs, sqrt
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from deciban.kernels.machine cimport Buffer, bits_for, fetch_ahead, reserve, take_logs
from deciban.kernels.scan cimport VIEWS, WORDS, Recipe, Rows, Scanner

cdef enum:
    BANDS = 6  # k under 4, 16, 64, 256, 1024, and more
    TERMS = 3
    SUMS = BANDS * TERMS
    # A view's channels: each sum over sqrt(length), each sum over length, and the mean of the strong ratios.
    STRONG = 2 * SUMS
    CHANNELS = STRONG + 1

#: The names of a view's channels, in order.
CHANNEL_NAMES = tuple(
    [
        f"{term} {band} {scale}"
        for scale in ("root", "mean")
        for band in range(BANDS)
        for term in ("ratio", "excess", "strength")
    ]
    + ["strong"]
)

#: A feature is strong if its ratios for two classes differ by this factor.
cdef double STRONG_FACTOR = exp(2.5)


cdef class Index:
    """Finds features among sorted cells, through a directory of the keys' top bits."""

    cdef const uint64_t[::1] keys
    cdef const int32_t[::1] owners
    cdef const double[:, ::1] values
    cdef uint32_t[::1] directory
    cdef int shift
    cdef Py_ssize_t classes

    def __cinit__(self, const uint64_t[::1] keys, const int32_t[::1] owners, const double[:, ::1] values):
        cdef Py_ssize_t i, count = keys.shape[0]
        cdef uint32_t largest = 0
        if owners.shape[0] != count or values.shape[0] != count or not values.shape[1] or count >> 32:
            raise ValueError("the arrays of a table do not match")
        self.keys, self.owners, self.values, self.shift = keys, owners, values, 64 - bits_for(count)
        self.directory = np.zeros((<Py_ssize_t>1 << bits_for(count)) + 1, np.uint32)
        with nogil:
            for i in range(count):
                self.directory[(keys[i] >> self.shift) + 1] += 1
                largest = max(largest, <uint32_t>owners[i])
            for i in range(1, self.directory.shape[0]):
                self.directory[i] += self.directory[i - 1]
        self.classes = <Py_ssize_t>largest + 1


cdef struct Feature:
    uint32_t place  # among the row's features
    uint32_t start, stop  # its cells in the index, and then its ratios in the reader
    uint8_t band
    bint strong


cdef class Reader:
    """Works out the evidence of one view of one row at a time. Each thread has its own."""

    cdef Scanner scanner
    cdef Py_ssize_t classes
    cdef double smoothing
    cdef Buffer features, owners, lifts, ratios, vectors
    cdef Py_ssize_t length, strong
    cdef double* shares
    cdef double* inverse_shares
    # The row's class and its number of copies, if it is to be left out.
    cdef int32_t own
    cdef double copies

    def __cinit__(self, Rows rows, Recipe recipe, Py_ssize_t classes, double smoothing):
        self.scanner, self.classes, self.smoothing, self.own = Scanner(rows, recipe), classes, smoothing, -1
        reserve(&self.vectors, 16 * classes + 1)
        self.shares = <double*>self.vectors.data
        self.inverse_shares = self.shares + classes

    def __dealloc__(self):
        free(self.features.data)
        free(self.owners.data)
        free(self.lifts.data)
        free(self.ratios.data)
        free(self.vectors.data)

    cdef void set_shares(self, const double* totals, Py_ssize_t features) noexcept nogil:
        cdef Py_ssize_t c
        cdef double total = 0
        for c in range(self.classes):
            self.shares[c] = totals[c] + 0.5
        if self.own >= 0:
            self.shares[self.own] = max(self.shares[self.own] - self.copies * features, 0.5)
        for c in range(self.classes):
            total += self.shares[c]
        for c in range(self.classes):
            self.inverse_shares[c] = total / self.shares[c]
            self.shares[c] /= total

    cdef Py_ssize_t find(self, Index index, const uint64_t* wanted, Py_ssize_t count) except -1 nogil:
        """List the features that the index has, in three passes so that memory is fetched ahead."""
        reserve(&self.features, sizeof(Feature) * (count + 1))
        cdef Feature* features = <Feature*>self.features.data
        cdef const uint32_t* directory = &index.directory[0]
        cdef const uint64_t* keys = &index.keys[0]
        cdef Py_ssize_t i, low, high, middle, found = 0, width = index.values.shape[1]
        cdef int shift = index.shift
        for i in range(count):
            fetch_ahead(directory + (wanted[i] >> shift))
        for i in range(count):
            low = features[i].start = directory[wanted[i] >> shift]
            features[i].stop = directory[(wanted[i] >> shift) + 1]
            fetch_ahead(keys + low)
        for i in range(count):
            low, high = features[i].start, features[i].stop
            while high - low > 8 and keys[low] != wanted[i]:
                middle = (low + high) // 2
                if keys[middle] < wanted[i]:
                    low = middle + 1
                else:
                    high = middle + 1
            while low < high and keys[low] < wanted[i]:
                low += 1
            if low < high and keys[low] == wanted[i]:
                fetch_ahead(&index.owners[low])
                fetch_ahead(&index.values[0, 0] + low * width)
                high = features[i].stop
                while keys[high - 1] != wanted[i]:
                    high -= 1
                features[found] = Feature(i, low, high, 0, False)
                found += 1
        return found

    cdef int read(self, Index index, int view, const double* totals, const int32_t* wanted) except -1 nogil:
        """Fill `features`, and for each its lifts p_c / s_c and ratios: first the shared one, then its cells'.

        With `wanted`, only the cells of classes where that is not negative are kept.
        Returns whether any feature other than a sign is known.
        """
        self.scanner.keep_distinct(view)
        cdef const uint64_t* keys = self.scanner.keys[view]
        cdef Py_ssize_t i, j, start, stop, at = 0, found = self.find(index, keys, self.scanner.sizes[view])
        cdef Feature* features = <Feature*>self.features.data
        cdef const int32_t* cell_owners = &index.owners[0]
        cdef const double* counts = &index.values[0, 0]
        cdef Py_ssize_t width = index.values.shape[1], length = 0, strong = 0
        cdef double k, scale, lift, least, most, m = self.smoothing, copies = self.copies
        cdef int32_t c, own = self.own
        cdef bint known = False
        for i in range(found):
            at += features[i].stop - features[i].start + 1
        reserve(&self.owners, 4 * at + 4)
        reserve(&self.lifts, 8 * at + 8)
        reserve(&self.ratios, 8 * at + 8)
        cdef int32_t* owners = <int32_t*>self.owners.data
        cdef double* lifts = <double*>self.lifts.data
        cdef double* ratios = <double*>self.ratios.data
        self.set_shares(totals, found)
        at = 0
        for i in range(found):
            start, stop, k = features[i].start, features[i].stop, 0
            for j in range(start, stop):
                # Until the logs are taken, `ratios` holds this feature's counts.
                ratios[j - start] = max(counts[j * width] - copies * (cell_owners[j] == own), 0)
                k += ratios[j - start]
            if k <= 1e-9 * copies:
                continue
            known |= not keys[features[i].place] & 1
            scale = 1 / (k + m)
            features[length].place, features[length].start = features[i].place, at
            features[length].band = (k >= 4) + (k >= 16) + (k >= 64) + (k >= 256) + (k >= 1024)
            lifts[at] = most = m * scale
            least = most if stop - start < self.classes else 1
            at += 1
            for j in range(start, stop):
                c = cell_owners[j]
                lift = (ratios[j - start] * self.inverse_shares[c] + m) * scale
                least, most = min(least, lift), max(most, lift)
                owners[at], lifts[at] = c, lift
                at += wanted == NULL or wanted[c] >= 0
            features[length].stop, features[length].strong = at, most > STRONG_FACTOR * least
            strong += features[length].strong
            length += 1
        take_logs(lifts, ratios, at)
        self.length, self.strong = length, strong
        return known

    cdef void add_scores(self, Py_ssize_t first, Py_ssize_t last, const double* weights, double* scores) noexcept nogil:
        """Add the weighted terms of some of the features."""
        cdef const Feature* features = <Feature*>self.features.data
        cdef const int32_t* owners = <int32_t*>self.owners.data
        cdef const double* lifts = <double*>self.lifts.data
        cdef const double* ratios = <double*>self.ratios.data
        cdef double folded[SUMS]
        cdef const double* w
        cdef double on_ratio, flat, by_share, all_flat = 0, all_by_share = 0
        cdef double root = 1 / sqrt(max(self.length, 1)), on_strong = weights[STRONG] / (self.strong + 1)
        cdef Py_ssize_t i, j
        for i in range(SUMS):
            folded[i] = (weights[i] + weights[SUMS + i] * root) * root
        for i in range(first, last):
            j, w = features[i].start, folded + TERMS * features[i].band
            on_ratio = w[0] + on_strong * features[i].strong
            flat, by_share = on_ratio * ratios[j], (lifts[j] - 1) * (w[1] + w[2] * fabs(ratios[j]))
            all_flat += flat
            all_by_share += by_share
            for j in range(features[i].start + 1, features[i].stop):
                scores[owners[j]] += on_ratio * ratios[j] - flat + self.shares[owners[j]] * (
                    (lifts[j] - 1) * (w[1] + w[2] * fabs(ratios[j])) - by_share
                )
        for j in range(self.classes):
            scores[j] += all_flat + all_by_share * self.shares[j]

    cdef void write_channels(self, const int32_t* candidates, Py_ssize_t count, const int32_t* slots,
                             double* sums, float* out, Py_ssize_t stride) noexcept nogil:
        """The channels of `count` candidate classes. Class c is candidate slots[c]."""
        cdef const Feature* features = <Feature*>self.features.data
        cdef const int32_t* owners = <int32_t*>self.owners.data
        cdef const double* lifts = <double*>self.lifts.data
        cdef const double* ratios = <double*>self.ratios.data
        cdef double* shared = sums + count * (SUMS + 1)
        cdef double* target
        cdef double ratio, excess, strength, share, value, strong, root = 1 / sqrt(max(self.length, 1))
        cdef Py_ssize_t i, j, band
        memset(sums, 0, 8 * (count + 1) * (SUMS + 1))
        for i in range(self.length):
            j, band, strong = features[i].start, TERMS * features[i].band, features[i].strong
            ratio, excess = ratios[j], lifts[j] - 1
            strength = excess * fabs(ratio)
            shared[band] += ratio
            shared[band + 1] += excess
            shared[band + 2] += strength
            shared[SUMS] += strong * ratio
            for j in range(features[i].start + 1, features[i].stop):
                target = sums + slots[owners[j]] * (SUMS + 1)
                target[band] += ratios[j] - ratio
                target[band + 1] += lifts[j] - 1 - excess
                target[band + 2] += (lifts[j] - 1) * fabs(ratios[j]) - strength
                target[SUMS] += strong * (ratios[j] - ratio)
        for i in range(count):
            target, share = sums + i * (SUMS + 1), self.shares[candidates[i]]
            for j in range(SUMS):
                value = (target[j] + shared[j]) * (share if j % TERMS else 1) * root
                out[i * stride + j], out[i * stride + SUMS + j] = value, value * root
            out[i * stride + STRONG] = (target[SUMS] + shared[SUMS]) / (self.strong + 1)


cdef class Evidence:
    """The views of one text column. A row without a known word has no evidence in any view."""

    cdef Recipe recipe
    cdef Index words, runs, characters
    cdef const double[:, ::1] totals
    cdef double smoothing
    cdef Py_ssize_t classes

    def __cinit__(self, Recipe recipe not None, indexes, const double[:, ::1] totals not None, double smoothing):
        """`totals` is [views, classes], and `smoothing` is m."""
        self.recipe, self.totals, self.smoothing, self.classes = recipe, totals, smoothing, totals.shape[1]
        self.words, self.runs, self.characters = indexes
        if totals.shape[0] != VIEWS or not smoothing > 0 or None in indexes:
            raise ValueError("unusable views")
        if max(self.words.classes, self.runs.classes, self.characters.classes) > self.classes:
            raise IndexError("a count belongs to no class")

    cdef int read(self, Reader reader, int view, const int32_t* wanted) except -1 nogil:
        if view == WORDS:
            return reader.read(self.words, view, &self.totals[view, 0], wanted)
        if view == 1:
            return reader.read(self.runs, view, &self.totals[view, 0], wanted)
        return reader.read(self.characters, view, &self.totals[view, 0], wanted)

    cdef Reader reader(self, Rows rows, const int32_t[::1] own, const double[::1] copies):
        cdef Py_ssize_t row
        if own is not None:
            if own.shape[0] != rows.count or copies.shape[0] != rows.count:
                raise ValueError("the lengths differ")
            for row in range(rows.count):
                if not 0 <= own[row] < self.classes:
                    raise IndexError(own[row])
        return Reader(rows, self.recipe, self.classes, self.smoothing)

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
        cdef int view
        cdef bint used[VIEWS]
        if weights.shape[0] != VIEWS * CHANNELS:
            raise ValueError("the weights do not match the channels")
        for view in range(VIEWS):
            used[view] = view == WORDS
            for i in range(CHANNELS):
                used[view] |= weights[view * CHANNELS + i] != 0
        with nogil:
            for row in range(rows.count):
                reader.scanner.read(row)
                if own is not None:
                    reader.own, reader.copies = own[row], copies[row]
                for view in range(VIEWS):
                    if used[view] and reader.scanner.sizes[view]:
                        known[row] |= self.read(reader, view, NULL) and view == WORDS
                        if not known[row]:
                            break
                        reader.add_scores(0, reader.length, &weights[view * CHANNELS], &scores[row, 0])
        return result

    def channels(self, Rows rows not None, const int32_t[::1] own not None, const double[::1] copies not None,
                 const int32_t[:, ::1] candidates):
        """Leave-one-out channels as [rows, candidates, channels], and which rows have any."""
        cdef Reader reader = self.reader(rows, own, copies)
        cdef Py_ssize_t row, i, count = candidates.shape[1]
        result = np.zeros((rows.count, count, VIEWS * CHANNELS), np.float32), np.zeros(rows.count, np.bool_)
        cdef float[:, :, ::1] out = result[0]
        cdef uint8_t[::1] known = result[1]
        cdef int32_t[::1] slots = np.full(self.classes, -1, np.int32)
        cdef double[::1] sums = np.empty((count + 1) * (SUMS + 1))
        cdef int view
        if candidates.shape[0] != rows.count or not count:
            raise ValueError("the lengths differ")
        if rows.count and not 0 <= np.min(candidates) <= np.max(candidates) < self.classes:
            raise IndexError("a candidate is no class")
        with nogil:
            for row in range(rows.count):
                reader.scanner.read(row)
                reader.own, reader.copies = own[row], copies[row]
                for i in range(count):
                    slots[candidates[row, i]] = i
                for view in range(VIEWS):
                    if reader.scanner.sizes[view]:
                        known[row] |= self.read(reader, view, &slots[0]) and view == WORDS
                        if not known[row]:
                            break
                        reader.write_channels(
                            &candidates[row, 0], count, &slots[0], &sums[0], &out[row, 0, view * CHANNELS], VIEWS * CHANNELS
                        )
                for i in range(count):
                    slots[candidates[row, i]] = -1
        return result

    def terms(self, Rows rows not None, const double[::1] weights):
        """For each view of the one row: the keys of its known features, and what each adds, as [features, classes]."""
        cdef Reader reader = self.reader(rows, None, None)
        cdef double[:, ::1] scores
        cdef Py_ssize_t i
        cdef int view
        if weights.shape[0] != VIEWS * CHANNELS or rows.count != 1:
            raise ValueError("one row and a weight for each channel are needed")
        reader.scanner.read(0)
        views = []
        for view in range(VIEWS):
            if not self.read(reader, view, NULL) and view == WORDS:
                return []
            scores = terms = np.zeros((reader.length, self.classes))
            for i in range(reader.length):
                reader.add_scores(i, i + 1, &weights[view * CHANNELS], &scores[i, 0])
            keys = [reader.scanner.keys[view][(<Feature*>reader.features.data)[i].place] for i in range(reader.length)]
            views.append((np.array(keys, np.uint64), terms))
        return views
