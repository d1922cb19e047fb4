/* The few operations that C has no portable spelling for. */
#ifndef DECIBAN_MACHINE_H
#define DECIBAN_MACHINE_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#define DECIBAN_SSE2
#endif
#if defined(_MSC_VER)
#include <intrin.h>
#endif
#if defined(__linux__)
#include <sys/mman.h>
#endif
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#error "Feature keys are defined on little-endian words."
#endif

#if defined(_MSC_VER)
#define ALWAYS_INLINE static __forceinline
#define LIKELY(x) (x)
#else
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LIKELY(x) __builtin_expect(x, 1)
#endif

/* A loop so marked is compiled twice, and the wider copy is chosen at run time. Both give the same bits. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define WIDE_IF_POSSIBLE __attribute__((target_clones("avx2", "default"), unused))
#else
#define WIDE_IF_POSSIBLE
#endif

static inline void fetch_ahead(const void *address) {
#if defined(__GNUC__)
    __builtin_prefetch(address);
    __asm__ __volatile__(""); /* or GCC drops a call to a function that does nothing but this */
#elif defined(DECIBAN_SSE2)
    _mm_prefetch((const char *)address, _MM_HINT_T0);
#endif
}

static inline int lowest_bit(uint64_t bits) {
#if defined(_MSC_VER)
    unsigned long place;
    _BitScanForward64(&place, bits);
    return (int)place;
#else
    return __builtin_ctzll(bits);
#endif
}

static inline uint64_t load_word(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, 8);
    return word;
}

/* From FIRST_BYTES + 16 - n, the next 16 bytes mask the first n of a block. */
static const uint8_t FIRST_BYTES[32] = {255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};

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

/* The two halves of a 128-bit product, folded into one. */
static inline uint64_t folded_product(uint64_t a, uint64_t b) {
#if defined(_MSC_VER)
    return (a * b) ^ __umulh(a, b);
#else
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#endif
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

/* Lower-case 16 ASCII bytes into `text`, and write each one's role: `word`, `sign` or 0. Compilers vectorise this. */
static inline void fold_ascii(const uint8_t *source, uint8_t *text, uint8_t *roles, uint8_t word, uint8_t sign) {
    uint8_t bytes[16], lower[16], role[16];
    memcpy(bytes, source, 16);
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
}

/* Huge pages spare a large block most page faults and address misses. */
static inline void *with_huge_pages(void *memory, size_t size) {
#if defined(MADV_HUGEPAGE)
    if (memory != NULL && size >= (4 << 20)) {
        size_t before = (uintptr_t)memory % 4096;
        madvise((char *)memory - before, size + before, MADV_HUGEPAGE);
    }
#endif
    return memory;
}

static inline void *scattered_memory(size_t size) { return with_huge_pages(malloc(size), size); }

/* Zeroed memory. A page from calloc that is read before it is written faults twice, and interrupts other threads. */
static inline void *table_memory(size_t size) {
    void *volatile memory = scattered_memory(size); /* volatile, or compilers turn this back into calloc */
    return memory == NULL ? NULL : memset(memory, 0, size);
}

#endif
