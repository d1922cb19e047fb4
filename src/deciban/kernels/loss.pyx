"""The log loss of rows under the weights, with its gradient and curvature, in one pass over their channels."""

import numpy as np

from libc.math cimport exp, log, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from deciban.kernels.vectors cimport add_difference, add_squared_difference, dot_rows

# The curvature is the covariance of each row's channels under its probabilities. Candidates less likely
# than this add next to nothing to it, and leaving them out saves most of the work.
cdef double LIKELY = 0.001
# A row that is won outright still leaves this trace, so that only a channel with no evidence has no curvature.
cdef double TRACE = 1e-12


def expansion(const float[:, :, ::1] channels, const int32_t[:, ::1] candidates, const double[:, ::1] offsets,
              const double[::1] row_weights, const double[::1] point):
    """Returns (loss, gradient, curvature) at `point`: the channels' weights, and then any biases.

    `channels` is [rows, candidates, channels], and each row's first candidate is its true class.
    """
    cdef Py_ssize_t rows = channels.shape[0], count = channels.shape[1], width = channels.shape[2]
    cdef Py_ssize_t biases = point.shape[0] - width, room = max(4096, count)
    if not (rows == candidates.shape[0] == offsets.shape[0] == row_weights.shape[0] and biases >= 0 and width):
        raise ValueError("the shapes differ")
    if not count == candidates.shape[1] == offsets.shape[1] > 0:
        raise ValueError("the shapes differ")
    if biases and rows and not 0 <= np.min(candidates) <= np.max(candidates) < biases:
        raise IndexError("a candidate has no bias")
    result = np.zeros(width + biases), np.zeros((width + biases, width + biases))
    cdef double[::1] gradient = result[0], p = np.empty(count)
    cdef double[:, ::1] curvature = result[1]
    # Rows whose outer products add up to the channels' curvature, and the part that pairs biases with channels.
    spread, across = np.empty((room, width), np.float32), np.zeros((biases + 1, width), np.float32)
    cdef float[:, ::1] deviations = spread, by_class = across
    cdef float[::1] weights = np.asarray(point[:width], np.float32), mean = np.empty(width, np.float32)
    cdef float[::1] traces = np.zeros(width, np.float32)
    cdef Py_ssize_t row = 0, k, j, filled, rival
    cdef double loss = 0, best, total, likely, weight
    cdef const float* x
    cdef const int32_t* classes
    while row < rows:
        filled = 0
        with nogil:
            while row < rows and filled + count <= room:
                x, classes, weight = &channels[row, 0, 0], &candidates[row, 0], row_weights[row]
                row += 1
                if weight == 0:
                    continue
                dot_rows(x, count, width, &weights[0], &p[0])
                best, rival = -1e300, count - 1
                for k in range(count):
                    p[k] += offsets[row - 1, k] + (point[width + classes[k]] if biases else 0)
                    best = max(best, p[k])
                for k in range(1, count):
                    rival = k if p[k] > p[rival] else rival
                add_squared_difference(&traces[0], weight, x + rival * width, x, width)
                loss += weight * (best - p[0])
                total = 0
                for k in range(count):
                    p[k] = exp(p[k] - best) if p[k] - best > -25 else 0
                    total += p[k]
                loss += weight * log(total)

                memset(&mean[0], 0, 4 * width)
                for k in range(count):
                    p[k] /= total
                    if k and p[k]:
                        add_difference(&mean[0], p[k], x + k * width, x, width)
                    if biases:
                        gradient[width + classes[k]] += weight * (p[k] - (k == 0))
                for j in range(width):
                    gradient[j] += weight * mean[j]

                # Welford's running covariance gives one row fewer than there are likely candidates.
                likely = 0
                for k in range(count):
                    if p[k] < LIKELY:
                        p[k] = 0
                    elif likely == 0:
                        memcpy(&mean[0], x + k * width, 4 * width)
                    else:
                        memset(&deviations[filled, 0], 0, 4 * width)
                        add_difference(
                            &deviations[filled, 0], sqrt(weight * likely * p[k] / (likely + p[k])), x + k * width, &mean[0], width
                        )
                        add_difference(&mean[0], p[k] / (likely + p[k]), x + k * width, &mean[0], width)
                        filled += 1
                    likely += p[k]
                for k in range(count if biases else 0):
                    if 0 < p[k] < likely:
                        add_difference(&by_class[classes[k], 0], weight * p[k], x + k * width, &mean[0], width)
                        for j in range(count):
                            curvature[width + classes[k], width + classes[j]] += weight * p[k] * ((j == k) - p[j] / likely)
        result[1][:width, :width] += spread[:filled].T @ spread[:filled]
    result[1][width:, :width], result[1][:width, width:] = across[:biases], across[:biases].T
    for j in range(width):
        curvature[j, j] += TRACE * traces[j]
    return loss, *result
