cimport cython
from libc.stdint cimport uint32_t, uint64_t

from deciban.kernels.index cimport Index


cdef extern from "terms.h" nogil:
    ctypedef struct Feature:
        uint32_t start, size, band, strong


cdef class Summaries:
    cdef int add(self, Index index, Py_ssize_t start, Py_ssize_t stop, double copies, Feature* feature) except -1 nogil


cdef struct Slot:
    uint64_t key
    Feature feature


@cython.final
cdef class Digest:
    cdef Summaries summaries
    cdef double least
    cdef void* memory
    cdef Slot* slots
    cdef uint64_t homes, reach

    cdef int fill(self, Index index) except -1 nogil
    cdef Py_ssize_t find(self, const uint64_t* wanted, Py_ssize_t count, Feature* features, uint32_t* places) noexcept nogil
