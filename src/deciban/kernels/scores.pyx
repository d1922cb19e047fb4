"""From evidence to probabilities."""

import numpy as np

from libc.math cimport INFINITY, NAN, exp, log
from libc.stdint cimport int64_t, uint8_t


def joint(const double[:, ::1] evidence, const uint8_t[::1] known, const double[:, ::1] starts,
          const int64_t[::1] order):
    """starts[known] + evidence, with the classes put in `order`. `starts` is in that order already."""
    cdef Py_ssize_t row, c, rows = evidence.shape[0], classes = evidence.shape[1]
    if known.shape[0] != rows or order.shape[0] != classes or starts.shape[0] != 2 or starts.shape[1] != classes:
        raise ValueError("the shapes differ")
    for c in range(classes):
        if not 0 <= order[c] < classes:
            raise IndexError(order[c])
    result = np.empty((rows, classes))
    cdef double[:, ::1] out = result
    with nogil:
        for row in range(rows):
            for c in range(classes):
                out[row, c] = starts[known[row] != 0, c] + evidence[row, order[c]]
    return result


def normalise(double[:, ::1] scores, bint logs):
    """Turn scores into probabilities, or their logs, in place.

    A row in which every class is ruled out becomes NaN. Returns the first such row, or -1.
    """
    cdef Py_ssize_t row, c, undefined = -1, classes = scores.shape[1]
    cdef double best, total, part
    with nogil:
        for row in range(scores.shape[0]):
            best, total = -INFINITY, 0
            for c in range(classes):
                best = max(best, scores[row, c])
            if best == -INFINITY:
                best = NAN
                undefined = row if undefined < 0 else undefined
            for c in range(classes):
                scores[row, c] -= best
                part = exp(scores[row, c])
                total += part
                if not logs:
                    scores[row, c] = part
            part = log(total) if logs else total
            for c in range(classes):
                scores[row, c] = scores[row, c] - part if logs else scores[row, c] / part
    return undefined
