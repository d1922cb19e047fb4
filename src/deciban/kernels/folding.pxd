from libc.stdint cimport uint8_t

from deciban.kernels.machine cimport Buffer

cdef enum:
    # The role of each byte of normalised text.
    IN_TOKEN = 1
    IN_WORD = 2
    OPENS = 4
    IS_SIGN = 8
    IS_UNSPACED = 16


cdef struct Folded:
    # Normalised UTF-8 and the role of each byte. Zeros follow both: 16 the text, and 64 the roles.
    Buffer text, roles
    Py_ssize_t size
    bint unspaced


cdef int fold(Folded* folded, const uint8_t* source, Py_ssize_t size, bint signs) except -1 nogil
