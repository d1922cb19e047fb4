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


def leaders(const double[:, ::1] scores, const double[::1] starts, const int64_t[::1] order,
            const int64_t[::1] skipped, Py_ssize_t count):
    """For each row, the `count` places in `order`, other than the skipped one, with the best starts + scores.

    Of places that are level but for rounding, the earlier are taken.
    """
    cdef Py_ssize_t row, place, at, size, classes = scores.shape[1]
    cdef double score
    if not (starts.shape[0] == order.shape[0] == classes > count > 0 and skipped.shape[0] == scores.shape[0]):
        raise ValueError("the shapes differ")
    if not 0 <= np.min(order) <= np.max(order) < classes:
        raise IndexError("the order is not one of the classes")
    result = np.empty((scores.shape[0], count), np.int64)
    cdef int64_t[:, ::1] places = result
    cdef double[::1] best = np.empty(count)
    with nogil:
        for row in range(scores.shape[0]):
            size = 0
            for place in range(classes):
                score = starts[order[place]] + scores[row, order[place]]
                if place == skipped[row] or (size == count and not score > best[count - 1] + 1e-9):
                    continue
                size = min(size + 1, count)
                at = size - 1
                while at and score > best[at - 1] + 1e-9:
                    best[at], places[row, at] = best[at - 1], places[row, at - 1]
                    at -= 1
                best[at], places[row, at] = score, place
    return result
