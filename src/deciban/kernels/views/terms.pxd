from libc.stdint cimport int32_t, uint32_t

from deciban.kernels.index cimport Index
from deciban.kernels.machine cimport Buffer
from deciban.kernels.views.digest cimport Feature, Summaries


cdef extern from "terms.h" nogil:
    enum: BANDS, EARLY, LATE, STRONG, PEAK, CHANNELS

    ctypedef struct Summands:
        const Feature* features
        const uint32_t* places
        const float* weights
        size_t count
        const double* lifts
        const double* ratios
        const double* shares
        const int32_t* owners
        double place_step, root, per_strong

    double fourth(double x)
    void add_terms(size_t classes, Summands row, const double* weights, double* scores, double* peaks)


# The constants of `deciban.likelihoods.views.Method`.
cdef struct Method:
    double smoothing, unit, strong, typical_words, shortness, short_power
    double sentence_prior, least_slack, most_slack, overlong, sentence_power, respelt
    double bands[5]
    bint even
    # Whether a text with no known word is judged by its letters.
    bint by_letters


cdef inline bint is_strong(const Method* method, double least, double most) noexcept nogil:
    """Whether p_c / s_c differs greatly between two classes, from the least and the most k_c / s_c."""
    cdef double m = method.smoothing * method.unit
    return most + m > method.strong * (least + m)


cdef inline int band_of(const Method* method, double k) noexcept nogil:
    cdef const double* edges = method.bands
    return (k >= edges[0]) + (k >= edges[1]) + (k >= edges[2]) + (k >= edges[3]) + (k >= edges[4])


cdef class Terms(Summaries):
    cdef Py_ssize_t classes, size
    cdef Method method
    cdef double smoothing, unit
    cdef Buffer owners, lifts, ratios, vectors
    cdef double* shares
    cdef double* inverse_shares
    # The class and the number of copies of a row that is left out, or -1 and 0.
    cdef int32_t own
    cdef double copies

    cdef void start(self, const double* totals, Py_ssize_t features) noexcept nogil
    cdef int add(self, Index index, Py_ssize_t start, Py_ssize_t stop, double copies, Feature* feature) except -1 nogil
    cdef int finish(self) except -1 nogil
