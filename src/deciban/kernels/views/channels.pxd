cimport cython
from libc.stdint cimport int32_t

from deciban.kernels.index cimport Index
from deciban.kernels.machine cimport Buffer
from deciban.kernels.views.digest cimport Digest, Feature, Summaries
from deciban.kernels.views.reader cimport Reader


cdef class Profiles(Summaries):
    cdef Py_ssize_t classes, size
    cdef double unit, total, spare
    cdef double[::1] shares, scales
    cdef Buffer numbers

    cdef int add(self, Index index, Py_ssize_t start, Py_ssize_t stop, double copies, Feature* feature) except -1 nogil


@cython.final
cdef class Writer:
    cdef Reader reader
    cdef Buffer numbers, counts, vectors
    cdef const int32_t* candidates
    cdef Py_ssize_t count
    cdef int32_t[::1] lanes

    cdef void choose(self, const int32_t* candidates) noexcept nogil
    cdef int write(self, Index index, Digest digest, Profiles spare, int view, float* out, Py_ssize_t stride) except -1 nogil
