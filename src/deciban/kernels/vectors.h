/* Loops written so that compilers turn them into vector instructions. */
#ifndef DECIBAN_VECTORS_H
#define DECIBAN_VECTORS_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "machine.h"

#define LANES 8

/* GCC would unroll a loop over the lanes before it thought of vectorising it. */
#if defined(__GNUC__) && !defined(__clang__)
#define NOT_UNROLLED _Pragma("GCC unroll 1")
#else
#define NOT_UNROLLED
#endif

/* Natural logs of positive, normal numbers, to 1e-13, with no branch:
   x = 2^e m with m near 1, and log m = 2 atanh((m - 1) / (m + 1)). */
WIDEST_IF_POSSIBLE static void take_logs(const double *numbers, double *logs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits, exponent_bits;
        double mantissa, exponent;
        memcpy(&bits, numbers + i, 8);
        bits += 0x3FF0000000000000ULL - 0x3FE6A09E00000000ULL;
        exponent_bits = (bits >> 52) | 0x4330000000000000ULL;
        bits = (bits & 0x000FFFFFFFFFFFFFULL) + 0x3FE6A09E00000000ULL;
        memcpy(&mantissa, &bits, 8);
        memcpy(&exponent, &exponent_bits, 8);
        double s = (mantissa - 1) / (mantissa + 1), s2 = s * s, s4 = s2 * s2, s8 = s4 * s4;
        double series = (2 + s2 * (2. / 3)) + s4 * (2. / 5 + s2 * (2. / 7))
            + s8 * ((2. / 9 + s2 * (2. / 11)) + s4 * (2. / 13 + s2 * (2. / 15)));
        logs[i] = (exponent - (4503599627370496. + 1023)) * 0.6931471805599453 + s * series;
    }
}

/* sums += the runs of `count` numbers that begin at terms + starts[i]. */
WIDE_IF_POSSIBLE static void add_runs(
    double *__restrict sums, const double *__restrict terms, const uint32_t *starts, size_t runs, size_t count
) {
    size_t i = 0;
    for (; i + 4 <= runs; i += 4) {
        const double *a = terms + starts[i], *b = terms + starts[i + 1];
        const double *c = terms + starts[i + 2], *d = terms + starts[i + 3];
        for (size_t j = 0; j < count; j++) sums[j] += (a[j] + b[j]) + (c[j] + d[j]);
    }
    for (; i < runs; i++)
        for (size_t j = 0; j < count; j++) sums[j] += terms[starts[i] + j];
}

/* Turns `counts` into (k_c / q_c + m) / (k + m), where q is `expected` scaled to sum to 1.
   Both are [classes, rows], and `totals` is room for [2, rows]. */
WIDE_IF_POSSIBLE static void find_lifts(
    double *__restrict counts, const double *__restrict expected, double *__restrict totals, size_t classes, size_t rows, double m
) {
    double *__restrict sums = totals + rows;
    memset(totals, 0, 2 * rows * sizeof(double));
    for (size_t c = 0; c < classes; c++)
        for (size_t i = 0; i < rows; i++) totals[i] += counts[c * rows + i], sums[i] += expected[c * rows + i];
    for (size_t c = 0; c < classes; c++)
        for (size_t i = 0; i < rows; i++) {
            double pull = m * expected[c * rows + i];
            counts[c * rows + i] = (counts[c * rows + i] * sums[i] + pull) / (totals[i] * expected[c * rows + i] + pull);
        }
}

/* products *= factors, within limits that keep any number of positive factors from giving 0 or infinity. */
WIDE_IF_POSSIBLE static void multiply_by(double *__restrict products, const double *__restrict factors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double product = products[i] * factors[i];
        product = product > 1e-100 ? product : 1e-100;
        products[i] = product < 1e100 ? product : 1e100;
    }
}

/* sums += factor * terms */
WIDEST_IF_POSSIBLE static void add_multiple(double *__restrict sums, double factor, const double *__restrict terms, size_t count) {
    for (size_t i = 0; i < count; i++) sums[i] += factor * terms[i];
}

/* products[i] = rows[i] . vector, for `count` rows of `width`. */
WIDE_IF_POSSIBLE static void dot_rows(const float *rows, size_t count, size_t width, const float *vector, double *products) {
    for (size_t i = 0; i < count; i++, rows += width) {
        float parts[LANES] = {0};
        double total = 0;
        size_t j = 0;
        for (; j + LANES <= width; j += LANES) {
            fetch_ahead(rows + j + 1024);
            NOT_UNROLLED
            for (int lane = 0; lane < LANES; lane++) parts[lane] += rows[j + lane] * vector[j + lane];
        }
        for (; j < width; j++) total += rows[j] * vector[j];
        products[i] = total + (((parts[0] + parts[1]) + (parts[2] + parts[3])) + ((parts[4] + parts[5]) + (parts[6] + parts[7])));
    }
}

/* sums += factor * (first - second) */
WIDE_IF_POSSIBLE static void add_difference(float *sums, float factor, const float *first, const float *second, size_t width) {
    for (size_t j = 0; j < width; j++) sums[j] += factor * (first[j] - second[j]);
}

/* sums += factor * (first - second)^2 */
WIDE_IF_POSSIBLE static void add_squared_difference(float *sums, float factor, const float *first, const float *second, size_t width) {
    for (size_t j = 0; j < width; j++) sums[j] += factor * (first[j] - second[j]) * (first[j] - second[j]);
}

#endif
