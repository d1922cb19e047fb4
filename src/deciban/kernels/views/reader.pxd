cimport cython
from libc.stdint cimport int32_t

from deciban.kernels.index cimport Index
from deciban.kernels.machine cimport Buffer
from deciban.kernels.scan cimport Scanner
from deciban.kernels.views.digest cimport Digest
from deciban.kernels.views.sentences cimport Sentences
from deciban.kernels.views.terms cimport Summands, Terms


cdef enum:
    # Cells are asked for so many features before they are read.
    AHEAD = 16


@cython.final
cdef class Reader:
    cdef Scanner scanner
    cdef Terms terms
    cdef Py_ssize_t classes
    cdef Sentences sentences
    cdef Buffer found, features, places, weights, peaks, others
    # The known features of the view that was read last.
    cdef Summands row

    cdef int start(self, Py_ssize_t row, int views) except -1 nogil
    cdef Py_ssize_t distinct(self, int view) except -1 nogil
    cdef Py_ssize_t look_up(self, Index index, int view, const double* totals) except -1 nogil
    cdef Py_ssize_t gather(self, Index index, Digest digest, int view, const double* totals) except -1 nogil
    cdef double copies_of(self, int view, Py_ssize_t place) noexcept nogil
    cdef Py_ssize_t respell(self, Index index, Py_ssize_t known) except -1 nogil
    cdef int weigh(self, int view, Py_ssize_t length) except -1 nogil
    cdef bint is_evidence(self, int view, Py_ssize_t length) noexcept nogil
    cdef double find_scale(self) noexcept nogil
    cdef int read(self, Index index, Digest digest, int view, const double* totals) except -1 nogil
    cdef void point_at(self, Terms terms) noexcept nogil
    cdef void add(self, Summands row, const double* weights, double* sums, double* at_peaks) noexcept nogil
    cdef int cover(self, Index index, int view, int32_t best, double unit, double unseen, double weight,
                   double* out) except -1 nogil
