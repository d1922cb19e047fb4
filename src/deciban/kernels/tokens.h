/* The tokeniser's passes over bytes. Each is written twice: for any processor, and for those with AVX-512. */
#ifndef DECIBAN_TOKENS_H
#define DECIBAN_TOKENS_H

#include "machine.h"

/* Append the places of the set bits, plus `offset`. Going four at a time saves mispredicted branches,
   and may write one place too many. */
static inline uint32_t *list_bits(uint32_t *places, uint64_t bits, uint32_t offset) {
    while (bits) {
        for (int i = 0; i < 4; i++) {
            *places = offset + lowest_bit(bits | 1ULL << 63);
            places += bits != 0;
            bits &= bits - 1;
        }
    }
    return places;
}

/* Bit `bit` of each of 64 bytes. */
static inline uint64_t gather_bits(const uint8_t *bytes, int bit) {
    uint64_t bits = 0;
#if defined(DECIBAN_SSE2)
    for (int i = 0; i < 64; i += 16) {
        __m128i block = _mm_slli_epi64(_mm_loadu_si128((const __m128i *)(bytes + i)), 7 - bit);
        bits |= (uint64_t)(uint32_t)_mm_movemask_epi8(block) << i;
    }
#else
    for (int i = 0; i < 64; i += 8)
        bits |= (((load_word(bytes + i) >> bit) & 0x0101010101010101ULL) * 0x0102040810204080ULL >> 56) << i;
#endif
    return bits;
}

/* The three lowest bits of a role say that its byte is in a token, that it is in a word, and that it opens a token. */
#define FIND_TOKENS(gather, list) \
    uint32_t *first = starts; \
    uint64_t was_inside = 0, was_word = 0; \
    for (size_t at = 0; at <= size; at += 64) { \
        uint64_t inside = gather(roles + at, 0), word = gather(roles + at, 1); \
        uint64_t opens = gather(roles + at, 2) | (word & ~(word << 1 | was_word)); \
        uint64_t closes = (opens | ~inside) & (inside << 1 | was_inside); \
        was_inside = inside >> 63, was_word = word >> 63; \
        starts = list(starts, opens, (uint32_t)at); \
        ends = list(ends, closes, (uint32_t)at); \
    } \
    return starts - first

/* Lower-case up to 16 bytes into `text`, and write each one's role. Compilers vectorise this. */
static inline size_t fold_narrowly(const uint8_t *source, size_t size, uint8_t *text, uint8_t *roles, uint8_t word, uint8_t sign) {
    uint8_t bytes[16] = {0}, lower[16], role[16];
    if (size >= 16) memcpy(bytes, source, size = 16);
    else memcpy(bytes, source, size);
    for (int i = 0; i < 16; i++) {
        uint8_t byte = bytes[i];
        uint8_t letter = -((uint8_t)((byte | 32) - 'a') < 26);
        uint8_t in_word = letter | -((uint8_t)(byte - '0') < 10);
        uint8_t visible = -((uint8_t)(byte - 33) < 94);
        lower[i] = byte | (letter & 32);
        role[i] = (in_word & word) | (visible & ~in_word & sign);
    }
    memcpy(text, lower, 16);
    memcpy(roles, role, 16);
    uint64_t low = load_word(bytes) & 0x8080808080808080ULL, high = load_word(bytes + 8) & 0x8080808080808080ULL;
    return LIKELY(!(low | high)) ? size : low ? lowest_bit(low) >> 3 : 8 + (lowest_bit(high) >> 3);
}

#if defined(DECIBAN_CLONES) && __GNUC__ >= 9
#include <immintrin.h>
#define HAS_AVX512 __builtin_cpu_supports("avx512vbmi2")
#define FOR_AVX512 __attribute__((target("avx512f,avx512bw,avx512vbmi2,bmi,bmi2,popcnt"), unused))

FOR_AVX512 static inline __mmask64 find_range(__m512i bytes, char first, char count) {
    return _mm512_cmplt_epu8_mask(_mm512_sub_epi8(bytes, _mm512_set1_epi8(first)), _mm512_set1_epi8(count));
}

FOR_AVX512 static size_t fold_widely(const uint8_t *source, size_t size, uint8_t *text, uint8_t *roles, uint8_t word, uint8_t sign) {
    for (size_t at = 0; at < size; at += 64) {
        __m512i bytes = _mm512_maskz_loadu_epi8(size - at < 64 ? _bzhi_u64(~0ULL, size - at) : ~0ULL, source + at);
        __m512i lower = _mm512_or_si512(bytes, _mm512_set1_epi8(32));
        __mmask64 letters = find_range(lower, 'a', 26), others = _mm512_movepi8_mask(bytes);
        __m512i signs = _mm512_maskz_set1_epi8(find_range(bytes, 33, 94), sign);
        _mm512_storeu_si512(text + at, _mm512_mask_mov_epi8(bytes, letters, lower));
        _mm512_storeu_si512(roles + at, _mm512_mask_set1_epi8(signs, letters | find_range(bytes, '0', 10), word));
        if (others) return at + lowest_bit(others);
    }
    return size;
}

FOR_AVX512 static inline uint64_t gather_bits_widely(const uint8_t *bytes, int bit) {
    return _mm512_test_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8(1 << bit));
}

FOR_AVX512 static inline uint32_t *list_bits_widely(uint32_t *places, uint64_t bits, uint32_t offset) {
    const uint64_t eight = 0x0808080808080808ULL, first = 0x0706050403020100ULL;
    __m512i numbers = _mm512_maskz_compress_epi8(bits, _mm512_setr_epi64(
        first, first + eight, first + 2 * eight, first + 3 * eight,
        first + 4 * eight, first + 5 * eight, first + 6 * eight, first + 7 * eight
    ));
    int count = __builtin_popcountll(bits);
    for (int done = 0; done < 32 || done < count; done += 16) {
        __m512i sixteen = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(numbers));
        _mm512_storeu_si512(places + done, _mm512_add_epi32(sixteen, _mm512_set1_epi32(offset)));
        numbers = _mm512_alignr_epi32(numbers, numbers, 4);
    }
    return places + count;
}

FOR_AVX512 static size_t find_tokens_widely(const uint8_t *roles, size_t size, uint32_t *starts, uint32_t *ends) {
    FIND_TOKENS(gather_bits_widely, list_bits_widely);
}
#endif

/* Lower-case some of the ASCII that `source` starts with, and write each byte's role: `word`, `sign` or 0.
   Returns how many bytes that was, and may write 64 more. */
static inline size_t fold_ascii(const uint8_t *source, size_t size, uint8_t *text, uint8_t *roles, uint8_t word, uint8_t sign) {
#if defined(HAS_AVX512)
    /* A space between words of another script is not worth a wide block. */
    if (HAS_AVX512 && (size < 8 || !(load_word(source) & 0x8080808080808080ULL)))
        return fold_widely(source, size, text, roles, word, sign);
#endif
    return fold_narrowly(source, size, text, roles, word, sign);
}

/* List where the tokens start and end, and return their number. It may write 32 places more. */
static inline size_t find_tokens(const uint8_t *roles, size_t size, uint32_t *starts, uint32_t *ends) {
#if defined(HAS_AVX512)
    if (HAS_AVX512) return find_tokens_widely(roles, size, starts, ends);
#endif
    FIND_TOKENS(gather_bits, list_bits);
}

#endif
