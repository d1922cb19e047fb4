"""The two loops of a joint Gaussian: exact sums of products, and distances under a covariance."""

import numpy as np

from libc.math cimport isfinite, isnan, log, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from deciban.kernels.limbs cimport BIAS, add_product, add_shifted, limb, sign_of
from deciban.kernels.machine cimport lowest_bit
from deciban.kernels.vectors cimport add_multiple


cdef struct Factor:
    # A float as an odd whole number times 2^exponent. `top` is an exponent that it stays under.
    limb whole, sign
    int exponent, top


cdef inline Factor take_apart(double value) noexcept nogil:
    cdef limb bits, whole
    memcpy(&bits, &value, 8)
    cdef int exponent = bits >> 52 & 2047, zeros
    whole = bits & ((1ULL << 52) - 1) | <limb>(exponent != 0) << 52
    zeros, exponent = lowest_bit(whole | 1ULL << 52), max(exponent, 1) - BIAS
    return Factor(whole >> zeros, sign_of(bits), exponent + zeros, exponent + 53)


cdef (int, int) find_range(const double* values, Py_ssize_t count) except *:
    """Exponents between which the set bits of 1 and of all the values lie."""
    cdef int least = 0, most = 1
    cdef Py_ssize_t i
    cdef Factor factor
    for i in range(count):
        if not isfinite(values[i]):
            raise ValueError("a number is not finite")
        if values[i]:
            factor = take_apart(values[i])
            least, most = min(least, factor.exponent), max(most, factor.top)
    return least, most


def sum_products(const double[:, ::1] terms, const int32_t[::1] codes, Py_ssize_t classes, const double[::1] weights):
    """For each class and each j <= i in turn, the sum of weight x terms[i] x terms[j], as a block of `moments`."""
    cdef Py_ssize_t row, i, j, rows = terms.shape[0], width = terms.shape[1]
    if not rows == codes.shape[0] == weights.shape[0] > 0 or not width:
        raise ValueError("one class and one weight a row are needed")
    if not 0 <= np.min(codes) <= np.max(codes) < classes:
        raise IndexError("a class is out of range")
    cdef (int, int) of_terms = find_range(&terms[0, 0], rows * width), of_weights = find_range(&weights[0], rows)
    cdef int low = (2 * of_terms[0] + of_weights[0]) >> 6, shift
    cdef Py_ssize_t size = ((2 * of_terms[1] + of_weights[1] + int(rows).bit_length()) >> 6) + 1 - low
    result = np.zeros((classes, width * (width + 1) // 2, size), np.uint64)
    cdef limb[:, :, ::1] sums = result
    cdef limb[::1] room = np.empty(width * sizeof(Factor) // 8, np.uint64)
    cdef Factor* factors = <Factor*>&room[0]
    cdef Factor weight
    cdef limb weighted[2]
    cdef limb product[3]
    cdef limb* line
    with nogil:
        for row in range(rows):
            weight = take_apart(weights[row])
            for i in range(width if weight.whole else 0):
                factors[i] = take_apart(terms[row, i])
                if not factors[i].whole:
                    continue
                weighted[0] = 0
                add_product(weighted, &weight.whole, 1, &factors[i].whole, 1)
                line, shift = &sums[codes[row], i * (i + 1) // 2, 0], weight.exponent + factors[i].exponent - 64 * low
                for j in range(i + 1):
                    if factors[j].whole:
                        product[0] = product[1] = 0
                        add_product(product, &factors[j].whole, 1, weighted, 2)
                        add_shifted(line + j * size, size, product, 3, shift + factors[j].exponent,
                                    factors[i].sign ^ factors[j].sign)
    return result, low


cdef double factorise(double* factor, const double* covariance, Py_ssize_t width, const int64_t* given,
                      Py_ssize_t size) noexcept nogil:
    """Cholesky's upper triangle for the `given` columns, with its diagonal inverted. Returns the log determinant."""
    cdef Py_ssize_t i, j
    cdef double total = 0
    cdef double* line
    for i in range(size):
        line = factor + i * size
        for j in range(i, size):
            line[j] = covariance[given[i] * width + given[j]]
        for j in range(i):
            add_multiple(line + i, -factor[j * size + i], factor + j * size + i, size - i)
        line[i] = max(line[i], 1e-14 * covariance[given[i] * (width + 1)])
        total += log(line[i])
        line[i] = 1 / sqrt(line[i])
        for j in range(i + 1, size):
            line[j] *= line[i]
    return total


cdef void whiten(double* points, const double* factor, Py_ssize_t size, Py_ssize_t count) noexcept nogil:
    """Turn points, as [size, count], so that the factor's covariance becomes the identity."""
    cdef Py_ssize_t i, j
    for i in range(size):
        for j in range(i):
            add_multiple(points + i * count, -factor[j * size + i], points + j * count, count)
        for j in range(count):
            points[i * count + j] *= factor[i * size + i]


def distances(const double[:, ::1] values, const double[:, ::1] means, const double[:, :, ::1] covariances,
              const int32_t[::1] codes):
    """Returns, as [3, rows, classes], for the columns that each row has:

        its squared Mahalanobis distance from each class's mean
        the log determinant of the class's covariance
        if all classes share one covariance, the inner product of its offsets from that mean and from that of codes[row]

    A gap is NaN. Neighbouring rows with the same gaps share most of the work.
    """
    cdef Py_ssize_t rows = values.shape[0], width = values.shape[1], classes = means.shape[0]
    cdef bint is_shared = covariances.shape[0] == 1
    if not (means.shape[1] == covariances.shape[1] == covariances.shape[2] == width > 0 and codes.shape[0] == rows):
        raise ValueError("the shapes differ")
    if covariances.shape[0] not in (1, classes) or np.asarray(codes).view(np.uint32).max(initial=0) >= classes:
        raise IndexError("a class is out of range")
    result = np.zeros((3, rows, classes))
    cdef double[:, :, ::1] out = result
    cdef double[:, ::1] factors = np.empty((covariances.shape[0], width * width))
    cdef double[::1] logs = np.empty(covariances.shape[0]), centres = np.empty(width * classes)
    cdef double[::1] points = np.empty(width * 64)
    cdef int64_t[::1] given = np.empty(width, np.int64)
    cdef Py_ssize_t i, j, c, count, size = 0, top = 0
    cdef double offset, own
    with nogil:
        while top < rows:
            if not (top and has_same_gaps(&values[top, 0], &values[top - 1, 0], width)):
                size = 0
                for j in range(width):
                    given[size] = j
                    size += not isnan(values[top, j])
                for c in range(covariances.shape[0]):
                    logs[c] = factorise(&factors[c, 0], &covariances[c, 0, 0], width, &given[0], size)
                for j in range(size):
                    for c in range(classes):
                        centres[j * classes + c] = means[c, given[j]]
                if is_shared:
                    whiten(&centres[0], &factors[0, 0], size, classes)
            count = 1
            while count < min(64, rows - top) and has_same_gaps(&values[top, 0], &values[top + count, 0], width):
                count += 1
            for c in range(covariances.shape[0]):
                for j in range(size):
                    for i in range(count):
                        points[j * count + i] = values[top + i, given[j]] - (0 if is_shared else centres[j * classes + c])
                whiten(&points[0], &factors[c, 0], size, count)
                for j in range(0 if is_shared else size):
                    for i in range(count):
                        out[0, top + i, c] += points[j * count + i] * points[j * count + i]
            for i in range(count):
                for c in range(classes):
                    out[1, top + i, c] = logs[0 if is_shared else c]
                for j in range(size if is_shared else 0):
                    own = points[j * count + i] - centres[j * classes + codes[top + i]]
                    for c in range(classes):
                        offset = points[j * count + i] - centres[j * classes + c]
                        out[0, top + i, c] += offset * offset
                        out[2, top + i, c] += offset * own
            top += count
    return result


cdef inline bint has_same_gaps(const double* first, const double* second, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(width):
        if (first[j] != first[j]) != (second[j] != second[j]):
            return False
    return True
