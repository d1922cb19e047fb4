# Wide integers, as 64-bit limbs.

from libc.stdint cimport uint64_t


cdef extern from "moments.h" nogil:
    ctypedef uint64_t limb
    enum: HOME, BINS, BIAS, FINE, INFINITE, NO_MEMORY
    limb sign_of(limb top)
    limb split(limb bits, unsigned* bin)
    int slot_size(int weighted)
    int accumulate_row(limb** strips, const char* row, Py_ssize_t columns, Py_ssize_t stride, int single,
                       const double* scales, limb weight)
    void add_shifted(limb* to, Py_ssize_t size, const limb* source, Py_ssize_t count, Py_ssize_t shift,
                     limb negate)
    Py_ssize_t magnitude(limb* to, const limb* source, Py_ssize_t size)
    void add_product(limb* to, const limb* a, Py_ssize_t na, const limb* b, Py_ssize_t nb)
    double leading(const limb* number, Py_ssize_t length, int* exponent)
    double scaled(double x, int exponent)
