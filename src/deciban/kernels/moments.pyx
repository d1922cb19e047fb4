"""Exact weights, sums and sums of squares.

A block of wide integers is a pair (limbs[classes, columns, size], low), worth limbs 2^(64 low).
"""

import numpy as np

from libc.math cimport INFINITY, NAN, fabs, frexp, sqrt
from libc.stdint cimport int32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from deciban.kernels.limbs cimport (
    BIAS, BINS, FINE, HOME, INFINITE, NO_MEMORY, accumulate_row, add_product, add_shifted, leading, limb, magnitude,
    scaled, sign_of, slot_size, split,
)


ctypedef fused real:
    float
    double


cdef inline limb whole_weight(double weight, unsigned* bin) noexcept nogil:
    cdef limb bits
    memcpy(&bits, &weight, 8)
    return split(bits, bin)


def weight_bins(const double[::1] weights):
    """The bins that hold the non-zero weights."""
    cdef bint[BINS] used
    cdef unsigned bin
    cdef Py_ssize_t row
    memset(used, 0, sizeof(used))
    with nogil:
        for row in range(weights.shape[0]):
            if whole_weight(weights[row], &bin):
                used[bin] = True
    return [row for row in range(BINS) if used[row]]


cdef class Accumulators:
    """The strips of every class, and the exponent of each column's home unit."""

    cdef limb** strips
    cdef double* scales
    cdef int* homes
    cdef Py_ssize_t classes, columns
    cdef int weighted

    def __cinit__(self, Py_ssize_t classes, Py_ssize_t columns, bint weighted):
        self.strips = <limb**>calloc(classes * BINS + 1, sizeof(limb*))
        self.scales = <double*>calloc(columns + 1, sizeof(double))
        self.homes = <int*>calloc(columns + 1, sizeof(int))
        if self.strips == NULL or self.scales == NULL or self.homes == NULL:
            raise MemoryError
        self.classes, self.columns, self.weighted = classes, columns, weighted

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.classes * BINS):
            if self.strips[i] != NULL:
                free(self.strips[i])
        free(self.strips)
        free(self.scales)
        free(self.homes)

    cdef int unit(self, int bin, Py_ssize_t column) noexcept nogil:
        return self.homes[column] if bin == HOME else 8 * bin - BIAS

    cdef tuple gather(self, int power, int weight_unit, int least, int most):
        """The block for x^power (0, 1 or 2), where x's units have exponents from `least` to `most`."""
        cdef int count = 1 + self.weighted + power, step = slot_size(self.weighted)
        cdef int start = power * (1 + self.weighted) + (power == 2)
        cdef int low = (weight_unit + power * least) >> 6
        cdef int size = ((weight_unit + power * most + 64 * count - 1) >> 6) + 1 - low
        block = np.zeros((self.classes, self.columns, size), np.uint64)
        cdef limb[:, :, ::1] out = block
        cdef Py_ssize_t code, column, shift
        cdef int bin
        cdef limb* strip
        with nogil:
            for code in range(self.classes):
                for bin in range(BINS):
                    strip = self.strips[code * BINS + bin]
                    if strip == NULL:
                        continue
                    for column in range(self.columns):
                        if strip[0] | strip[self.weighted]:
                            shift = weight_unit + power * self.unit(bin, column) - 64 * low
                            add_shifted(&out[code, column, 0], size, strip + start, count, shift, 0)
                        strip += step
        return block, low

    cdef list blocks(self, int weight_unit):
        cdef int least = self.homes[0], most = self.homes[0]
        cdef Py_ssize_t i
        for i in range(self.columns):
            least, most = min(least, self.homes[i]), max(most, self.homes[i])
        for i in range(self.classes * BINS):
            if self.strips[i] != NULL and i % BINS != HOME:
                least, most = min(least, self.unit(i % BINS, 0)), max(most, self.unit(i % BINS, 0))
        return [self.gather(i, weight_unit, least, most) for i in range(3)]


cdef void choose_homes(Accumulators sums, const real[:, :] values) noexcept nogil:
    """Units for which values up to twice the largest of a few fit. The choice affects only speed."""
    cdef Py_ssize_t row, column
    cdef double largest, value
    cdef int exponent
    for column in range(values.shape[1]):
        largest = 0
        for row in range(min(values.shape[0], 16)):
            value = fabs(values[row, column])
            if largest < value < INFINITY:
                largest = value
        frexp(largest, &exponent)
        sums.homes[column] = max(-1000, min(0, exponent - 62))
        sums.scales[column] = scaled(1, -sums.homes[column])


cdef int accumulate_rows(Accumulators sums, const real[:, :] values, const int32_t* codes, const double* weights,
                         unsigned weight_bin) noexcept nogil:
    cdef Py_ssize_t row, columns = values.shape[1], stride = values.strides[1]
    cdef int status = FINE
    cdef unsigned bin
    cdef limb weight
    cdef limb** strips
    cdef const char* cells
    for row in range(values.shape[0]):
        strips, cells = sums.strips + <Py_ssize_t>codes[row] * BINS, <const char*>&values[row, 0]
        if weights == NULL:
            status = accumulate_row(strips, cells, columns, stride, real is float, sums.scales, 0)
        else:
            weight = whole_weight(weights[row], &bin)
            if weight and bin == weight_bin:
                status = accumulate_row(strips, cells, columns, stride, real is float, sums.scales, weight)
        if status != FINE:
            break
    return status


def accumulate(const real[:, :] values, const int32_t[::1] codes, Py_ssize_t classes,
               const double[::1] weights, unsigned weight_bin):
    """The blocks of weights, sums and squares, or None if a value is infinite. NaN is skipped.

    With `weights`, only the rows whose weight lies in `weight_bin` are counted.
    """
    cdef Py_ssize_t row, rows = values.shape[0]
    cdef int status, weighted = weights is not None
    if codes.shape[0] != rows or (weighted and weights.shape[0] != rows):
        raise ValueError("one class and one weight a row are needed")
    for row in range(rows):
        if not 0 <= codes[row] < classes:
            raise ValueError("a class code is out of range")
    cdef Accumulators sums = Accumulators(classes, values.shape[1], weighted)
    with nogil:
        choose_homes(sums, values)
        status = accumulate_rows(sums, values, &codes[0], &weights[0] if weighted else NULL, weight_bin)
    if status == NO_MEMORY:
        raise MemoryError
    return None if status == INFINITE else sums.blocks(8 * <int>weight_bin - BIAS if weighted else 0)


def add(limb[:, :, ::1] total, const limb[:, :, ::1] term, Py_ssize_t shift, const int32_t[::1] targets,
        Py_ssize_t first_column, bint subtract):
    """total[targets[c], first_column + j] += term[c, j] 2^(64 shift). A negative target drops its class."""
    cdef Py_ssize_t code, column, target
    if shift < 0 or not term.shape[2] or not 0 <= first_column <= total.shape[1] - term.shape[1]:
        raise ValueError("the term doesn't fit the total")
    if (term.shape[0] > total.shape[0]) if targets is None else (targets.shape[0] != term.shape[0]):
        raise ValueError("one target a class is needed")
    with nogil:
        for code in range(term.shape[0]):
            target = code if targets is None else targets[code]
            if 0 <= target < total.shape[0] and length(&term[code, 0, 0], term.shape[1] * term.shape[2]):
                for column in range(term.shape[1]):
                    add_shifted(&total[target, first_column + column, 0], total.shape[2],
                                &term[code, column, 0], term.shape[2], 64 * shift, <limb>0 - subtract)


def span(const limb[:, :, ::1] block):
    """The narrowest (start, stop) of limbs that holds every number; (0, 0) if all are zero."""
    cdef Py_ssize_t cell, i, size = block.shape[2], start = size, stop = 0
    cdef const limb* number = &block[0, 0, 0]
    with nogil:
        for cell in range(block.shape[0] * block.shape[1]):
            for i in range(start):
                if number[i]:
                    start = i
                    break
            for i in range(size - 1, stop - 1, -1):
                if number[i] != (sign_of(number[i - 1]) if i else 0):
                    stop = i + 1
                    break
            number += size
    return min(start, stop), stop


def describe(const limb[:, :, ::1] weights, int weights_low, const limb[:, :, ::1] sums, int sums_low,
             const limb[:, :, ::1] squares, int squares_low, double[:, :, ::1] out):
    """Fill out[0..3] with each cell's weight, mean, variance and standard deviation.

    Returns whether real rows could have given these sums. Where the weight is zero the rest are NaN.
    """
    cdef Py_ssize_t cells = weights.shape[0] * weights.shape[1]
    cdef Py_ssize_t w_size = weights.shape[2], s_size = sums.shape[2], q_size = squares.shape[2]
    if (sums.shape[0] * sums.shape[1] != cells or squares.shape[0] * squares.shape[1] != cells
            or out.shape[0] != 4 or out.shape[1] * out.shape[2] != cells or not w_size * s_size * q_size):
        raise ValueError("the blocks differ in shape")
    # variance = (w q - s^2) / w^2, with the difference taken exactly.
    cdef int low = min(weights_low + squares_low, 2 * sums_low)
    cdef Py_ssize_t wq_at = weights_low + squares_low - low, ss_at = 2 * sums_low - low
    cdef Py_ssize_t size = max(wq_at + w_size + q_size, ss_at + 2 * s_size)
    cdef limb* spread = <limb*>calloc(2 * size + s_size, sizeof(limb))
    if spread == NULL:
        raise MemoryError
    cdef limb* square = spread + size
    cdef limb* s = square + size
    cdef const limb* w = &weights[0, 0, 0]
    cdef const limb* signed_sum = &sums[0, 0, 0]
    cdef const limb* q = &squares[0, 0, 0]
    cdef double* result = &out[0, 0, 0]
    cdef Py_ssize_t cell, w_length, s_length, q_length
    cdef int w_exponent, exponent
    cdef double weight, value
    cdef bint possible = True
    with nogil:
        for cell in range(cells):
            w_length, q_length = length(w, w_size), length(q, q_size)
            s_length = magnitude(s, signed_sum, s_size)
            weight = leading(w, w_length, &w_exponent)
            w_exponent += 64 * weights_low
            result[0] = scaled(weight, w_exponent)
            if sign_of(w[w_size - 1] | q[q_size - 1]) or (not w_length and (s_length or q_length)):
                possible = False
            if not w_length:
                result[cells] = result[2 * cells] = result[3 * cells] = NAN
            else:
                value = leading(s, s_length, &exponent) / weight
                value = scaled(value, exponent + 64 * sums_low - w_exponent)
                result[cells] = -value if sign_of(signed_sum[s_size - 1]) else value
                memset(spread, 0, 2 * size * sizeof(limb))
                add_product(spread + wq_at, w, w_length, q, q_length)
                add_product(square + ss_at, s, s_length, s, s_length)
                add_shifted(spread, size, square, size, 0, <limb>-1)
                if sign_of(spread[size - 1]):
                    possible = False
                value = leading(spread, length(spread, size), &exponent) / (weight * weight)
                exponent += 64 * low - 2 * w_exponent
                result[2 * cells] = scaled(value, exponent)
                result[3 * cells] = scaled(sqrt(value * (1 + (exponent & 1))), exponent >> 1)
            w, signed_sum, q, result = w + w_size, signed_sum + s_size, q + q_size, result + 1
    free(spread)
    return possible


cdef inline Py_ssize_t length(const limb* number, Py_ssize_t size) noexcept nogil:
    while size and not number[size - 1]:
        size -= 1
    return size
