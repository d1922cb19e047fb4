cimport cython
from libc.stdint cimport uint32_t

from deciban.kernels.machine cimport Buffer
from deciban.kernels.scan cimport Scanner
from deciban.kernels.views.terms cimport Method


cdef struct Sentence:
    uint32_t end
    float pairs, known, weight
    bint ends_paragraph


@cython.final
cdef class Sentences:
    cdef Buffer buffer
    # Under two, every feature has the weight 1.
    cdef Py_ssize_t count

    cdef int judge(self, Scanner scanner, const uint32_t* places, Py_ssize_t known, const Method* method) except -1 nogil
    cdef void spread(self, Scanner scanner, int view, const uint32_t* places, Py_ssize_t count, float* weights) noexcept nogil
