"""The default mode's evidence from text: the channels of a row, which are sums and peaks of its features' terms."""

import numpy as np

cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY, log, pow, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from deciban.kernels.index cimport Found, Index, fetch_cells
from deciban.kernels.machine cimport Buffer, reserve
from deciban.kernels.scan cimport GRAMS, RUNS, VIEWS, WORDS, Recipe, Rows, Scanner, alias_of
from deciban.kernels.sentences cimport Sentences
from deciban.kernels.terms cimport (
    BANDS, CHANNELS, EARLY, PEAK, STRONG, Digest, Feature, Method, Summands, Terms, add_terms, band_of, fourth, is_strong,
)
from deciban.kernels.vectors cimport LANES, Weighing, sum_channels, take_logs

cdef enum:
    # Scoring a row without digests loses about as much time as digesting so many cells takes, and more for each class.
    CELLS_A_ROW = 200
    CELLS_A_CLASS = 50
    FEWEST_ROWS = 100
    AHEAD = 16

CHANNEL_NAMES = (
    *[f"{term} {band}" for band in range(BANDS) for term in ("ratio", "excess", "strength")],
    *["early ratio", "early excess", "late ratio", "late excess", "strong", "peak ratio", "peak excess"],
)


cdef inline int pairs_first(int turn, int views) noexcept nogil:
    """The order in which the views are read. The pairs say how far the others' features count."""
    return 1 - turn if turn < 2 <= views else turn


@cython.final
cdef class Reader:
    """Works out the evidence of one view of one row at a time. Each thread has its own."""

    cdef Scanner scanner
    cdef Terms terms
    cdef Py_ssize_t classes
    cdef Sentences sentences
    cdef Buffer found, features, places, weights, vectors, peaks, others
    # The known features of the view that was read last.
    cdef Summands row

    def __cinit__(self, Rows rows, Recipe recipe, Terms terms):
        self.scanner, self.terms, self.classes = Scanner(rows, recipe), terms, terms.classes
        self.sentences = Sentences()
        reserve(&self.peaks, 16 * self.classes)

    def __dealloc__(self):
        free(self.found.data)
        free(self.features.data)
        free(self.places.data)
        free(self.vectors.data)
        free(self.peaks.data)
        free(self.weights.data)
        free(self.others.data)

    cdef int start(self, Py_ssize_t row, int views) except -1 nogil:
        self.scanner.read_views(row, views)
        self.scanner.expect(row + 1)
        self.sentences.count = 0
        return 0

    cdef Py_ssize_t distinct(self, int view) except -1 nogil:
        self.scanner.keep_distinct(view)
        cdef Py_ssize_t count = self.scanner.sizes[view]
        self.row.place_step = 1.0 / max(count, 1)
        reserve(&self.found, sizeof(Found) * (2 * count + 1))
        reserve(&self.features, max(sizeof(Feature), sizeof(Weighing)) * (count + 1))
        reserve(&self.places, 4 * (count + 1))
        reserve(&self.weights, 4 * (count + 1))
        return count

    cdef Py_ssize_t look_up(self, Index index, int view, const double* totals) except -1 nogil:
        """Fill `found` and the shares, and return the number of features found."""
        self.terms.start(totals, self.scanner.counted[view])
        return index.find(self.scanner.keys[view], self.scanner.sizes[view], <Found*>self.found.data)

    cdef Py_ssize_t gather(self, Index index, Digest digest, int view, const double* totals) except -1 nogil:
        """Fill `features` and `places`, with the same bits from a digest as without, and return their number."""
        cdef Feature* features = <Feature*>self.features.data
        cdef uint32_t* places = <uint32_t*>self.places.data
        if digest is not None:
            self.point_at(digest.terms)
            return digest.find(self.scanner.keys[view], self.scanner.sizes[view], features, places)
        cdef Py_ssize_t i, length = 0, count = self.look_up(index, view, totals)
        cdef const Found* found = <Found*>self.found.data
        for i in range(count):
            fetch_cells(index, found[min(i + AHEAD, count - 1)])
            places[length] = found[i].place
            length += self.terms.add(
                index, found[i].start, found[i].stop, self.copies_of(view, found[i].place), features + length
            )
        self.terms.finish()
        self.point_at(self.terms)
        return length

    cdef inline double copies_of(self, int view, Py_ssize_t place) noexcept nogil:
        return self.terms.copies if place < self.scanner.counted[view] else 0

    cdef Py_ssize_t respell(self, Index index, Py_ssize_t known) except -1 nogil:
        """Put a known spelling in place of each unknown word that has one, and list their places in `others`."""
        cdef Py_ssize_t place, i, at = 0, count = 0, respelt = 0, words = self.scanner.sizes[WORDS]
        reserve(&self.others, 20 * (words - known) + 8)
        cdef uint32_t* missed = <uint32_t*>self.others.data
        cdef uint64_t* wanted = <uint64_t*>self.others.data + (words - known + 1) // 2
        cdef uint64_t* keys = self.scanner.keys[WORDS]
        cdef Found* found = <Found*>self.found.data
        for place in range(words):
            if at < known and (<uint32_t*>self.places.data)[at] == place:
                at += 1
                continue
            if not self.scanner.find_bare((<uint32_t*>self.scanner.origins.data)[place], wanted + 2 * count):
                wanted[2 * count] = keys[place]
            wanted[2 * count + 1], missed[count] = alias_of(wanted[2 * count]), place
            count += 1
        at = -1
        for i in range(index.find(wanted, 2 * count, found)):
            if found[i].place // 2 != at:
                at = found[i].place // 2
                keys[missed[at]], missed[respelt] = wanted[found[i].place], missed[at]
                respelt += 1
        return respelt

    cdef int weigh(self, int view, Py_ssize_t length) except -1 nogil:
        """Give each known feature its weight. The pairs show which sentences are like those of training."""
        cdef const uint32_t* places = <uint32_t*>self.places.data
        if view == RUNS and self.terms.method.sentence_power:
            self.sentences.judge(self.scanner, places, length, &self.terms.method)
        self.sentences.spread(self.scanner, view, places, length, <float*>self.weights.data)
        return 0

    cdef bint is_evidence(self, int view, Py_ssize_t length) noexcept nogil:
        """Signs, and pairs of them, say nothing by themselves."""
        cdef Py_ssize_t i
        cdef uint64_t signs = 1
        for i in range(length if view == WORDS else 0):
            signs &= self.scanner.keys[WORDS][(<uint32_t*>self.places.data)[i]]
        for i in range(self.scanner.sizes[WORDS] if view == GRAMS and length and self.terms.method.by_letters else 0):
            signs &= self.scanner.keys[WORDS][i]
        return not signs

    cdef double find_scale(self) noexcept nogil:
        """A few words say less than the sums would claim, if the weights were fitted on long texts."""
        cdef const Method* method = &self.terms.method
        cdef double words = self.scanner.sizes[WORDS], few = method.shortness * method.typical_words
        return pow((1 + method.shortness) * words / (words + few), method.short_power) if few else 1

    cdef int read(self, Index index, Digest digest, int view, const double* totals) except -1 nogil:
        """Fill `row`, and return whether it is evidence."""
        cdef Py_ssize_t i, at = 0, respelt = 0, count = self.distinct(view), length = self.gather(index, digest, view, totals)
        if view == WORDS and length < count and self.scanner.recipe.bare and self.terms.own < 0:
            respelt = self.respell(index, length)
            if respelt:
                length = self.gather(index, digest, view, totals)
        self.weigh(view, length)
        cdef const Feature* features = <Feature*>self.features.data
        cdef const uint32_t* places = <uint32_t*>self.places.data
        cdef float* weights = <float*>self.weights.data
        cdef double total = 0, strong = 0
        for i in range(length):
            total += weights[i]
            strong += weights[i] * features[i].strong
            if at < respelt and (<uint32_t*>self.others.data)[at] == places[i]:
                weights[i] *= self.terms.method.respelt
                at += 1
        self.row.features, self.row.places, self.row.weights, self.row.count = features, places, weights, length
        self.row.root, self.row.per_strong = 1 / sqrt(max(total, 1)), 1 / (strong + 1)
        return respelt > 0 or self.is_evidence(view, length)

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
        cdef Py_ssize_t i, j, length = 0
        self.distinct(view)
        cdef Py_ssize_t features = self.look_up(index, view, totals)
        cdef Py_ssize_t lanes = (count + LANES - 1) // LANES * LANES, width = index.values.shape[1]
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
        cdef const Method* method = &self.terms.method
        copies[0] = 0
        memset(vector, 0, 4 * lanes * (features + 1))
        for i in range(features):
            fetch_cells(index, found[min(i + AHEAD, features - 1)])
            copies[1] = self.copies_of(view, found[i].place)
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
            (<uint32_t*>self.places.data)[length] = found[i].place
            place = found[i].place * self.row.place_step
            weighings[length].scale, weighings[length].floor = unit / (k + m), max(m / (k + m), 1e-30)
            weighings[length].early, weighings[length].late = fourth(1 - place), fourth(place)
            weighings[length].strong, weighings[length].band = is_strong(method, least, most), band_of(method, k * per_unit)
            length += 1
            vector += lanes
        self.weigh(view, length)
        cdef double total = 0, strong = 0
        for i in range(length):
            weighings[i].weight = (<float*>self.weights.data)[i]
            total += weighings[i].weight
            strong += weighings[i].weight * weighings[i].strong
        cdef float share, root = 1 / sqrt(max(total, 1))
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
        return self.is_evidence(view, length)

    cdef int cover(self, Index index, int view, int32_t best, double unit, double unseen, double weight,
                   double* out) except -1 nogil:
        """Add one view's part of `Evidence.cover`. A feature that no row holds has the rarity `unseen`."""
        cdef Py_ssize_t i, j, known = 0, count = self.distinct(view), width = index.values.shape[1]
        cdef const Found* found = <Found*>self.found.data
        cdef uint32_t* places = <uint32_t*>self.places.data
        cdef double rows, rarity
        reserve(&self.others, 16 * count)
        cdef double* held = <double*>self.others.data
        cdef double* everyone = held + count
        memset(held, 0, 16 * count)
        for i in range(index.find(self.scanner.keys[view], count, <Found*>found)):
            places[known] = found[i].place
            for j in range(found[i].start, found[i].stop):
                rows = (&index.values[0, 0])[j * width]
                rows = max(rows - self.terms.copies, 0) if (&index.owners[0])[j] == self.terms.own else rows
                everyone[found[i].place] += rows
                held[found[i].place] += rows * ((&index.owners[0])[j] == best)
            known += everyone[found[i].place] > 1e-9 * unit
        self.weigh(view, known)
        for i in range(count):
            places[i] = i
        self.sentences.spread(self.scanner, view, places, count, <float*>self.weights.data)
        for i in range(count):
            rarity = weight * (<float*>self.weights.data)[i] * max(unseen - log(everyone[i] / unit + 1), 0)
            out[0] += rarity * (held[i] / (held[i] + unit) + held[i] / (everyone[i] + unit)) / 2
            out[1] += rarity
        return 0


@cython.final
cdef class Evidence:
    """The first few views of one text column."""

    cdef Recipe recipe
    cdef tuple indexes
    cdef list digests
    cdef PyObject* index_of[VIEWS]
    cdef PyObject* digest_of[VIEWS]
    # The rows that may still be scored before digests are made.
    cdef Py_ssize_t patience
    cdef double[:, ::1] totals
    cdef double[::1] biases
    cdef Method method
    cdef Py_ssize_t classes, views

    def __cinit__(self, Recipe recipe not None, indexes, totals, spares, Method method, biases=None):
        """`totals` is [views, classes], and `spares` has what is added to each of a view's.

        The model's `biases` offset the evidence of a whole text, so `scores` takes back a share from a short one.
        """
        cdef Index index
        self.recipe, self.indexes, self.method, self.digests, self.patience = recipe, tuple(indexes), method, [], FEWEST_ROWS
        self.views, self.classes = totals.shape
        self.totals = np.column_stack([totals, totals.sum(axis=1), spares])
        self.biases = np.zeros(self.classes) + (0 if biases is None else biases)
        if not 0 < len(self.indexes) == self.views <= VIEWS or not method.smoothing * method.unit > 0:
            raise ValueError("unusable views")
        for view in range(self.views):
            index = <Index?>self.indexes[view]
            if index.classes > self.classes:
                raise IndexError("a count belongs to no class")
            self.index_of[view], self.digest_of[view] = <PyObject*>index, <PyObject*>None
            self.patience += index.keys.shape[0] // (CELLS_A_ROW + CELLS_A_CLASS * self.classes)

    cdef Terms blank(self):
        return Terms(self.classes, self.method)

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
        cdef int turn, view, views = 1
        cdef double scale, lacking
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
                reader.start(row, views)
                if own is not None:
                    reader.terms.own, reader.terms.copies = own[row], copies[row]
                for turn in range(views):
                    view = pairs_first(turn, views)
                    if reader.scanner.sizes[view]:
                        known[row] |= reader.read(
                            <Index>self.index_of[view], <Digest>digests[view], view, &self.totals[view, 0]
                        )
                        reader.add(reader.row, &weights[view * CHANNELS], &scores[row, 0], &scores[row, 0])
                scale = reader.find_scale() if known[row] else 0
                lacking = max(1 - scale, 0) * known[row]
                for i in range(self.classes):
                    scores[row, i] = scale * scores[row, i] - lacking * self.biases[i]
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
        cdef int turn, view
        cdef float scale
        cdef float* channels
        if candidates.shape[0] != rows.count or not count or self.method.even:
            raise ValueError("each row needs candidates, and smoothing by shares")
        if rows.count and not 0 <= np.min(candidates) <= np.max(candidates) < self.classes:
            raise IndexError("a candidate is no class")
        with nogil:
            for row in range(rows.count):
                reader.start(row, self.views)
                reader.terms.own, reader.terms.copies = own[row], copies[row]
                for i in range(count):
                    slots[candidates[row, i]] = i
                for turn in range(self.views):
                    view = pairs_first(turn, self.views)
                    if reader.scanner.sizes[view]:
                        known[row] |= reader.write_channels(
                            <Index>self.index_of[view], view, &self.totals[view, 0], &candidates[row, 0], count,
                            &slots[0], &out[row, 0, view * CHANNELS], width,
                        )
                scale, channels = reader.find_scale() if known[row] else 0, &out[row, 0, 0]
                for i in range(count * width):
                    channels[i] *= scale
                for i in range(count):
                    slots[candidates[row, i]] = count
        return result

    def terms(self, Rows rows not None, const double[::1] weights, Py_ssize_t most):
        """For each view of the one row: the places of its known features among the distinct ones, and what each adds,
        as [features, classes]. It stops at the place `most`. A peak is credited equally to the features that reach it.
        Also gives what is taken back from the biases.
        """
        cdef Reader reader = self.reader(rows, None, None)
        cdef double[:, ::1] sums, at_peaks
        cdef Summands one
        cdef Py_ssize_t i, count
        cdef int turn, view, last = 0
        cdef bint known = False
        if weights.shape[0] != self.views * CHANNELS or rows.count != 1:
            raise ValueError("one row and a weight for each channel are needed")
        for i in range(weights.shape[0]):
            last = i // CHANNELS if weights[i] else last
        reader.start(0, last + 1)
        views = [None] * (last + 1)
        for turn in range(last + 1):
            view = pairs_first(turn, last + 1)
            known |= reader.read(self.indexes[view], None, view, &self.totals[view, 0])
            one, count = reader.row, 0
            while count < <Py_ssize_t>one.count and one.places[count] < most:
                count += 1
            sums = terms = np.zeros((count, self.classes))
            at_peaks = peaks = np.zeros((count, self.classes))
            for i in range(count):
                one.features, one.places, one.count = reader.row.features + i, reader.row.places + i, 1
                one.weights = reader.row.weights + i
                reader.add(one, &weights[view * CHANNELS], &sums[i, 0], &at_peaks[i, 0])
            highest = peaks == peaks.max(axis=0, initial=0)
            terms += peaks * highest / np.maximum(highest.sum(axis=0), 1)
            views[view] = [reader.row.places[i] for i in range(count)], terms
        scale = reader.find_scale()
        return [(places, terms * scale) for places, terms in views if known], known * min(scale - 1, 0) * np.asarray(self.biases)

    def cover(self, Rows rows not None, const int32_t[::1] best not None, double all_rows, Py_ssize_t most, double growth,
              const int32_t[::1] own=None, const double[::1] copies=None):
        """As [rows, 2]: how far the `best` class has met the first `most` words and pairs of each row, and out of
        how much. A feature weighs its inverse document frequency. It is met as far as the class holds it often, and
        as far as few other classes do. In a text of under four words, the letters count too. Counts are divided
        by `growth`.
        """
        cdef Reader reader = self.reader(rows, own, copies)
        result = np.zeros((rows.count, 2))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t row
        cdef int turn, view, views = min(self.views, 2)
        cdef double weights[4]
        cdef double unit = self.method.unit * growth, unseen = log(all_rows / unit + 2)
        if best.shape[0] != rows.count or most < 0:
            raise ValueError("the lengths differ")
        with nogil:
            for row in range(rows.count):
                reader.start(row, views)
                if own is not None:
                    reader.terms.own, reader.terms.copies = own[row], copies[row]
                # A pair counts for half of a word.
                weights[:] = [1, 0.5, 0, max(4 - reader.scanner.sizes[WORDS], 0) / 12.0 * (self.views > GRAMS)]
                if weights[GRAMS]:
                    reader.start(row, GRAMS + 1)
                for turn in range(GRAMS + 1 if weights[GRAMS] else views):
                    view = pairs_first(turn, views)
                    reader.scanner.sizes[view] = min(reader.scanner.sizes[view], most)
                    if reader.scanner.sizes[view] and weights[view]:
                        reader.cover(<Index>self.index_of[view], view, best[row], unit, unseen, weights[view], &out[row, 0])
        return result

    def count_cells(self, Rows rows not None, int view, const int32_t[::1] classes not None, Py_ssize_t most):
        """For the first `most` distinct features of each row in one view, end to end: their keys, and the rows that
        hold them in the row's class and in all. Also gives where each row's features end.
        """
        cdef Reader reader = self.reader(rows, classes, np.zeros(rows.count))
        if not 0 <= view < self.views or most < 0:
            raise IndexError(view)
        cdef Index index = self.indexes[view]
        cdef Py_ssize_t row, i, j, count, length, at = 0
        cdef Buffer keys = Buffer(NULL, 0), counts = Buffer(NULL, 0)
        cdef const Found* found
        cdef double* own
        ends = np.zeros(rows.count + 1, np.int64)
        cdef int64_t[::1] offsets = ends
        try:
            with nogil:
                reserve(&keys, 8)
                reserve(&counts, 8)
                for row in range(rows.count):
                    reader.start(row, view + 1)
                    reader.scanner.sizes[view] = min(reader.scanner.sizes[view], 2 * most)
                    count = min(reader.distinct(view), most) if reader.scanner.sizes[view] else 0
                    reserve(&keys, 8 * (at + count))
                    reserve(&counts, 16 * (at + count))
                    own, found = <double*>counts.data + 2 * at, <Found*>reader.found.data
                    memset(own, 0, 16 * count)
                    for i in range(count):
                        (<uint64_t*>keys.data)[at + i] = reader.scanner.keys[view][i]
                    length = index.find(reader.scanner.keys[view], count, <Found*>found) if count else 0
                    for i in range(length):
                        fetch_cells(index, found[min(i + AHEAD, length - 1)])
                        for j in range(found[i].start, found[i].stop):
                            own[2 * found[i].place] += index.values[j, 0] * (index.owners[j] == classes[row])
                            own[2 * found[i].place + 1] += index.values[j, 0]
                    at += count
                    offsets[row + 1] = at
            pairs = np.frombuffer(counts.data[: 16 * at], np.float64).reshape(at, 2)
            return np.frombuffer(keys.data[: 8 * at], np.uint64), pairs[:, 0], pairs[:, 1], ends
        finally:
            free(keys.data)
            free(counts.data)
