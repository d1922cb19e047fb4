"""The known features of one row, with their weights and terms, and the scores that they add up to."""

cimport cython
from libc.math cimport pow, sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free

from deciban.kernels.index cimport Found, Index, fetch_cells
from deciban.kernels.machine cimport reserve
from deciban.kernels.scan cimport GRAMS, RUNS, WORDS, Recipe, Rows, Scanner, alias_of
from deciban.kernels.vectors cimport take_logs
from deciban.kernels.views.digest cimport Digest, Feature
from deciban.kernels.views.sentences cimport Sentences
from deciban.kernels.views.terms cimport PEAK, Method, Summands, Terms, add_terms


@cython.final
cdef class Reader:
    """Works out the evidence of one view of one row at a time. Each thread has its own."""

    def __cinit__(self, Rows rows, Recipe recipe, Terms terms):
        self.scanner, self.terms, self.classes = Scanner(rows, recipe), terms, terms.classes
        self.sentences = Sentences()
        reserve(&self.peaks, 16 * self.classes)

    def __dealloc__(self):
        free(self.found.data)
        free(self.features.data)
        free(self.places.data)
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
        reserve(&self.features, sizeof(Feature) * (count + 1))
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
            self.point_at(<Terms>digest.summaries)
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

    cdef double copies_of(self, int view, Py_ssize_t place) noexcept nogil:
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

    cdef int cover(self, Index index, int view, int32_t best, double unit, double unseen, double weight,
                   double* out) except -1 nogil:
        """Add one view's part of `Evidence.cover`. A feature that no row holds has the rarity `unseen`."""
        cdef Py_ssize_t i, j, known = 0, count = self.distinct(view), width = index.values.shape[1]
        cdef const Found* found = <Found*>self.found.data
        cdef uint32_t* places = <uint32_t*>self.places.data
        cdef const int32_t* owners = &index.owners[0]
        cdef const double* counts = &index.values[0, 0]
        cdef double rows, rarity, in_all, in_best, copies = self.terms.copies
        cdef int32_t own = self.terms.own
        reserve(&self.others, 24 * count)
        cdef double* held = <double*>self.others.data
        cdef double* everyone = held + count
        cdef double* logs = everyone + count
        for i in range(count):
            held[i], everyone[i] = 0, 1
        cdef Py_ssize_t length = index.find(self.scanner.keys[view], count, <Found*>found)
        for i in range(length):
            fetch_cells(index, found[min(i + AHEAD, length - 1)])
            in_all = in_best = 0
            for j in range(found[i].start, found[i].stop):
                rows = max(counts[j * width] - copies * (owners[j] == own), 0)
                in_all += rows
                in_best += rows * (owners[j] == best)
            places[known], held[found[i].place], everyone[found[i].place] = found[i].place, in_best / unit, in_all / unit + 1
            known += in_all > 1e-9 * unit
        take_logs(everyone, logs, count)
        self.weigh(view, known)
        for i in range(count):
            places[i] = i
        self.sentences.spread(self.scanner, view, places, count, <float*>self.weights.data)
        for i in range(count):
            rarity = weight * (<float*>self.weights.data)[i] * max(unseen - logs[i], 0)
            out[0] += rarity * (held[i] / (held[i] + 1) + held[i] / everyone[i]) / 2
            out[1] += rarity
        return 0
