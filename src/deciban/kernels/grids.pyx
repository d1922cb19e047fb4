"""Sums and products between a matrix of rows and a [classes, features] grid."""

import numpy as np

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from deciban.kernels.machine cimport fetch_ahead


cdef extern from "grids.h" nogil:
    void add_scaled_runs(double* sums, const double** runs, const double* factors, size_t many, size_t count)


cdef enum:
    BATCH = 32

ctypedef fused number:
    double
    float
    int64_t
    int32_t
    uint8_t

ctypedef fused index:
    int32_t
    int64_t


def add_dense(const number[:, :] values, const int32_t[::1] codes, const double[::1] weights,
              double[:, ::1] grid, int first):
    """grid[c - first] += weight x row, for the rows whose class c has a place in the grid."""
    cdef Py_ssize_t row, column, code, rows = values.shape[0], columns = values.shape[1]
    cdef double weight
    if grid.shape[1] != columns or codes.shape[0] != rows or (weights is not None and weights.shape[0] != rows):
        raise ValueError("the arrays differ in shape")
    with nogil:
        for row in range(rows):
            code = codes[row] - first
            if 0 <= code < grid.shape[0]:
                weight = 1 if weights is None else weights[row]
                for column in range(columns):
                    grid[code, column] += weight * values[row, column]


def add_sparse(const index[::1] starts, const index[::1] columns, const number[::1] values,
               const int32_t[::1] codes, const double[::1] weights, double[:, ::1] grid, int first):
    """`add_dense` for compressed rows. Returns False if they are malformed."""
    cdef Py_ssize_t row, i, code, rows = codes.shape[0], stored = min(columns.shape[0], values.shape[0])
    cdef double weight
    cdef double* counts
    if starts.shape[0] != rows + 1 or (weights is not None and weights.shape[0] != rows):
        return False
    with nogil:
        for row in range(rows):
            code = codes[row] - first
            if not 0 <= code < grid.shape[0]:
                continue
            if starts[row] < 0 or starts[row + 1] > stored:
                with gil:
                    return False
            weight, counts = 1 if weights is None else weights[row], &grid[code, 0]
            for i in range(starts[row], starts[row + 1]):
                if <size_t>columns[i] >= <size_t>grid.shape[1]:
                    with gil:
                        return False
                counts[columns[i]] += weight * values[i]
    return True


def dot_sparse(const index[::1] starts, const index[::1] columns, const number[::1] values,
               const double[:, :] grid, double[:, ::1] out):
    """out[row, c] += the sum of value x grid[c, column]. Returns False if the rows are malformed."""
    cdef Py_ssize_t row, i, code, classes = grid.shape[0], stored = min(columns.shape[0], values.shape[0])
    cdef bint together = grid.strides[0] == sizeof(double)
    cdef double* sums
    cdef const double* runs[BATCH]
    cdef double factors[BATCH]
    cdef Py_ssize_t waiting
    if starts.shape[0] != out.shape[0] + 1 or out.shape[1] != classes:
        return False
    with nogil:
        for row in range(out.shape[0]):
            if starts[row] < 0 or starts[row + 1] > stored:
                with gil:
                    return False
            sums = &out[row, 0]
            waiting = 0
            for i in range(starts[row], starts[row + 1]):
                if <size_t>columns[i] >= <size_t>grid.shape[1]:
                    with gil:
                        return False
                if not together:
                    for code in range(classes):
                        sums[code] += values[i] * grid[code, columns[i]]
                    continue
                # A batch of runs is asked for before any is read, so that their cache misses overlap.
                runs[waiting], factors[waiting] = &grid[0, columns[i]], values[i]
                fetch_ahead(runs[waiting])
                fetch_ahead(runs[waiting] + classes // 2)
                fetch_ahead(runs[waiting] + classes - 1)
                waiting += 1
                if waiting == BATCH:
                    add_scaled_runs(sums, runs, factors, waiting, classes)
                    waiting = 0
            add_scaled_runs(sums, runs, factors, waiting, classes)
    return True


def repeating_logs(const double[::1] numbers, double[::1] out):
    """The logs of numbers among which a few values recur, as they do among smoothed counts."""
    cdef uint64_t known[256]
    cdef double logs[256]
    cdef uint64_t bits, slot
    cdef Py_ssize_t i
    with nogil:
        for i in range(256):
            known[i], logs[i] = 0, -INFINITY
        for i in range(min(numbers.shape[0], out.shape[0])):
            memcpy(&bits, &numbers[i], 8)
            slot = (bits * 0x9E3779B97F4A7C15ULL) >> 56
            if known[slot] != bits:
                known[slot], logs[slot] = bits, log(numbers[i])
            out[i] = logs[slot]


def places(const uint64_t[::1] keys, const int64_t[::1] directory, int shift, const uint64_t[::1] wanted):
    """The place of each wanted key among sorted `keys`, or -1. Keys with top bits b start at directory[b]."""
    cdef Py_ssize_t i, at, stop
    if not 0 < shift < 64 or <uint64_t>directory.shape[0] != (<uint64_t>1 << (64 - shift)) + 1:
        raise ValueError("the directory doesn't fit the shift")
    result = np.empty(wanted.shape[0], np.int64)
    cdef int64_t[::1] out = result
    with nogil:
        for i in range(wanted.shape[0]):
            at, stop = directory[wanted[i] >> shift], min(directory[(wanted[i] >> shift) + 1], keys.shape[0])
            while 0 <= at < stop and keys[at] != wanted[i]:
                at += 1
            out[i] = at if 0 <= at < stop else -1
    return result


def dot_cells(const int64_t[::1] offsets, const int64_t[::1] features, const double[::1] values,
              const int64_t[::1] starts, const int32_t[::1] owners, const double[::1] terms, double[:, ::1] out):
    """`dot_sparse` for a sparse grid, in which feature f has the cells from starts[f]. Feature -1 has none."""
    cdef Py_ssize_t row, i, j, feature, classes = out.shape[1], cells = min(owners.shape[0], terms.shape[0])
    cdef bint sound = offsets.shape[0] == out.shape[0] + 1
    cdef double* sums
    cdef double value
    with nogil:
        for row in range(out.shape[0] if sound else 0):
            sums = &out[row, 0]
            for i in range(max(offsets[row], 0), min(offsets[row + 1], features.shape[0], values.shape[0])):
                feature, value = features[i], values[i]
                if not 0 <= feature < starts.shape[0] - 1 or value == 0:
                    continue
                for j in range(max(starts[feature], 0), min(starts[feature + 1], cells)):
                    if <size_t>owners[j] < <size_t>classes:
                        sums[owners[j]] += value * terms[j]
    if not sound:
        raise ValueError("the offsets don't fit the rows")
