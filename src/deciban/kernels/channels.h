/* The inner loops of views/channels.pyx, in single precision. Counts are in units of a typical row's weight. */
#ifndef DECIBAN_CHANNELS_H
#define DECIBAN_CHANNELS_H

#include "terms.h"
#include "vectors.h"

static inline float log_of_float(float x) {
    uint32_t bits;
    float mantissa;
    memcpy(&bits, &x, 4);
    bits += 0x3F800000u - 0x3F3504F3u;
    float exponent = (float)((int32_t)(bits >> 23) - 127);
    bits = (bits & 0x007FFFFFu) + 0x3F3504F3u;
    memcpy(&mantissa, &bits, 4);
    float s = (mantissa - 1) / (mantissa + 1), s2 = s * s;
    return exponent * 0.69314718f + s * (2 + s2 * (2.f / 3 + s2 * (2.f / 5 + s2 * (2.f / 7))));
}

/* Numbers for each known feature of a row. `weigh_features` works out the later ones from the first four.
   A class's lift is then its k_c / s_c * scale + floor. */
typedef struct {
    /* k and the row's class's k_c / s_c, without the row; and the largest and least k_c / s_c of the other classes */
    float *rows, *own, *most, *least;
    float *scale, *floor, *early, *late, *strong;
    int32_t *band;
    const uint32_t *places;
    const float *weights;
    /* k_c / s_c for each candidate */
    const float **counts;
    size_t count;
} Weighings;

/* `rise` is the factor by which the other classes' shares rise when the row is left out. */
ALWAYS_INLINE void weigh_each(
    size_t count, const float *__restrict rows, const float *__restrict own, const float *__restrict most,
    const float *__restrict least, const int32_t *__restrict places, float *__restrict scale, float *__restrict floor,
    float *__restrict early, float *__restrict late, float *__restrict strong, int32_t *__restrict band, const float *edges,
    float place_step, float m, float factor, float rise
) {
    float e0 = edges[0], e1 = edges[1], e2 = edges[2], e3 = edges[3], e4 = edges[4];
    for (size_t i = 0; i < count; i++) {
        float k = rows[i], share = 1 / (k + m), place = places[i] * place_step, rest = 1 - place;
        float high = own[i] > most[i] ? own[i] : most[i], low = own[i] < least[i] ? own[i] : least[i];
        scale[i] = share / rise, floor[i] = m * share + 1e-30f;
        early[i] = (rest * rest) * (rest * rest), late[i] = (place * place) * (place * place);
        strong[i] = high + m * rise > factor * (low + m * rise);
        band[i] = (k >= e0) + (k >= e1) + (k >= e2) + (k >= e3) + (k >= e4);
    }
}

WIDEST_IF_POSSIBLE static void weigh_features(Weighings w, const float *edges, float place_step, float m, float factor, float rise) {
    weigh_each(
        w.count, w.rows, w.own, w.most, w.least, (const int32_t *)w.places, w.scale, w.floor, w.early, w.late, w.strong, w.band,
        edges, place_step, m, factor, rise
    );
}

ALWAYS_INLINE void sum_lanes(int lanes, Weighings w, size_t first, int own_lane, float *__restrict out) {
    float sums[EARLY][2 * LANES] = {{0}}, rest[CHANNELS - EARLY][2 * LANES] = {{0}};
    for (size_t i = 0; i < w.count; i++) {
        const float *__restrict counts = w.counts[i] + first;
        float own = w.own[i], scale = w.scale[i], floor = w.floor[i], weight = w.weights[i];
        float early = w.early[i], late = w.late[i], strong = w.strong[i];
        float *__restrict band = sums[3 * w.band[i]];
        NOT_UNROLLED
        for (int lane = 0; lane < lanes; lane++) {
            float count = counts[lane], lift = (lane == own_lane ? own : count) * scale + floor;
            float ratio = log_of_float(lift), size = fabsf(ratio), excess = (lift - 1) * weight;
            ratio *= weight;
            band[lane] += ratio;
            band[2 * LANES + lane] += excess;
            band[4 * LANES + lane] += excess * size;
            rest[0][lane] += early * ratio;
            rest[1][lane] += early * excess;
            rest[2][lane] += late * ratio;
            rest[3][lane] += late * excess;
            rest[4][lane] += strong * ratio;
            rest[6][lane] = excess > rest[6][lane] ? excess : rest[6][lane];
        }
    }
    for (int lane = 0; lane < lanes; lane++) rest[5][lane] = log_of_float(1 + rest[6][lane]);
    memcpy(out, sums, sizeof(sums));
    memcpy(out + EARLY * 2 * LANES, rest, sizeof(rest));
}

/* The sums behind the channels, as [CHANNELS, 2 LANES], for the `count` candidates from `first`, or as many as fit. */
WIDEST_IF_POSSIBLE static void sum_channels(Weighings w, size_t first, size_t count, int own_lane, float *sums) {
    if (count > LANES) sum_lanes(2 * LANES, w, first, own_lane, sums);
    else sum_lanes(LANES, w, first, own_lane, sums);
}

#endif
