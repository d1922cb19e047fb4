from libc.stdint cimport int32_t, uint32_t, uint64_t

from deciban.kernels.machine cimport fetch_ahead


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


cdef inline void fetch_cells(Index index, Found found) noexcept nogil:
    """Ask for a feature's cells, or for the ends and some between, with no branch."""
    cdef Py_ssize_t last = found.stop - 1
    fetch_ahead(&index.owners[found.start])
    fetch_ahead(&index.values[found.start, 0])
    fetch_ahead(&index.owners[last])
    fetch_ahead(&index.values[last, 0])
    fetch_ahead(&index.values[(found.start + 2 * last) // 3, 0])
    fetch_ahead(&index.values[(2 * <Py_ssize_t>found.start + last) // 3, 0])
