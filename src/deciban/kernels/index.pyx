"""Finds features among sorted cells, through a directory of the keys' top bits."""

import numpy as np

from libc.stdint cimport int32_t, uint32_t, uint64_t

from deciban.kernels.machine cimport bits_for, fetch_ahead

cdef enum:
    AHEAD = 20


cdef class Index:
    def __cinit__(self, const uint64_t[::1] keys, const int32_t[::1] owners, const double[:, ::1] values):
        cdef Py_ssize_t i, count = keys.shape[0]
        cdef uint32_t largest = 0, total = 0
        if owners.shape[0] != count or values.shape[0] != count or not values.shape[1] or count >> 32:
            raise ValueError("the arrays of a table do not match")
        self.keys, self.owners, self.values, self.shift = keys, owners, values, 64 - bits_for(count)
        self.directory = np.zeros((<Py_ssize_t>1 << bits_for(count)) + 1, np.uint32)
        cdef uint32_t* directory = &self.directory[0]
        cdef int shift = self.shift
        with nogil:
            for i in range(count):
                directory[(keys[i] >> shift) + 1] += 1
                largest = max(largest, <uint32_t>owners[i])
            for i in range(self.directory.shape[0]):
                total += directory[i]
                directory[i] = total
        self.classes = <Py_ssize_t>largest + 1

    cdef Py_ssize_t find(self, const uint64_t* wanted, Py_ssize_t count, Found* found) noexcept nogil:
        """List the wanted features that are here. Each passes three stages, so that memory is fetched ahead."""
        cdef const uint32_t* directory = &self.directory[0]
        cdef const uint64_t* keys = &self.keys[0]
        cdef const int32_t* owners = &self.owners[0]
        cdef const double* values = &self.values[0, 0]
        cdef Py_ssize_t i, j, low, high, middle, below, equal, size = 0, width = self.values.shape[1]
        cdef Py_ssize_t cells = self.keys.shape[0]
        cdef int shift = self.shift
        cdef uint64_t key
        for i in range(-2 * AHEAD, count):
            if i + 2 * AHEAD < count:
                fetch_ahead(directory + (wanted[i + 2 * AHEAD] >> shift))
            if 0 <= i + AHEAD < count:
                j = i + AHEAD
                found[j].start, found[j].stop = directory[wanted[j] >> shift], directory[(wanted[j] >> shift) + 1]
                fetch_ahead(keys + found[j].start)
                fetch_ahead(keys + max(<Py_ssize_t>found[j].start + 3, <Py_ssize_t>found[j].stop - 1))
            if i < 0:
                continue
            key, low, high = wanted[i], found[i].start, found[i].stop
            if high - low <= 4 and low + 4 <= cells:
                # Counting takes no branch that could be mispredicted. The next buckets have only larger keys.
                below = equal = 0
                for j in range(4):
                    below += keys[low + j] < key
                    equal += keys[low + j] == key
                low += below
                high = low + equal
            elif low == high or not keys[low] == keys[high - 1] == key:
                while high - low > 8 and keys[low] != key:
                    middle = (low + high) // 2
                    if keys[middle] < key:
                        low = middle + 1
                    else:
                        high = middle + 1
                high = found[i].stop
                while low < high and keys[low] < key:
                    low += 1
                while low < high and keys[high - 1] != key:
                    high -= 1
            if size < AHEAD:
                fetch_ahead(owners + low)
                fetch_ahead(values + low * width)
            found[size].place, found[size].start, found[size].stop = i, low, high
            size += low < high
        return size
