"""The evidence of a value when its own row is taken out of the counts. `likelihoods/discrete.py` has the formula."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from deciban.kernels.vectors cimport take_logs

cdef enum:
    BLOCK = 512

cdef double TINY = 1e-300


def score(const double[:, ::1] counts, const double[::1] everyone, const int64_t[::1] which, const double[::1] totals,
          double unit, double m, const int32_t[::1] own, const double[::1] copies, const int32_t[:, ::1] candidates=None):
    """Logs as [rows, candidates], or for all classes, and which rows have evidence.

    Row i has the counts[which[i]], whose sum is everyone[which[i]]. Its `copies` are taken out of its `own` class.
    """
    cdef Py_ssize_t row, i, c, rows = which.shape[0], classes = counts.shape[1]
    cdef Py_ssize_t width = classes if candidates is None else candidates.shape[1]
    cdef double total = 0, taken, spared, whole, scale, own_lift
    cdef const double* of_value
    cdef bint every = candidates is None
    if not (own.shape[0] == copies.shape[0] == rows and totals.shape[0] == classes and everyone.shape[0] == counts.shape[0]):
        raise ValueError("the lengths differ")
    if not every and candidates.shape[0] != rows:
        raise ValueError("the lengths differ")
    for row in range(rows):
        if not (0 <= which[row] < counts.shape[0] and 0 <= own[row] < classes):
            raise IndexError(row)
        for i in range(0 if every else width):
            if not 0 <= candidates[row, i] < classes:
                raise IndexError(candidates[row, i])
    result = np.empty((rows, width)), np.empty(rows, bool)
    cdef double[:, ::1] logs = result[0]
    cdef uint8_t[::1] known = result[1]
    cdef double[::1] inverse = np.empty(classes)
    cdef Py_ssize_t done = 0
    with nogil:
        for c in range(classes):
            total += totals[c] / unit + 0.5
            inverse[c] = 1 / (totals[c] / unit + 0.5)
        for row in range(rows):
            c, of_value = own[row], &counts[which[row], 0]
            taken, spared = min(copies[row], of_value[c]), min(copies[row], totals[c])
            whole, scale = total - spared / unit, 1 / (max(everyone[which[row]] - taken, 0) + m)
            own_lift = ((of_value[c] - taken) * whole / ((totals[c] - spared) / unit + 0.5) + m) * scale
            known[row] = everyone[which[row]] - taken > 1e-9 * copies[row]
            if not known[row]:
                for i in range(width):
                    logs[row, i] = 1
            elif every:
                for i in range(width):
                    logs[row, i] = (of_value[i] * whole * inverse[i] + m) * scale
                logs[row, c] = own_lift
            else:
                for i in range(width):
                    c = candidates[row, i]
                    logs[row, i] = own_lift if c == own[row] else (of_value[c] * whole * inverse[c] + m) * scale
            if (row + 1 - done) * width >= BLOCK or row + 1 == rows:
                take_logs(&logs[done, 0], &logs[done, 0], (row + 1 - done) * width)
                done = row + 1
    return result


def sum_losses(const double[::1] rows, const double[::1] own, const double[::1] everyone, const double[::1] shares,
               const double[::1] choices):
    """For each choice of m, minus the sum over cells of rows x log((own + m share) / (everyone + m))."""
    cdef Py_ssize_t choice, block, first, i, size, count = rows.shape[0]
    cdef double odds[BLOCK]
    cdef double parts[4]
    cdef double m
    if not own.shape[0] == everyone.shape[0] == shares.shape[0] == count:
        raise ValueError("the lengths differ")
    result = np.zeros(choices.shape[0])
    cdef double[::1] losses = result
    with nogil:
        for choice in range(choices.shape[0]):
            m = choices[choice]
            parts[:] = [0, 0, 0, 0]
            for block in range((count + BLOCK - 1) // BLOCK):
                first = block * BLOCK
                size = min(count - first, <Py_ssize_t>BLOCK)
                for i in range(size):
                    odds[i] = max((own[first + i] + m * shares[first + i]) / (everyone[first + i] + m), TINY)
                take_logs(odds, odds, size)
                for i in range(size):
                    parts[i & 3] += odds[i] * rows[first + i]
            losses[choice] = -(parts[0] + parts[1] + parts[2] + parts[3])
    return result
