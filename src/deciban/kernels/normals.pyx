"""Sums of normal log densities over a row's columns."""

from libc.math cimport isinf, isnan
from libc.stdlib cimport calloc, free

ctypedef fused real:
    float
    double

cdef extern from "grids.h" nogil:
    enum: LANES
    void squared_distances(double* out, const double* x, const double* means, const double* inverses,
                           size_t columns)

# Past this sum of squared distances, rounding could hide what tells the classes apart.
cdef double FAR = 1e6
# Distances stop here, so that sums of their squares stay finite.
cdef double REACH = 1e140


cdef struct Normals:
    Py_ssize_t classes, columns
    const double* means
    const double* inverses
    const double* peaks


cdef inline double bounded(double z) noexcept nogil:
    return REACH if z > REACH else -REACH if z < -REACH else 0 if isnan(z) else z


cdef double advantage(const Normals* n, const double* x, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """log p(x | a) - log p(x | b), from za^2 - zb^2 = (za - zb)(za + zb) so that what they share cancels."""
    cdef double total = 0, value, za, zb, gap
    cdef Py_ssize_t column, i, j
    for column in range(n.columns):
        value, i, j = x[column * LANES], a * n.columns + column, b * n.columns + column
        if isnan(value):
            continue
        za, zb = (value - n.means[i]) * n.inverses[i], (value - n.means[j]) * n.inverses[j]
        gap = za - zb
        if 0.5 * n.inverses[j] < n.inverses[i] < 2 * n.inverses[j]:
            gap = (value - n.means[i]) * (n.inverses[i] - n.inverses[j]) + (n.means[j] - n.means[i]) * n.inverses[j]
        total += n.peaks[i] - n.peaks[j] - 0.5 * bounded(gap) * bounded(za + zb)
    return total


cdef double score_with_care(const Normals* n, const double* x, double* out) noexcept nogil:
    """Score a row that has missing values or lies far from every class. Returns the part that classes share."""
    cdef Py_ssize_t code, column, i, best = 0
    cdef double squares, peaks, z, shared
    cdef bint near = False
    for code in range(n.classes):
        squares = peaks = 0
        for column in range(n.columns):
            if not isnan(x[column * LANES]):
                i = code * n.columns + column
                z = bounded((x[column * LANES] - n.means[i]) * n.inverses[i])
                squares += z * z
                peaks += n.peaks[i]
        out[code] = peaks - 0.5 * squares
        near |= squares <= FAR
    if near:
        return 0
    for code in range(1, n.classes):
        if advantage(n, x, code, best) > 0:
            best = code
    shared = out[best]
    for code in range(n.classes):
        out[code] = advantage(n, x, code, best)
    return shared


def score(const real[:, :] values, const double[:, ::1] means, const double[:, ::1] inverses,
          const double[:, ::1] peaks, const double[::1] peak_sums, double[:, ::1] out, double[::1] shared):
    """out[row, c] + shared[row] = the sum of peak - ((x - mean) inverse)^2 / 2 over the values that are not NaN.

    Returns the first column found to hold an infinity, or -1.
    """
    cdef Py_ssize_t rows = values.shape[0], classes = means.shape[0], columns = means.shape[1]
    if not (values.shape[1] == inverses.shape[1] == peaks.shape[1] == columns
            and inverses.shape[0] == peaks.shape[0] == peak_sums.shape[0] == out.shape[1] == classes
            and out.shape[0] == shared.shape[0] == rows):
        raise ValueError("the arrays differ in shape")
    cdef Normals n = Normals(classes, columns, &means[0, 0], &inverses[0, 0], &peaks[0, 0])
    cdef double* x = <double*>calloc((columns + 1) * LANES, sizeof(double))
    if x == NULL:
        raise MemoryError
    cdef double squares[LANES]
    cdef double least[LANES]
    cdef double any_sum[LANES]
    cdef Py_ssize_t top = 0, count, lane, code, column, infinite = -1
    with nogil:
        while top < rows and infinite < 0:
            count = min(<Py_ssize_t>LANES, rows - top)
            for column in range(columns):
                for lane in range(count):
                    x[column * LANES + lane] = values[top + lane, column]
            for lane in range(count):
                least[lane], any_sum[lane] = 2 * FAR, 0
            for code in range(classes):
                squared_distances(squares, x, &means[code, 0], &inverses[code, 0], columns)
                for lane in range(count):
                    out[top + lane, code] = peak_sums[code] - 0.5 * squares[lane]
                    least[lane] = min(least[lane], squares[lane])
                    any_sum[lane] += squares[lane]
            for lane in range(count):
                shared[top + lane] = 0
                if least[lane] <= FAR and any_sum[lane] < REACH:
                    continue
                for column in range(columns):
                    if isinf(x[column * LANES + lane]) and infinite < 0:
                        infinite = column
                shared[top + lane] = score_with_care(&n, x + lane, &out[top + lane, 0])
            top += LANES
    free(x)
    return infinite
