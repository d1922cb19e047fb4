"""What a feature says in the default mode, if it is held by k_c rows of class c and k rows in all:

    p_c = (k_c + m s_c) / (k + m)      where s_c is the class's share of the view's counts
    lift = p_c / s_c      ratio = log(lift)      excess = p_c - s_c      strength = excess |ratio|

Counts are taken in units of a typical row's weight, so that scaling all weights changes nothing.
Where few classes have the feature the others share one lift, so work follows the cells.

With `even`, p_c = (k_c + m / classes) / (k + m). That gives every class a lift of its own, but a small class's
lack of a feature then says as little as it should. Only fitted biases could otherwise make up for that.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from libc.string cimport memset

from deciban.kernels.index cimport Index
from deciban.kernels.machine cimport reserve
from deciban.kernels.vectors cimport take_logs


cdef class Terms(Summaries):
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
