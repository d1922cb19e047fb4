"""A histogram's bins as ranks: their edges, their counts, the smoothing of those, and the rank of a value."""

import numpy as np

from libc.float cimport DBL_MAX
from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from deciban.kernels.vectors cimport add_multiple

cdef enum:
    # So many searches go down together, so that none waits for its last comparison.
    TOGETHER = 16

cdef uint64_t SIGN = <uint64_t>1 << 63


cdef inline uint64_t order_bits(double value) noexcept nogil:
    cdef uint64_t bits
    value += 0.0  # -0 becomes 0
    memcpy(&bits, &value, 8)
    return bits ^ (<uint64_t>(<int64_t>bits >> 63) | SIGN)


cdef inline double find_value(uint64_t bits) noexcept nogil:
    """The inverse of `order_bits`. Bits that lie below every number give the lowest."""
    cdef double value
    bits ^= <uint64_t>(<int64_t>~bits >> 63) | SIGN
    memcpy(&value, &bits, 8)
    return value if value >= -DBL_MAX else -DBL_MAX


def list_keys(const double[:] values):
    """Whole numbers that sort as the values do."""
    cdef Py_ssize_t i
    result = np.empty(values.shape[0], np.uint64)
    cdef uint64_t[::1] keys = result
    with nogil:
        for i in range(values.shape[0]):
            keys[i] = order_bits(values[i])
    return result


def list_edges(const uint64_t[::1] keys, int dropped):
    """The lowest value of each distinct one of some sorted keys, which lack their lowest `dropped` bits."""
    cdef Py_ssize_t i, count = 0
    result = np.empty(keys.shape[0])
    cdef double[::1] edges = result
    with nogil:
        for i in range(keys.shape[0]):
            edges[count] = find_value(keys[i] << dropped)
            count += i + 1 == keys.shape[0] or keys[i] != keys[i + 1]
    return result[:count]


def sum_bins(const uint64_t[::1] keys, const double[:, ::1] values):
    """The rows in each bin of a table."""
    cdef Py_ssize_t i, at = 0, count = keys.shape[0]
    cdef double total = 0
    cdef bint ends
    if count != values.shape[0] or not values.shape[1]:
        raise ValueError("the arrays of a table do not match")
    result = np.empty(count)
    cdef double[::1] rows = result
    with nogil:
        for i in range(count):
            rows[at] = total = total + values[i, 0]
            ends = (i + 1 == count) | (keys[i] != keys[min(i + 1, count - 1)])
            at, total = at + ends, total * (1 - ends)
    return result[:at]


def sum_ranks(const uint64_t[::1] keys, const int32_t[::1] owners, const double[:, ::1] values, const int64_t[::1] ranks,
              Py_ssize_t size, Py_ssize_t classes):
    """A table's counts as [size, classes], where `ranks` has the rank of each of its bins."""
    cdef Py_ssize_t i, at = -1
    if not keys.shape[0] == owners.shape[0] == values.shape[0] or not values.shape[1]:
        raise ValueError("the arrays of a table do not match")
    result = np.zeros((size, classes))
    cdef double[:, ::1] counts = result
    with nogil:
        for i in range(keys.shape[0]):
            at += (i == 0) | (keys[i] != keys[max(i - 1, 0)])
            if at >= ranks.shape[0] or <size_t>ranks[at] >= <size_t>size or <size_t>owners[i] >= <size_t>classes:
                with gil:
                    raise IndexError(i)
            counts[ranks[at], owners[i]] += values[i, 0]
    return result


def rank_bins(Py_ssize_t bins, Py_ssize_t most, const int64_t[::1] openers):
    """The rank of each bin. Beyond `most` bins neighbours share one, but each of the `openers` starts another."""
    cdef Py_ssize_t i, rank = 0, rest = 0, opened = 0
    result = np.empty(bins, np.int64)
    cdef int64_t[::1] ranks = result
    for i in range(bins):
        if opened < openers.shape[0] and openers[opened] == i:
            opened += 1
        ranks[i] = i if bins <= most else rank + opened
        rest += most
        if rest >= bins:
            rank, rest = rank + 1, rest - bins
    return result


def smooth(const double[:, ::1] counts, const int64_t[::1] cuts, double step):
    """Spread counts of [ranks, classes] by a Gaussian in which ranks are `step` deviations apart, never across a cut."""
    cdef Py_ssize_t part, rank, c, low, high, reach = 0, ranks = counts.shape[0], classes = counts.shape[1]
    for part in range(cuts.shape[0] - 1):
        if not 0 <= cuts[part] <= cuts[part + 1] <= ranks:
            raise ValueError("the cuts lie outside the ranks")
    result = np.empty((ranks, classes))
    cdef double[:, ::1] out = result
    cdef double[::1] kernel = np.zeros(2 * ranks + 1), sums = np.zeros(ranks + 1)
    with nogil:
        while reach < ranks and reach * step < 6:
            kernel[ranks - reach] = kernel[ranks + reach] = exp(-0.5 * (reach * step) ** 2)
            reach += 1
        for c in range(classes):
            for part in range(cuts.shape[0] - 1):
                for rank in range(cuts[part], cuts[part + 1]):
                    if counts[rank, c]:
                        low, high = max(rank - reach + 1, cuts[part]), min(rank + reach, cuts[part + 1])
                        add_multiple(&sums[low], counts[rank, c], &kernel[ranks + low - rank], max(high - low, 0))
            for rank in range(ranks):
                out[rank, c], sums[rank] = sums[rank], 0
    return result


def place(const double[:] values, int dropped, const double[::1] edges, const int64_t[::1] ranks, double of_gap):
    """The rank of each value's bin, and which values lie in none. Those are put between ranks, or at an end."""
    cdef Py_ssize_t group, first, i, at, half, left, size, count = edges.shape[0]
    cdef Py_ssize_t found[TOGETHER]
    cdef double lowest[TOGETHER]
    cdef double value
    if ranks.shape[0] != count or not 0 <= dropped < 64:
        raise ValueError("the bins do not match")
    result = np.zeros(values.shape[0]), np.zeros(values.shape[0], bool)
    cdef double[::1] places = result[0]
    cdef uint8_t[::1] unseen = result[1]
    with nogil:
        for group in range((values.shape[0] + TOGETHER - 1) // TOGETHER):
            first = group * TOGETHER
            size, left = min(values.shape[0] - first, <Py_ssize_t>TOGETHER), count
            for i in range(TOGETHER):
                found[i], lowest[i] = 0, find_value(order_bits(values[first + min(i, size - 1)]) >> dropped << dropped)
            while left > 1:
                half = left // 2
                for i in range(TOGETHER):
                    found[i] += half & -<Py_ssize_t>(edges[found[i] + half] <= lowest[i])
                left -= half
            for i in range(size):
                at, value = found[i], lowest[i]
                if values[first + i] != values[first + i]:
                    places[first + i] = of_gap
                elif count:
                    places[first + i], unseen[first + i] = ranks[at], value != edges[at]
                    # Halved, so that no difference overflows.
                    if at + 1 < count and value / 2 > edges[at] / 2:
                        places[first + i] += (ranks[at + 1] - ranks[at]) * min(
                            (value / 2 - edges[at] / 2) / (edges[at + 1] / 2 - edges[at] / 2), 1
                        )
    return result
