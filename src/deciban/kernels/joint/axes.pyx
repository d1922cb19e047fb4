"""Places a column's cells among a few keys.

A key is a whole number. Those of numbers sort as the numbers do, and all others lie from OTHERS up. A number is
rounded towards zero on two grids, and takes the finer result:

    even       steps of one size, which doubles with each `level`
    relative   steps that grow with the number: its lowest `dropped` bits are cleared

Each step of a grid is a union of steps of the finer ones, so a rounded number can be rounded again.
"""

import numpy as np

from libc.math cimport isnan
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

cdef uint64_t SIGN = 1ULL << 63
cdef uint64_t FIRST_OTHER = 0xFFF8ULL << 48

OTHERS = np.uint64(FIRST_OTHER)
#: The slot of a cell whose key is not among the keys.
UNKNOWN = 255
#: From these on, all numbers of one sign round alike.
COARSEST = 2100, 63


cdef inline uint64_t size_of(uint64_t key) noexcept nogil:
    """The bits of a number's absolute value."""
    return key ^ SIGN if key & SIGN else ~key ^ SIGN


cdef inline uint64_t with_size(uint64_t key, uint64_t size) noexcept nogil:
    return size | SIGN if key & SIGN else ~size ^ SIGN


cdef inline double value_of(uint64_t key) noexcept nogil:
    cdef uint64_t bits = key ^ SIGN if key & SIGN else ~key
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline uint64_t rounded(uint64_t key, int level, int dropped) noexcept nogil:
    cdef uint64_t size = size_of(key), even
    cdef int below = level - max(<int>(size >> 52), 1)
    if key >= FIRST_OTHER or below <= 0:
        return key
    even = size >> below << below if below <= 52 else 0
    return with_size(key, max(even, size >> dropped << dropped))


def keys_of(const double[:] values, const uint64_t[:] others):
    """The key of each value. A NaN takes its key from `others`."""
    cdef Py_ssize_t i
    cdef uint64_t bits
    cdef double value
    if others.shape[0] not in (1, values.shape[0]):
        raise ValueError("the lengths differ")
    result = np.empty(values.shape[0], np.uint64)
    cdef uint64_t[::1] keys = result
    with nogil:
        for i in range(values.shape[0]):
            value = values[i] + 0.0  # adding zero turns -0.0 into 0.0
            memcpy(&bits, &value, 8)
            keys[i] = others[i if others.shape[0] > 1 else 0] if isnan(value) else ~bits if bits & SIGN else bits | SIGN
    return result


cdef bint fits(const uint64_t[::1] keys, int level, int dropped, Py_ssize_t most) noexcept nogil:
    """Whether sorted numbers round to at most so many keys."""
    cdef Py_ssize_t i
    cdef uint64_t key, last = FIRST_OTHER
    for i in range(keys.shape[0]):
        key = rounded(keys[i], level, dropped)
        most -= key != last
        last = key
        if most < 0:
            return False
    return True


def coarsen(const uint64_t[::1] keys, grid, most):
    """Round the sorted keys of numbers. Returns the distinct results, and the grid as (level, dropped).

    That is the finest from `grid` on at which the even steps in use, and the relative ones, are within `most`.
    """
    cdef int found[2]
    cdef int which, low, high, middle, top_level = COARSEST[0], top_dropped = COARSEST[1]
    cdef Py_ssize_t i, limit, count = 0
    for which in range(2):
        low, high, limit = grid[which], COARSEST[which], most[which]
        if not 0 <= low <= high:
            raise ValueError("an impossible grid")
        middle = low
        with nogil:
            while low < high:
                if fits(keys, top_level if which else middle, middle if which else top_dropped, limit):
                    high = middle
                else:
                    low = middle + 1
                middle = (low + high) // 2
        found[which] = low
    result = np.empty(keys.shape[0], np.uint64)
    cdef uint64_t[::1] out = result
    with nogil:
        for i in range(keys.shape[0]):
            out[count] = rounded(keys[i], found[0], found[1])
            count += count == 0 or out[count] != out[count - 1]
    return result[:count].copy(), (found[0], found[1])


def place(const uint64_t[::1] cells, const uint64_t[::1] keys, int level, int dropped, bint nearest):
    """The slot of each cell among sorted keys. With `nearest`, a number that has none takes its neighbour's."""
    cdef Py_ssize_t i, at, half, left, count = keys.shape[0]
    cdef uint64_t key
    if count >= UNKNOWN - 1 or not 0 <= dropped < 64:
        raise ValueError("an impossible axis")
    result = np.full(cells.shape[0], UNKNOWN, np.uint8)
    cdef uint8_t[::1] slots = result
    with nogil:
        for i in range(cells.shape[0] if count else 0):
            key, at, left = rounded(cells[i], level, dropped), 0, count
            while left > 1:
                half = left // 2
                at += half * (keys[at + half] <= key)
                left -= half
            if keys[at] == key:
                slots[i] = at
            elif nearest and key < FIRST_OTHER and keys[0] < FIRST_OTHER:
                if at + 1 < count and keys[at + 1] < FIRST_OTHER:
                    at += value_of(cells[i]) >= value_of(keys[at]) / 2 + value_of(keys[at + 1]) / 2
                slots[i] = at
    return result


def spans(const uint64_t[::1] keys, int level, int dropped):
    """For the keys of numbers, as [keys, 2]: the end of each one's step that is nearer to zero, and the other."""
    cdef Py_ssize_t i
    cdef uint64_t size, far
    cdef int below
    if not 0 <= dropped < 64:
        raise ValueError("an impossible axis")
    result = np.empty((keys.shape[0], 2))
    cdef double[:, ::1] ends = result
    for i in range(keys.shape[0]):
        size = far = size_of(keys[i])
        below = level - max(<int>(size >> 52), 1)
        if below > 0:
            far = ((size >> below) + 1) << below if below <= 52 else <uint64_t>min(level - 52, 2047) << 52
            far = min(far, ((size >> dropped) + 1) << dropped, (2047ULL << 52) - 1)
        ends[i, 0], ends[i, 1] = value_of(keys[i]), value_of(with_size(keys[i], far))
    return result
