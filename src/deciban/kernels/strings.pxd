from libc.stdint cimport uint8_t, uint32_t

from deciban.kernels.machine cimport Buffer


cdef struct Span:
    const uint8_t* data
    Py_ssize_t size  # in units of `width`; -1 for a missing string
    int width  # 0 for UTF-8, else the bytes in each code point of a Python string


cdef class Strings:
    cdef Span* spans
    cdef Py_ssize_t count
    cdef object owner

    cdef Py_ssize_t utf8(self, Py_ssize_t row, Buffer* scratch, const uint8_t** data) except -1 nogil


cdef inline int write_utf8(uint8_t* out, unsigned int code) noexcept nogil:
    if code < 0x80:
        out[0] = code
        return 1
    if code < 0x800:
        out[0] = 0xC0 | (code >> 6)
        out[1] = 0x80 | (code & 63)
        return 2
    if code < 0x10000:
        out[0] = 0xE0 | (code >> 12)
        out[1] = 0x80 | ((code >> 6) & 63)
        out[2] = 0x80 | (code & 63)
        return 3
    out[0] = 0xF0 | (code >> 18)
    out[1] = 0x80 | ((code >> 12) & 63)
    out[2] = 0x80 | ((code >> 6) & 63)
    out[3] = 0x80 | (code & 63)
    return 4


cdef inline int broken_length(const uint8_t* data, Py_ssize_t size) noexcept nogil:
    """A character that is cut short is replaced as a whole. Any other bad byte is replaced alone."""
    cdef uint8_t least = 0xA0 if data[0] == 0xE0 else 0x90 if data[0] == 0xF0 else 0x80
    cdef uint8_t most = 0x9F if data[0] == 0xED else 0x8F if data[0] == 0xF4 else 0xBF
    if not (0xE0 <= data[0] < 0xF5 and size > 1 and least <= data[1] <= most):
        return 1
    return 3 if size > 2 and data[2] & 0xC0 == 0x80 else 2


cdef inline int read_utf8(const uint8_t* data, Py_ssize_t size, uint32_t* code) noexcept nogil:
    """Decode one character and return its length. Bytes that make none are U+FFFD, as in Python's decoder."""
    cdef uint32_t first = data[0], value
    if first < 0x80:
        code[0] = first
        return 1
    if size > 1 and data[1] & 0xC0 == 0x80:
        value = data[1] & 63
        if 0xC2 <= first < 0xE0:
            code[0] = (first & 31) << 6 | value
            return 2
        if size > 2 and data[2] & 0xC0 == 0x80:
            value = value << 6 | (data[2] & 63)
            if 0xE0 <= first < 0xF0:
                code[0] = (first & 15) << 12 | value
                if code[0] >= 0x800 and code[0] >> 11 != 0xD800 >> 11:
                    return 3
            elif 0xF0 <= first < 0xF5 and size > 3 and data[3] & 0xC0 == 0x80:
                code[0] = (first & 7) << 18 | value << 6 | (data[3] & 63)
                if 0x10000 <= code[0] < 0x110000:
                    return 4
    code[0] = 0xFFFD
    return broken_length(data, size)
