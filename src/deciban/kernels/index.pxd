from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef struct Found:
    uint32_t place  # among the keys that were wanted
    uint32_t start, stop  # its cells


cdef class Index:
    cdef const uint64_t[::1] keys
    cdef const int32_t[::1] owners
    cdef const double[:, ::1] values
    cdef uint32_t[::1] directory
    cdef int shift
    cdef Py_ssize_t classes

    cdef Py_ssize_t find(self, const uint64_t* wanted, Py_ssize_t count, Found* found) noexcept nogil
