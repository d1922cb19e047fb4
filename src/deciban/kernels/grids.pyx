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
