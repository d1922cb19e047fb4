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

/* A loop so marked is compiled for several widths of vector, and one is chosen at run time. All give the same bits. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define DECIBAN_CLONES
#define WIDE_IF_POSSIBLE __attribute__((target_clones("avx2", "default"), unused))
#define WIDEST_IF_POSSIBLE __attribute__((target_clones("avx512f", "avx2", "default"), unused))
#else
#define WIDE_IF_POSSIBLE
#define WIDEST_IF_POSSIBLE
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

static inline int count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555ULL;
    bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL);
    return (int)(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56);
}

/* A bit for each of 64 bytes that equals `byte`. */
static inline uint64_t match_bytes(const uint8_t *bytes, uint8_t byte) {
    uint64_t bits = 0;
#if defined(DECIBAN_SSE2)
    for (int i = 0; i < 64; i += 16) {
        __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(bytes + i)), _mm_set1_epi8((char)byte));
        bits |= (uint64_t)(uint32_t)_mm_movemask_epi8(equal) << i;
    }
#else
    for (int i = 0; i < 64; i++) bits |= (uint64_t)(bytes[i] == byte) << i;
#endif
    return bits;
}

static inline uint64_t load_word(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, 8);
    return word;
}

/* From FIRST_BYTES + 16 - n, the next 16 bytes mask the first n of a block. */
static const uint8_t FIRST_BYTES[32] = {255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};

/* The two halves of a 128-bit product, folded into one. */
static inline uint64_t folded_product(uint64_t a, uint64_t b) {
#if defined(_MSC_VER)
    return (a * b) ^ __umulh(a, b);
#else
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#endif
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
