cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from deciban.kernels.index cimport Index
from deciban.kernels.machine cimport Buffer


cdef extern from "terms.h" nogil:
    enum: BANDS, EARLY, LATE, STRONG, PEAK, CHANNELS

    ctypedef struct Feature:
        uint32_t start, size, band, strong

    ctypedef struct Summands:
        const Feature* features
        const uint32_t* places
        size_t count
        const double* lifts
        const double* ratios
        const double* shares
        const int32_t* owners
        double place_step, root, per_strong

    double fourth(double x)
    void add_terms(size_t classes, Summands row, const double* weights, double* scores, double* peaks)


cdef inline bint is_strong(double least, double most, double m) noexcept nogil:
    """Whether p_c / s_c for two classes differ by a factor of e^2.5, from the least and the most k_c / s_c."""
    return most + m > 12.182493960703473 * (least + m)


cdef inline int band_of(double k) noexcept nogil:
    return (k >= 4) + (k >= 16) + (k >= 64) + (k >= 256) + (k >= 1024)


@cython.final
cdef class Terms:
    cdef Py_ssize_t classes, size
    cdef double smoothing, unit
    cdef bint even
    cdef Buffer owners, lifts, ratios, vectors
    cdef double* shares
    cdef double* inverse_shares
    # The class and the number of copies of a row that is left out, or -1 and 0.
    cdef int32_t own
    cdef double copies

    cdef void start(self, const double* totals, Py_ssize_t features) noexcept nogil
    cdef int add(self, Index index, Py_ssize_t start, Py_ssize_t stop, Feature* feature) except -1 nogil
    cdef int finish(self) except -1 nogil


cdef struct Slot:
    uint64_t key
    Feature feature


@cython.final
cdef class Digest:
    cdef Terms terms
    cdef void* memory
    cdef Slot* slots
    cdef uint64_t homes, reach

    cdef int fill(self, Index index, const double* totals) except -1 nogil
    cdef Py_ssize_t find(self, const uint64_t* wanted, Py_ssize_t count, Feature* features, uint32_t* places) noexcept nogil
