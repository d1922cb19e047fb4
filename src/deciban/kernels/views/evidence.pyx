"""The default mode's evidence from text: the channels of a row, which are sums and peaks of its features' terms."""

import numpy as np

cimport cython
from cpython.object cimport PyObject
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from deciban.kernels.index cimport Found, Index, fetch_cells
from deciban.kernels.machine cimport Buffer, reserve
from deciban.kernels.scan cimport GAPPED, GRAMS, VIEWS, WORDS, Recipe, Rows
from deciban.kernels.views.channels cimport Profiles, Writer
from deciban.kernels.views.digest cimport Digest
from deciban.kernels.views.reader cimport AHEAD, Reader
from deciban.kernels.views.terms cimport BANDS, CHANNELS, Method, Summands, Terms

cdef enum:
    # Scoring a row without digests loses about as much time as digesting so many cells takes, and more for each class.
    CELLS_A_ROW = 200
    CELLS_A_CLASS = 50
    FEWEST_ROWS = 100

CHANNEL_NAMES = (
    *[f"{term} {band}" for band in range(BANDS) for term in ("ratio", "excess", "strength")],
    *["early ratio", "early excess", "late ratio", "late excess", "strong", "peak ratio", "peak excess"],
)


cdef inline int pairs_first(int turn, int views) noexcept nogil:
    """The order in which the views are read. The pairs say how far the others' features count."""
    return 1 - turn if turn < 2 <= views else turn


@cython.final
cdef class Evidence:
    """The first few views of one text column."""

    cdef Recipe recipe
    cdef tuple indexes
    cdef list digests, held_digests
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
        self.held_digests = [None] * self.views
        self.totals = np.column_stack([totals, totals.sum(axis=1), spares])
        self.biases = np.zeros(self.classes) + (0 if biases is None else biases)
        if not 0 < len(self.indexes) == self.views <= VIEWS or not method.smoothing * method.unit > 0:
            raise ValueError("unusable views")
        for view in range(self.views):
            index = <Index?>self.indexes[view]
            if index.classes > self.classes:
                raise IndexError("a count belongs to no class")
            self.index_of[view], self.digest_of[view] = <PyObject*>index, <PyObject*>None
            self.patience += self.count_rows_to_repay(index)

    cdef Py_ssize_t count_rows_to_repay(self, Index index):
        return index.keys.shape[0] // (CELLS_A_ROW + CELLS_A_CLASS * self.classes)

    cdef Terms blank(self):
        return Terms(self.classes, self.method)

    cdef int expect(self, Py_ssize_t rows) except -1:
        """Make the digests once they repay their cost. Other threads go on without them meanwhile."""
        cdef Digest digest
        cdef Terms terms
        cdef Index index
        cdef int view
        if self.patience < 0:
            return 0
        self.patience -= rows
        if self.patience >= 0:
            return 0
        for view in range(self.views):
            terms = self.blank()
            digest, index = Digest(terms), self.indexes[view]
            try:
                with nogil:
                    terms.start(&self.totals[view, 0], 0)
                    digest.fill(index)
                    terms.finish()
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

    def expect_held(self, int view, const double[::1] copies not None):
        """Make one view's digest for the `channels` of rows with these copies, if they are enough to repay it.

        It lacks the features that no other row holds, which are most, and so it stays in the processor's cache.
        """
        cdef Index index = self.indexes[view]
        if copies.shape[0] < FEWEST_ROWS + self.count_rows_to_repay(index):
            return
        # A row may be scored by letters that it never added to the counts.
        least = 0 if view >= GAPPED and self.recipe.always else np.min(copies)
        cdef Digest digest = Digest(Profiles(self.totals[view], self.method.unit), least)
        with nogil:
            digest.fill(index)
        self.held_digests[view] = digest

    def channels(self, Rows rows not None, const int32_t[::1] own not None, const double[::1] copies not None,
                 const int32_t[:, ::1] candidates):
        """Leave-one-out channels as [rows, candidates, channels], and which rows have any. A row's candidates differ."""
        cdef Reader reader = self.reader(rows, own, copies)
        cdef Py_ssize_t row, i, count = candidates.shape[1], width = self.views * CHANNELS
        result = np.zeros((rows.count, count, width), np.float32), np.zeros(rows.count, np.bool_)
        cdef float[:, :, ::1] out = result[0]
        cdef uint8_t[::1] known = result[1]
        cdef Writer writer = Writer(reader, count)
        cdef PyObject* digest_of[VIEWS]
        cdef PyObject* spare_of[VIEWS]
        cdef int turn, view
        cdef float scale
        cdef float* channels
        fewest = np.min(copies, initial=np.inf)
        digests = [each if each is not None and (<Digest>each).least <= fewest else None for each in self.held_digests]
        spares = [Profiles(self.totals[view], self.method.unit) for view in range(self.views)]
        for view in range(self.views):
            digest_of[view], spare_of[view] = <PyObject*>digests[view], <PyObject*>spares[view]
        if candidates.shape[0] != rows.count or not 0 < count <= self.classes or self.method.even:
            raise ValueError("each row needs candidates, and smoothing by shares")
        if rows.count and not 0 <= np.min(candidates) <= np.max(candidates) < self.classes:
            raise IndexError("a candidate is no class")
        with nogil:
            for row in range(rows.count):
                reader.start(row, self.views)
                reader.terms.own, reader.terms.copies = own[row], copies[row]
                writer.choose(&candidates[row, 0])
                for turn in range(self.views):
                    view = pairs_first(turn, self.views)
                    if reader.scanner.sizes[view]:
                        known[row] |= writer.write(
                            <Index>self.index_of[view], <Digest>digest_of[view], <Profiles>spare_of[view], view,
                            &out[row, 0, view * CHANNELS], width,
                        )
                scale, channels = reader.find_scale() if known[row] else 0, &out[row, 0, 0]
                for i in range(count * width):
                    channels[i] *= scale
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
