"""Strings read where they lie, in Arrow buffers or in Python objects, without the GIL."""

import numpy as np

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_DecodeUTF8, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from deciban.kernels.machine cimport Buffer, fetch_ahead, hash_bytes, load_word, mix, reserve


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)


cdef Strings allocate(Py_ssize_t count, object owner):
    cdef Strings strings = Strings.__new__(Strings)
    strings.spans = <Span*>malloc((count + 1) * sizeof(Span))
    if strings.spans == NULL:
        raise MemoryError()
    strings.count = count
    strings.owner = owner
    return strings


def from_objects(values):
    """Point at a sequence of `str` and None. Returns None if it holds anything else."""
    cdef tuple held = tuple(values)
    cdef Strings strings = allocate(len(held), held)
    cdef Py_ssize_t row
    for row in range(strings.count):
        value = held[row]
        if value is None:
            strings.spans[row] = Span(NULL, -1, 0)
        elif isinstance(value, str):
            strings.spans[row].data = <const uint8_t*>PyUnicode_DATA(value)
            strings.spans[row].size = PyUnicode_GET_LENGTH(value)
            strings.spans[row].width = 0 if PyUnicode_IS_ASCII(value) else PyUnicode_KIND(value)
        else:
            return None
    return strings


def from_buffers(const uint8_t[::1] data, const int64_t[::1] offsets, const uint8_t[::1] missing=None):
    """Point at UTF-8 laid out as Arrow does: string i is data[offsets[i]:offsets[i + 1]]."""
    cdef Py_ssize_t row, count = offsets.shape[0] - 1
    if count < 0 or (missing is not None and missing.shape[0] != count):
        raise ValueError("the offsets do not match the strings")
    cdef Strings strings = allocate(count, data)
    for row in range(count):
        if not 0 <= offsets[row] <= offsets[row + 1] <= data.shape[0]:
            raise ValueError("the offsets lie outside the strings")
        strings.spans[row] = Span(&data[offsets[row]], offsets[row + 1] - offsets[row], 0)
        if missing is not None and missing[row]:
            strings.spans[row].size = -1
    return strings


def joined(list parts):
    cdef Strings part, strings = allocate(sum([len(part) for part in parts]), [part.owner for part in parts])
    cdef Py_ssize_t at = 0
    for part in parts:
        memcpy(strings.spans + at, part.spans, part.count * sizeof(Span))
        at += part.count
    return strings


def mixed(const uint64_t[:] first, const uint64_t[:] second):
    """A hash of each pair of words."""
    if first.shape[0] != second.shape[0]:
        raise ValueError("the lengths differ")
    result = np.empty(first.shape[0], np.uint64)
    cdef uint64_t[::1] out = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(first.shape[0]):
            out[i] = mix(first[i], second[i])
    return result


cdef class Strings:
    def __dealloc__(self):
        free(self.spans)

    def __len__(self):
        return self.count

    def __getitem__(self, Py_ssize_t row):
        cdef Buffer scratch = Buffer(NULL, 0)
        cdef const uint8_t* data
        cdef Py_ssize_t size
        if not 0 <= row < self.count:
            raise IndexError(row)
        if self.spans[row].size < 0:
            return None
        try:
            size = self.utf8(row, &scratch, &data)
            return PyUnicode_DecodeUTF8(<const char*>data, size, "replace")
        finally:
            free(scratch.data)

    def __reduce__(self):
        return from_buffers, self.buffers()

    cdef Py_ssize_t utf8(self, Py_ssize_t row, Buffer* scratch, const uint8_t** data) except -1 nogil:
        """Point `data` at a string's UTF-8, which may lie in `scratch`. A missing string is empty."""
        cdef Span span = self.spans[row]
        cdef Py_ssize_t i = 0, size = 0
        cdef uint32_t code, wide
        if span.width == 0:
            data[0] = span.data if span.size > 0 else <const uint8_t*>b""
            return max(span.size, 0)
        reserve(scratch, span.size * min(span.width + 1, 4) + 8)
        cdef uint8_t* out = scratch.data
        while i < span.size:
            if span.width == 1:
                if i + 8 <= span.size and not load_word(span.data + i) & 0x8080808080808080ULL:
                    memcpy(out + size, span.data + i, 8)
                    i += 8
                    size += 8
                    continue
                code = span.data[i]
            elif span.width == 2:
                code = (<const uint16_t*>span.data)[i]
            else:
                code = (<const uint32_t*>span.data)[i]
            if code < 0x800:
                # With no branch between one byte and two, which alternate in many scripts.
                wide = code >= 0x80
                out[size], out[size + 1] = code ^ ((code ^ (0xC0 | code >> 6)) & -wide), 0x80 | (code & 63)
                size += 1 + wide
            else:
                size += write_utf8(out + size, 0xFFFD if 0xD800 <= code <= 0xDFFF else code)
            i += 1
        data[0] = out
        return size

    def take(self, const int64_t[:] rows):
        cdef Strings taken = allocate(rows.shape[0], self.owner)
        cdef Py_ssize_t i
        for i in range(rows.shape[0]):
            if not 0 <= rows[i] < self.count:
                raise IndexError(rows[i])
            taken.spans[i] = self.spans[rows[i]]
        return taken

    def sizes(self):
        """Each string's length in its own units, or -1 if it is missing."""
        result = np.empty(self.count, np.int64)
        cdef int64_t[::1] out = result
        cdef Py_ssize_t row
        for row in range(self.count):
            out[row] = self.spans[row].size
        return result

    def hash_starts(self, Py_ssize_t longest):
        """A hash of each string's first bytes as they lie, which is quick but differs between containers."""
        result = np.empty(self.count, np.uint64)
        cdef uint64_t[::1] out = result
        cdef Py_ssize_t row
        for row in range(self.count):
            fetch_ahead(self.spans[min(row + 16, self.count - 1)].data)
            fetch_ahead(self.spans[min(row + 16, self.count - 1)].data + longest)
            out[row] = hash_bytes(self.spans[row].data, max(min(self.spans[row].size, longest), 0))
        return result

    def hashes(self):
        """A hash of each string's UTF-8."""
        result = np.empty(self.count, np.uint64)
        cdef uint64_t[::1] out = result
        cdef Buffer scratch = Buffer(NULL, 0)
        cdef const uint8_t* data
        cdef Py_ssize_t row, size
        try:
            with nogil:
                for row in range(self.count):
                    size = self.utf8(row, &scratch, &data)
                    out[row] = hash_bytes(data, size)
        finally:
            free(scratch.data)
        return result

    def buffers(self):
        """A copy of the strings, as the arguments of `from_buffers`."""
        offsets = np.zeros(self.count + 1, np.int64)
        cdef int64_t[::1] ends = offsets
        cdef Buffer scratch = Buffer(NULL, 0)
        cdef const uint8_t* data
        cdef uint8_t[::1] out
        cdef Py_ssize_t row, size
        try:
            with nogil:
                for row in range(self.count):
                    ends[row + 1] = ends[row] + self.utf8(row, &scratch, &data)
            out = packed = np.empty(ends[self.count], np.uint8)
            with nogil:
                for row in range(self.count):
                    size = self.utf8(row, &scratch, &data)
                    if size:
                        memcpy(&out[ends[row]], data, size)
        finally:
            free(scratch.data)
        return packed, offsets, (self.sizes() < 0).view(np.uint8)
