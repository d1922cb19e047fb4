# Machine operations, the hash behind every feature key, an exact sum, and a growing buffer.

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport realloc
from libc.string cimport memcpy


cdef extern from "machine.h" nogil:
    void fetch_ahead(const void* address)
    int lowest_bit(uint64_t bits)
    int count_bits(uint64_t bits)
    uint64_t match_bytes(const uint8_t* bytes, uint8_t byte)
    uint64_t load_word(const uint8_t* bytes)
    const uint8_t FIRST_BYTES[32]
    uint64_t folded_product(uint64_t a, uint64_t b)
    void* with_huge_pages(void* memory, size_t size)
    void* scattered_memory(size_t size)
    void* table_memory(size_t size)


cdef inline uint64_t mix(uint64_t a, uint64_t b) noexcept nogil:
    """A hash of two words. The constants are digits of pi; model files depend on them."""
    cdef uint64_t folded = folded_product(a ^ 0x243F6A8885A308D3ULL, b ^ 0x93198A2E03707344ULL)
    return folded_product(folded + a, (b << 1) ^ 0xA4093822299F31D1ULL)


cdef inline uint64_t hash_padded(const uint8_t* data, Py_ssize_t size) noexcept nogil:
    """Hash bytes that are followed by at least 16 readable ones."""
    cdef uint64_t state = <uint64_t>size * 0x082EFA98EC4E6C89ULL
    while size > 16:
        state = mix(load_word(data) ^ state, load_word(data + 8))
        data += 16
        size -= 16
    cdef const uint8_t* mask = FIRST_BYTES + 16 - size
    return mix(load_word(data) & load_word(mask) ^ state, load_word(data + 8) & load_word(mask + 8))


cdef inline uint64_t hash_bytes(const uint8_t* data, Py_ssize_t size) noexcept nogil:
    """`hash_padded` without reading past the end."""
    cdef uint64_t low = 0, high = 0, state = <uint64_t>size * 0x082EFA98EC4E6C89ULL
    cdef uint32_t first, last
    while size > 16:
        state = mix(load_word(data) ^ state, load_word(data + 8))
        data += 16
        size -= 16
    if size > 8:
        low, high = load_word(data), load_word(data + size - 8) >> (128 - 8 * size)
    elif size >= 4:
        memcpy(&first, data, 4)
        memcpy(&last, data + size - 4, 4)
        low = first | <uint64_t>last << (8 * size - 32)
    elif size:
        low = data[0] | data[size // 2] << (8 * (size // 2)) | data[size - 1] << (8 * size - 8)
    return mix(low ^ state, high)


cdef inline int bits_for(Py_ssize_t count) noexcept nogil:
    """The least number of bits, and at least 1, that tells `count` things apart."""
    cdef int bits = 1
    while (<Py_ssize_t>1 << bits) < count:
        bits += 1
    return bits


cdef inline bint add_exactly(double* high, double* low, double other_high, double other_low) noexcept nogil:
    """Knuth's two-sum, renormalised. `low` is written only when it changes, so that zero pages stay untouched."""
    cdef double total = high[0] + other_high, part = total - high[0]
    cdef double error = (high[0] - (total - part)) + (other_high - part), rest, rest_error
    if error == 0 and other_low == 0 and low[0] == 0:
        high[0] = total
        return False
    rest = low[0] + other_low
    part = rest - low[0]
    rest_error = (low[0] - (rest - part)) + (other_low - part)
    error += rest
    high[0] = total + error
    part = high[0] - total
    error = (total - (high[0] - part)) + (error - part) + rest_error
    total = high[0]
    high[0] = total + error
    low[0] = error - (high[0] - total)
    return True


cdef struct Buffer:
    uint8_t* data
    Py_ssize_t capacity


cdef inline int reserve(Buffer* buffer, Py_ssize_t size) except -1 nogil:
    """Make room for `size` bytes, keeping the contents."""
    cdef void* grown
    if size > buffer.capacity:
        size += size // 2
        grown = with_huge_pages(realloc(buffer.data, size), size)
        if grown == NULL:
            with gil:
                raise MemoryError()
        buffer.data = <uint8_t*>grown
        buffer.capacity = size
    return 0
