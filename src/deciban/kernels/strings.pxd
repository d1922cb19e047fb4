from libc.stdint cimport uint8_t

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
