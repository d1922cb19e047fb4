"""Packs sorted cells into pages of bytes, and back. The layout is in docs/file-format.md.

The decoder trusts nothing: it checks every size, order and index before it writes.
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport INT32_MAX, UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

cdef enum:
    RESIDUES = 1
    MARKS = 2
    LONGEST_VARINT = 10
    LONGEST_NAME = 255
    MOST_WIDTH = 16

# Whole numbers below 2^53 are the ones that a float64 holds exactly.
cdef uint64_t WHOLE_LIMIT = (<uint64_t>1) << 53

cdef struct Columns:
    Py_ssize_t width
    uint64_t* keys
    int32_t* classes
    double* values
    double* residues
    int32_t* marks
    uint64_t* name_keys
    int64_t* name_ends
    uint8_t* name_data

cdef struct Sizes:
    uint64_t cells
    uint64_t names
    uint64_t name_bytes

cdef struct Reader:
    const uint8_t* at
    const uint8_t* end
    bint failed


cdef inline uint8_t* put_varint(uint8_t* out, uint64_t number) noexcept nogil:
    while number >= 128:
        out[0] = <uint8_t>(number | 128)
        out += 1
        number >>= 7
    out[0] = <uint8_t>number
    return out + 1


cdef inline uint8_t* put_word(uint8_t* out, uint64_t word) noexcept nogil:
    cdef int i
    for i in range(8):
        out[i] = <uint8_t>(word >> (8 * i))
    return out + 8


cdef inline uint8_t* put_number(uint8_t* out, double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    # The sign bit, not a comparison, so that -0.0 keeps its sign.
    if bits >> 63 == 0 and value < <double>WHOLE_LIMIT and <double><int64_t>value == value:
        return put_varint(out, (<uint64_t><int64_t>value) << 1)
    out[0] = 1
    return put_word(out + 1, bits)


cdef inline uint64_t get_varint(Reader* reader) noexcept nogil:
    cdef uint64_t number = 0, byte
    cdef int shift = 0
    while reader.at < reader.end and shift < 63:
        byte = reader.at[0]
        reader.at += 1
        number |= (byte & 127) << shift
        if byte < 128:
            return number
        shift += 7
    reader.failed = True
    return 0


cdef inline uint64_t get_word(Reader* reader) noexcept nogil:
    cdef const uint8_t* b = reader.at
    if reader.end - b < 8:
        reader.failed = True
        return 0
    reader.at += 8
    return (
        <uint64_t>b[0] | <uint64_t>b[1] << 8 | <uint64_t>b[2] << 16 | <uint64_t>b[3] << 24
        | <uint64_t>b[4] << 32 | <uint64_t>b[5] << 40 | <uint64_t>b[6] << 48 | <uint64_t>b[7] << 56
    )


cdef inline double get_number(Reader* reader) noexcept nogil:
    cdef uint64_t code = get_varint(reader)
    cdef double value
    if code & 1 == 0 and code >> 1 < WHOLE_LIMIT:
        return <double><int64_t>(code >> 1)
    if code != 1:
        reader.failed = True
    code = get_word(reader)
    memcpy(&value, &code, 8)
    return value


cdef uint8_t* put_cells(
    uint8_t* out, const Columns* table, Py_ssize_t cell, Py_ssize_t stop,
    Py_ssize_t name, Py_ssize_t name_stop, Sizes* sizes,
) noexcept nogil:
    """Write the features of one page; NULL if they are out of order. A name with no cell is left out."""
    cdef Py_ssize_t end, j, width = table.width
    cdef int64_t begin, length, following
    cdef uint64_t key
    cdef uint32_t mark
    cdef bint named
    while cell < stop:
        key = table.keys[cell]
        end = cell + 1
        while end < stop and table.keys[end] == key:
            end += 1
        if end < stop and table.keys[end] < key:
            return NULL
        while name < name_stop and table.name_keys[name] < key:
            name += 1
        named = name < name_stop and table.name_keys[name] == key
        out = put_varint(put_word(out, key), <uint64_t>(end - cell - 1) << 1 | named)
        if named:
            begin = table.name_ends[name - 1] if name else 0
            length = table.name_ends[name] - begin
            out[0] = <uint8_t>length
            if length:
                memcpy(out + 1, table.name_data + begin, length)
            out += 1 + length
            sizes.names += 1
            sizes.name_bytes += length
        following = 0
        while cell < end:
            if table.classes[cell] < following:
                return NULL
            out = put_varint(out, table.classes[cell] - following)
            following = <int64_t>table.classes[cell] + 1
            for j in range(width):
                out = put_number(out, table.values[cell * width + j])
            if table.residues != NULL:
                for j in range(width):
                    out = put_number(out, table.residues[cell * width + j])
            if table.marks != NULL:
                for j in range(2):
                    mark = <uint32_t>table.marks[2 * cell + j]
                    out = put_varint(out, <uint32_t>((mark << 1) ^ (UINT32_MAX * (mark >> 31))))
            cell += 1
    return out


def encode(
    const uint64_t[::1] firsts,
    const uint64_t[::1] keys,
    const int32_t[::1] classes,
    const double[:, ::1] values,
    const double[:, ::1] residues,
    const int32_t[:, ::1] marks,
    const uint64_t[::1] name_keys,
    const int64_t[::1] name_ends,
    const uint8_t[::1] name_data,
):
    cdef Py_ssize_t n = keys.shape[0], width = values.shape[1], names = name_keys.shape[0], page, i
    cdef int64_t previous = 0
    if (
        classes.shape[0] != n or values.shape[0] != n or not 1 <= width <= MOST_WIDTH
        or (residues is not None and (residues.shape[0] != n or residues.shape[1] != width))
        or (marks is not None and (marks.shape[0] != n or marks.shape[1] != 2))
        or name_ends.shape[0] != names
    ):
        raise ValueError("the columns of the table differ in shape")
    for i in range(names):
        if not previous <= name_ends[i] <= min(previous + LONGEST_NAME, name_data.shape[0]):
            raise ValueError("a name is too long or out of bounds")
        previous = name_ends[i]

    cdef Columns table = Columns(width, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
    if n:
        table.keys, table.classes = <uint64_t*>&keys[0], <int32_t*>&classes[0]
        table.values = <double*>&values[0, 0]
        if residues is not None:
            table.residues = <double*>&residues[0, 0]
        if marks is not None:
            table.marks = <int32_t*>&marks[0, 0]
    if names:
        table.name_keys, table.name_ends = <uint64_t*>&name_keys[0], <int64_t*>&name_ends[0]
    if name_data.shape[0]:
        table.name_data = <uint8_t*>&name_data[0]

    cell_edges = np.append(np.searchsorted(keys, firsts), n).astype(np.int64)
    name_edges = np.append(np.searchsorted(name_keys, firsts), names).astype(np.int64)
    if cell_edges[0] != 0 or (np.diff(cell_edges) < 0).any():
        raise ValueError("the cells are out of order")
    cdef const int64_t[::1] cell_at = cell_edges, name_at = name_edges
    cdef uint8_t[::1] scratch = np.empty(
        4 * LONGEST_VARINT
        + np.diff(cell_edges).max(initial=0) * (8 + LONGEST_VARINT * (4 + 2 * width))
        + np.diff(name_edges).max(initial=0) * (1 + LONGEST_NAME)
        + 1,
        np.uint8,
    )
    cdef uint8_t head[4 * LONGEST_VARINT]
    cdef uint8_t* body = &scratch[4 * LONGEST_VARINT]
    cdef uint8_t* end
    cdef uint8_t* out
    cdef Sizes sizes
    pages = []
    for page in range(firsts.shape[0]):
        sizes = Sizes(cell_at[page + 1] - cell_at[page], 0, 0)
        end = put_cells(body, &table, cell_at[page], cell_at[page + 1], name_at[page], name_at[page + 1], &sizes)
        if end == NULL:
            raise ValueError("the cells are out of order")
        out = put_varint(head, RESIDUES * (residues is not None) | MARKS * (marks is not None))
        out = put_varint(put_varint(put_varint(out, sizes.cells), sizes.names), sizes.name_bytes)
        i = out - head
        memcpy(body - i, head, i)
        pages.append(PyBytes_FromStringAndSize(<char*>body - i, end - body + i))
    return pages


cdef int open_page(bytes page, Py_ssize_t width, Reader* reader, Sizes* sizes) except -1:
    """Read the head of a page, and return its flags. Sizes must fit the page, which bounds the memory."""
    if page is None:
        raise TypeError("a page must be bytes")
    cdef uint64_t length = len(page)
    reader.at = page
    reader.end = reader.at + length
    reader.failed = False
    cdef uint64_t flags = get_varint(reader)
    sizes.cells = get_varint(reader)
    sizes.names = get_varint(reader)
    sizes.name_bytes = get_varint(reader)
    if (
        reader.failed or flags > RESIDUES | MARKS or sizes.cells > length // (1 + width)
        or sizes.names > sizes.cells or sizes.name_bytes > length
    ):
        raise ValueError("a page has impossible sizes")
    return <int>flags


cdef bint get_cells(
    Reader reader, int flags, const Columns* table, Sizes* filled, Sizes stop,
    uint64_t first, uint64_t last, uint64_t class_count,
) noexcept nogil:
    """Read the features of one page into the table, from `filled` to exactly `stop`."""
    cdef uint64_t cell = filled.cells, end, key, code, length, following, width = table.width, j
    cdef uint32_t mark
    while cell < stop.cells:
        key = get_word(&reader)
        code = get_varint(&reader)
        if reader.failed or not first <= key <= last or (cell and key <= table.keys[cell - 1]):
            return False
        if code >> 1 >= stop.cells - cell:
            return False
        end = cell + (code >> 1) + 1
        if code & 1:
            if reader.at == reader.end or filled.names == stop.names:
                return False
            length = reader.at[0]
            reader.at += 1
            if length > <uint64_t>(reader.end - reader.at) or length > stop.name_bytes - filled.name_bytes:
                return False
            memcpy(table.name_data + filled.name_bytes, reader.at, length)
            reader.at += length
            filled.name_bytes += length
            table.name_keys[filled.names] = key
            table.name_ends[filled.names] = filled.name_bytes
            filled.names += 1
        following = 0
        while cell < end:
            code = get_varint(&reader)
            if code >= class_count - following:
                return False
            table.keys[cell] = key
            table.classes[cell] = <int32_t>(following + code)
            following += code + 1
            for j in range(width):
                table.values[cell * width + j] = get_number(&reader)
            if flags & RESIDUES:
                for j in range(width):
                    table.residues[cell * width + j] = get_number(&reader)
            if flags & MARKS:
                for j in range(2):
                    code = get_varint(&reader)
                    if code > UINT32_MAX:
                        return False
                    mark = <uint32_t>code
                    table.marks[2 * cell + j] = <int32_t>((mark >> 1) ^ (UINT32_MAX * (mark & 1)))
            cell += 1
    filled.cells = cell
    return (
        not reader.failed and reader.at == reader.end
        and filled.names == stop.names and filled.name_bytes == stop.name_bytes
    )


cdef void* address(array) except NULL:
    return <void*><size_t>array.__array_interface__["data"][0]


def decode(pages, const uint64_t[::1] firsts, const uint64_t[::1] lasts, Py_ssize_t width, Py_ssize_t class_count):
    cdef tuple held = tuple(pages)
    cdef Py_ssize_t page, count = len(held)
    if firsts.shape[0] != count or lasts.shape[0] != count:
        raise ValueError("each page needs its range of keys")
    if not 1 <= width <= MOST_WIDTH or not 0 <= class_count <= INT32_MAX:
        raise ValueError("a table has an impossible shape")

    cdef Reader reader
    cdef Sizes sizes, total = Sizes(0, 0, 0), filled = Sizes(0, 0, 0)
    cdef int flags = 0
    for page in range(count):
        flags |= open_page(held[page], width, &reader, &sizes)
        total = Sizes(total.cells + sizes.cells, total.names + sizes.names, total.name_bytes + sizes.name_bytes)

    keys, classes = np.empty(total.cells, np.uint64), np.empty(total.cells, np.int32)
    values = np.empty((total.cells, width), np.float64)
    residues = np.zeros((total.cells, width), np.float64) if flags & RESIDUES else None
    marks = np.zeros((total.cells, 2), np.int32) if flags & MARKS else None
    name_keys, name_ends = np.empty(total.names, np.uint64), np.empty(total.names, np.int64)
    name_data = np.empty(total.name_bytes, np.uint8)
    cdef Columns table = Columns(
        width, <uint64_t*>address(keys), <int32_t*>address(classes), <double*>address(values), NULL, NULL,
        <uint64_t*>address(name_keys), <int64_t*>address(name_ends), <uint8_t*>address(name_data),
    )
    if residues is not None:
        table.residues = <double*>address(residues)
    if marks is not None:
        table.marks = <int32_t*>address(marks)

    for page in range(count):
        flags = open_page(held[page], width, &reader, &sizes)
        sizes = Sizes(filled.cells + sizes.cells, filled.names + sizes.names, filled.name_bytes + sizes.name_bytes)
        if not get_cells(reader, flags, &table, &filled, sizes, firsts[page], lasts[page], class_count):
            raise ValueError("a page holds a size, order or index that is impossible")
    return keys, classes, values, residues, marks, name_keys, name_ends, name_data
