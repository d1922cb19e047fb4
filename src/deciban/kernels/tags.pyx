"""The channels of a text for every tag. `deciban.tagging.evidence` has the formula."""

import numpy as np

from libc.math cimport fabs, log, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from deciban.kernels.index cimport Found, Index, fetch_cells
from deciban.kernels.machine cimport Buffer, reserve
from deciban.kernels.scan cimport VIEWS, Recipe, Rows, Scanner

cdef enum:
    RATIO, EXCESS, STRENGTH, PEAK_RATIO, PEAK_EXCESS, RIVAL, CHANNELS

cdef enum:
    AHEAD = 8

CHANNEL_NAMES = ("ratio", "excess", "strength", "peak ratio", "peak excess", "rival")


cdef void find_shares(const double* totals, const double* left, Py_ssize_t classes, double features, double spare,
                      double* shares) noexcept nogil:
    """Each tag's share of a view's counts, without those of a row with so many features."""
    cdef Py_ssize_t c
    cdef double everything = max(totals[0] - left[0] * features, 0)
    for c in range(1, classes):
        shares[c] = (min(max(totals[c] - left[c] * features, 0), everything) + spare) / (everything + 2 * spare)


cdef Py_ssize_t sum_features(Index index, const Found* found, Py_ssize_t count, const double* left,
                             const double* shares, Py_ssize_t classes, double m, double* sums) noexcept nogil:
    """Sum lift - 1 and its like into `sums`, as [classes, CHANNELS], and return the number of known features.

    A tag that lacks a feature has the lift m / (k + m). That goes to class 0, and other tags get the difference.
    """
    cdef Py_ssize_t i, j, c, known = 0, width = index.values.shape[1]
    cdef const double* counts = &index.values[0, 0]
    cdef const int32_t* owners = &index.owners[0]
    cdef double k, own, lift, ratio, floor, floor_ratio
    cdef double* out
    for c in range(classes * CHANNELS):
        sums[c] = 0
    for i in range(count):
        fetch_cells(index, found[min(i + AHEAD, count - 1)])
        k = counts[found[i].start * width] - left[0]
        if owners[found[i].start] != 0 or k <= 1e-9 * left[0]:
            continue
        known += 1
        floor = max(m / (k + m), 1e-300)
        floor_ratio = log(floor)
        sums[RATIO] += floor_ratio
        sums[EXCESS] += floor - 1
        sums[STRENGTH] += (1 - floor) * floor_ratio
        for j in range(found[i].start + 1, found[i].stop):
            c = owners[j]
            own = min(counts[j * width] - left[c], k)
            if own > 0:
                lift = floor + own / (shares[c] * (k + m))
                ratio, out = log(lift), sums + c * CHANNELS
                out[RATIO] += ratio - floor_ratio
                out[EXCESS] += lift - floor
                out[STRENGTH] += (lift - 1) * fabs(ratio) - (1 - floor) * floor_ratio
                out[PEAK_RATIO] = max(out[PEAK_RATIO], ratio)
                out[PEAK_EXCESS] = max(out[PEAK_EXCESS], lift - 1)
    return known


cdef void write_channels(const double* sums, const double* shares, Py_ssize_t classes, Py_ssize_t known,
                         double* out, Py_ssize_t stride) noexcept nogil:
    cdef Py_ssize_t c
    cdef double peak, best = 0, second = 0, root = 1 / sqrt(known)
    cdef const double* own
    for c in range(1, classes):
        peak = shares[c] * sums[c * CHANNELS + PEAK_EXCESS]
        best, second = max(best, peak), max(second, min(best, peak))
    for c in range(1, classes):
        own = sums + c * CHANNELS
        out[RATIO] = (sums[RATIO] + own[RATIO]) * root
        out[EXCESS] = (sums[EXCESS] + own[EXCESS]) * root * shares[c]
        out[STRENGTH] = (sums[STRENGTH] + own[STRENGTH]) * root * shares[c]
        out[PEAK_RATIO], out[PEAK_EXCESS] = own[PEAK_RATIO], shares[c] * own[PEAK_EXCESS]
        out[RIVAL] = second if out[PEAK_EXCESS] == best else best
        out += stride


def channels(Rows rows not None, Recipe recipe not None, tuple indexes not None, const double[:, ::1] totals not None,
             const double[::1] spares not None, double m, const double[:, ::1] left=None):
    """The channels as [rows, tags, views x channels], and the number of known features as [rows, views].

    Class 0 has the counts of all rows, and the others are tags. `totals` is [views, classes]. With `left`, as
    [rows, classes], each row is scored as if it had not been counted with that weight in each class.
    """
    cdef Py_ssize_t row, count, views = totals.shape[0], classes = totals.shape[1]
    cdef Index index
    cdef int view
    if not 0 < len(indexes) == spares.shape[0] == views <= VIEWS or classes < 2 or not (m > 0 and np.min(spares) > 0):
        raise ValueError("unusable views")
    if left is not None and (left.shape[0] != rows.count or left.shape[1] != classes):
        raise ValueError("the lengths differ")
    cdef void* index_of[VIEWS]
    for view in range(views):
        index = <Index?>indexes[view]
        if index.classes > classes:
            raise IndexError("a count belongs to no class")
        index_of[view] = <void*>index
    result = np.zeros((rows.count, classes - 1, views * CHANNELS)), np.zeros((rows.count, views), np.int64)
    cdef double[:, :, ::1] out = result[0]
    cdef int64_t[:, ::1] known = result[1]
    cdef double[::1] nothing = np.zeros(classes), shares = np.zeros(classes), sums = np.zeros(classes * CHANNELS)
    cdef Scanner scanner = Scanner(rows, recipe)
    cdef Buffer found = Buffer(NULL, 0)
    cdef const double* gone = &nothing[0]
    try:
        with nogil:
            for row in range(rows.count):
                scanner.read_views(row, views)
                if left is not None:
                    gone = &left[row, 0]
                for view in range(views):
                    if not scanner.sizes[view]:
                        continue
                    scanner.keep_distinct(view)
                    reserve(&found, sizeof(Found) * (scanner.sizes[view] + 1))
                    count = (<Index>index_of[view]).find(scanner.keys[view], scanner.sizes[view], <Found*>found.data)
                    find_shares(&totals[view, 0], gone, classes, scanner.sizes[view], spares[view], &shares[0])
                    count = sum_features(
                        <Index>index_of[view], <Found*>found.data, count, gone, &shares[0], classes, m, &sums[0]
                    )
                    known[row, view] = count
                    if count:
                        write_channels(
                            &sums[0], &shares[0], classes, count, &out[row, 0, view * CHANNELS], views * CHANNELS
                        )
    finally:
        free(found.data)
    return result
