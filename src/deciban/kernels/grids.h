/* Inner loops over grids of [classes, features], shaped so that compilers vectorise them. */
#ifndef DECIBAN_GRIDS_H
#define DECIBAN_GRIDS_H

#include "machine.h"

/* The rows that are scored side by side. */
enum { LANES = 16 };

/* sums += the runs of `count` numbers at runs[i], each times factors[i]. */
WIDE_IF_POSSIBLE static void add_scaled_runs(
    double *__restrict sums, const double **runs, const double *factors, size_t many, size_t count
) {
    size_t i = 0;
    for (; i + 4 <= many; i += 4) {
        const double *a = runs[i], *b = runs[i + 1], *c = runs[i + 2], *d = runs[i + 3];
        double p = factors[i], q = factors[i + 1], r = factors[i + 2], s = factors[i + 3];
        for (size_t j = 0; j < count; j++) sums[j] = sums[j] + p * a[j] + q * b[j] + r * c[j] + s * d[j];
    }
    for (; i < many; i++)
        for (size_t j = 0; j < count; j++) sums[j] += factors[i] * runs[i][j];
}

/* For each lane of x[columns][LANES], the sum over columns of ((x - mean) inverse)^2. */
WIDE_IF_POSSIBLE static void squared_distances(
    double *out, const double *x, const double *means, const double *inverses, size_t columns
) {
    double sums[LANES] = {0};
    for (size_t column = 0; column < columns; column++, x += LANES) {
        double mean = means[column], inverse = inverses[column];
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC unroll 8 /* Left to itself, GCC vectorises the outer loop. */
#endif
        for (int lane = 0; lane < LANES; lane++) {
            double z = (x[lane] - mean) * inverse;
            sums[lane] += z * z;
        }
    }
    memcpy(out, sums, sizeof(sums));
}

#endif
