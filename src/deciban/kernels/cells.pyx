"""Sorts, adds and subtracts cells: (key, class, values), in order of key and then class.

A value is a pair of doubles, `values + residues`, so that sums of fractions are exact and undone exactly.
"""

import numpy as np

from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport fma
from libc.stdint cimport INT32_MIN, UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from deciban.kernels.machine cimport add_exactly, bits_for, fetch_ahead, scattered_memory

cdef enum:
    PILE_BITS = 11
    # So many entries are sorted by insertion.
    FEW = 20
    RUN = 32


cdef struct Entry:
    uint64_t key
    int32_t cls
    uint32_t source


cdef inline bint before(const Entry* a, const Entry* b) noexcept nogil:
    return a.key < b.key or (a.key == b.key and a.cls < b.cls)


cdef bint insert_in_order(Entry* entries, Py_ssize_t count, Py_ssize_t most) noexcept nogil:
    """Sort by insertion. Gives up, and returns False, once that has taken over `most` moves."""
    cdef Py_ssize_t i, j
    cdef Entry entry
    for i in range(1, count):
        entry, j = entries[i], i
        while j and before(&entry, &entries[j - 1]):
            entries[j] = entries[j - 1]
            j -= 1
        entries[j] = entry
        most -= i - j
        if most < 0:
            return False
    return True


cdef void sort_entries(Entry* entries, Entry* spare, Py_ssize_t count) noexcept nogil:
    """Deal the entries out by the highest bits in which they differ, and then sort each pile."""
    cdef uint32_t ends[(1 << PILE_BITS) + 1]
    cdef uint64_t low = UINT64_MAX, high = 0
    cdef Py_ssize_t i, pile, piles, start = 0, unsorted = 0
    cdef int shift = 0
    if insert_in_order(entries, count, count * count if count <= FEW else FEW):
        return
    for i in range(count):
        low, high = min(low, entries[i].key), max(high, entries[i].key)
    cdef bint by_class = low == high
    if by_class:
        low, high = UINT64_MAX, 0
        for i in range(count):
            low, high = min(low, rank_of(entries + i, True)), max(high, rank_of(entries + i, True))
    piles = 1 << min(bits_for(count), <int>PILE_BITS)
    while (high - low) >> shift >= <uint64_t>piles:
        shift += 1
    memset(ends, 0, 4 * piles + 4)
    for i in range(count):
        ends[((rank_of(entries + i, by_class) - low) >> shift) + 1] += 1
    for pile in range(piles):
        ends[pile + 1] += ends[pile]
    for i in range(count):
        pile = (rank_of(entries + i, by_class) - low) >> shift
        spare[ends[pile]] = entries[i]
        ends[pile] += 1
    memcpy(entries, spare, sizeof(Entry) * count)
    # Small piles are sorted together, which costs less than a call for each.
    for pile in range(piles):
        if ends[pile] - start > FEW:
            insert_in_order(entries + unsorted, start - unsorted, PY_SSIZE_T_MAX)
            sort_entries(entries + start, spare, ends[pile] - start)
            unsorted = ends[pile]
        start = ends[pile]
    insert_in_order(entries + unsorted, count - unsorted, PY_SSIZE_T_MAX)


cdef inline uint64_t rank_of(const Entry* entry, bint by_class) noexcept nogil:
    return <uint64_t>(<int64_t>entry.cls - INT32_MIN) if by_class else entry.key


cdef Entry* sorted_entries(const uint64_t* keys, const int32_t* classes, Py_ssize_t count) except NULL nogil:
    """Most keys are hashes, so dealing them out by their top bits gives piles that fit the processor's cache."""
    cdef int bits = min(max(bits_for(count) - PILE_BITS + 1, 1), <int>PILE_BITS), shift = 64 - bits
    cdef Py_ssize_t i, start = 0, largest = 0, piles = 1 << bits
    cdef Py_ssize_t ends[(1 << PILE_BITS) + 1]
    memset(ends, 0, sizeof(Py_ssize_t) * (piles + 1))
    for i in range(count):
        ends[(keys[i] >> shift) + 1] += 1
    for i in range(piles):
        largest = max(largest, ends[i + 1])
        ends[i + 1] += ends[i]
    cdef Entry* entries = <Entry*>scattered_memory(sizeof(Entry) * (count + largest + 4))
    if entries == NULL or count >> 32:
        free(entries)
        with gil:
            raise MemoryError()
    for i in range(count):
        fetch_ahead(entries + ends[keys[i] >> shift] + 4)
        entries[ends[keys[i] >> shift]] = Entry(keys[i], classes[i] if classes != NULL else 0, i)
        ends[keys[i] >> shift] += 1
    for i in range(piles):
        sort_entries(entries + start, entries + count, ends[i] - start)
        start = ends[i]
    return entries


def summed(const uint64_t[::1] keys, const int32_t[::1] classes, const double[:, ::1] values,
           const double[:, ::1] residues=None, const double[::1] factors=None):
    """Sort cells and add up the equal ones, each times its factor. Returns (keys, classes, values, residues)."""
    cdef Py_ssize_t i, j, source, count = keys.shape[0], width = values.shape[1], at = -1
    if classes.shape[0] != count or values.shape[0] != count or (factors is not None and factors.shape[0] != count):
        raise ValueError("the lengths differ")
    if residues is not None and (residues.shape[0] != count or residues.shape[1] != width):
        raise ValueError("the residues do not match the values")
    result = np.empty(count, np.uint64), np.empty(count, np.int32), np.empty((count, width)), np.zeros((count, width))
    cdef uint64_t[::1] out_keys = result[0]
    cdef int32_t[::1] out_classes = result[1]
    cdef double[:, ::1] high = result[2], low = result[3]
    cdef double value, residue
    cdef bint fresh, inexact = False
    cdef Entry* entries
    with nogil:
        entries = sorted_entries(&keys[0], &classes[0], count)
        for i in range(count):
            if i + 16 < count:
                fetch_ahead(&values[entries[i + 16].source, 0])
            source = entries[i].source
            fresh = i == 0 or before(&entries[i - 1], &entries[i])
            at += fresh
            out_keys[at], out_classes[at] = entries[i].key, entries[i].cls
            for j in range(width):
                value, residue = values[source, j], residues[source, j] if residues is not None else 0
                if factors is not None:
                    residue = fma(value, factors[source], -(value * factors[source]))
                    value *= factors[source]
                if fresh and residue == 0:
                    high[at, j] = value
                    continue
                if fresh:
                    high[at, j] = 0
                inexact |= add_exactly(&high[at, j], &low[at, j], value, residue)
        free(entries)
    return trimmed(result, at + 1, inexact)


cdef tuple trimmed(tuple arrays, Py_ssize_t count, bint inexact):
    keys, classes, values, residues = [array[:count] for array in arrays[:4]]
    cut = [keys, classes, values, residues if inexact and residues.any() else None]
    cut += [None if marks is None else marks[:count] for marks in arrays[4:]]
    # Pages past the end were never touched, so a view costs nothing unless most of it is unused.
    return tuple([array.copy() if array is not None and 2 * count < len(arrays[0]) else array for array in cut])


def first_of_each(const uint64_t[::1] keys):
    """The position of one occurrence of each key, in order of key."""
    cdef Py_ssize_t i, at = 0, count = keys.shape[0]
    result = np.empty(count, np.int64)
    cdef int64_t[::1] out = result
    cdef Entry* entries
    with nogil:
        entries = sorted_entries(&keys[0], NULL, count)
        for i in range(count):
            out[at] = entries[i].source
            at += i + 1 == count or entries[i].key != entries[i + 1].key
        free(entries)
    return result[:at]


cdef struct Cells:
    const uint64_t* keys
    const int32_t* classes
    const double* values
    const double* residues
    const int32_t* marks
    Py_ssize_t count


cdef Cells point_at(table, Py_ssize_t width) except *:
    cdef const uint64_t[::1] keys = table.keys
    cdef const int32_t[::1] classes = table.classes
    cdef const double[:, ::1] values = table.values, residues = table.residues
    cdef const int32_t[:, ::1] marks = table.marks
    cdef Py_ssize_t count = keys.shape[0]
    if (
        classes.shape[0] != count
        or table.values.shape != (count, width)
        or (residues is not None and table.residues.shape != (count, width))
        or (marks is not None and table.marks.shape != (count, 2))
    ):
        raise ValueError("the arrays of a table do not match")
    cdef Cells cells = Cells(NULL, NULL, NULL, NULL, NULL, count)
    cells.keys, cells.classes, cells.values = &keys[0], &classes[0], &values[0, 0]
    if residues is not None:
        cells.residues = &residues[0, 0]
    if marks is not None:
        cells.marks = &marks[0, 0]
    return cells


cdef Py_ssize_t add_simply(Cells a, Cells b, Py_ssize_t width, Py_ssize_t* a_done, Py_ssize_t* b_done,
                           uint64_t* keys, int32_t* classes, double* values) noexcept nogil:
    """The usual case of `combined`, with no branch to mispredict, until a side ends or a sum is rounded."""
    cdef Py_ssize_t j, in_a, in_b, level, i = 0, k = 0, at = 0
    cdef double x, y, total
    cdef int rounded = 0
    # If few cells are added, long runs of the others stay as they are.
    cdef bint few = b.count * RUN < a.count
    while i < a.count and k < b.count:
        if few and i + RUN <= a.count and a.keys[i + RUN - 1] < b.keys[k]:
            memcpy(keys + at, a.keys + i, 8 * RUN)
            memcpy(classes + at, a.classes + i, 4 * RUN)
            memcpy(values + at * width, a.values + i * width, 8 * RUN * width)
            i, at = i + RUN, at + RUN
            continue
        level = a.keys[i] == b.keys[k]
        in_a = (a.keys[i] < b.keys[k]) | (level & (a.classes[i] <= b.classes[k]))
        in_b = (b.keys[k] < a.keys[i]) | (level & (b.classes[k] <= a.classes[i]))
        keys[at], classes[at] = min(a.keys[i], b.keys[k]), b.classes[k] + in_a * (a.classes[i] - b.classes[k])
        for j in range(width):
            x, y = in_a * a.values[i * width + j], in_b * b.values[k * width + j]
            total = values[at * width + j] = x + y
            rounded |= (total - x != y) | (total - y != x)
        if rounded:
            break
        i, k, at = i + in_a, k + in_b, at + 1
    if k == b.count and i < a.count:
        memcpy(keys + at, a.keys + i, 8 * (a.count - i))
        memcpy(classes + at, a.classes + i, 4 * (a.count - i))
        memcpy(values + at * width, a.values + i * width, 8 * (a.count - i) * width)
        i, at = a.count, at + a.count - i
    a_done[0], b_done[0] = i, k
    return at


def combined(first, second, double sign, int first_epoch=0, int second_epoch=0):
    """`first + sign * second` as (keys, classes, values, residues, marks), or None if a value would be negative.

    Marks are (born, seen), and each is the larger of the two sides'. A side that lacks the cell gives its epoch.
    """
    cdef Py_ssize_t j, i = 0, k = 0, at = 0, width = first.values.shape[1]
    cdef Cells a = point_at(first, width), b = point_at(second, width)
    cdef Py_ssize_t room = a.count + b.count
    cdef bint marked = a.marks != NULL or b.marks != NULL or first_epoch or second_epoch
    result = (
        np.empty(room, np.uint64), np.empty(room, np.int32), np.empty((room, width)), np.zeros((room, width)),
        np.empty((room, 2), np.int32) if marked else None,
    )
    cdef uint64_t[::1] keys = result[0]
    cdef int32_t[::1] classes = result[1]
    cdef double[:, ::1] high = result[2], low = result[3]
    cdef int32_t[:, ::1] marks = result[4]
    cdef bint in_a, in_b, kept, inexact = False, short = False
    cdef double taken, residue
    with nogil:
        if sign == 1 and not marked and a.residues == NULL and b.residues == NULL:
            at = add_simply(a, b, width, &i, &k, &keys[0], &classes[0], &high[0, 0])
        while i < a.count or k < b.count:
            if i == a.count or k == b.count:
                in_a, in_b = i < a.count, k < b.count
            elif a.keys[i] == b.keys[k]:
                in_a, in_b = a.classes[i] <= b.classes[k], b.classes[k] <= a.classes[i]
            else:
                in_a, in_b = a.keys[i] < b.keys[k], b.keys[k] < a.keys[i]
            keys[at] = a.keys[i] if in_a else b.keys[k]
            classes[at] = a.classes[i] if in_a else b.classes[k]
            kept = False
            for j in range(width):
                high[at, j] = a.values[i * width + j] if in_a else 0
                if in_a and a.residues != NULL:
                    low[at, j] = a.residues[i * width + j]
                    inexact = True
                if in_b:
                    taken = b.values[k * width + j]
                    residue = b.residues[k * width + j] if b.residues != NULL else 0
                    inexact |= add_exactly(&high[at, j], &low[at, j], sign * taken, sign * residue)
                    # Taking 0.3 from 0.1 + 0.2 leaves rounding, not a count.
                    if sign < 0 and high[at, j] and -1e-12 * taken <= high[at, j] <= min(1e-15 * taken, 1e-12):
                        high[at, j] = low[at, j] = 0
                    # Once no row holds a feature, its tokens are gone, whatever rounding a far larger count left.
                    if sign < 0 and j and high[at, 0] == 0 and -1e-6 * taken <= high[at, j] <= 1e-6 * taken:
                        high[at, j] = low[at, j] = 0
                short |= high[at, j] < 0
                kept |= high[at, j] != 0
            if marked:
                marks[at, 0] = max(
                    (a.marks[2 * i] if a.marks != NULL else 0) if in_a else first_epoch,
                    (b.marks[2 * k] if b.marks != NULL else 0) if in_b else second_epoch,
                )
                marks[at, 1] = max(
                    a.marks[2 * i + 1] if in_a and a.marks != NULL else 0,
                    b.marks[2 * k + 1] if in_b and b.marks != NULL else 0,
                )
            i, k, at = i + in_a, k + in_b, at + kept
    return None if short else trimmed(result, at, inexact)


def totals(table, Py_ssize_t classes):
    """Sums of the values by (key is odd, class), as (values, residues)."""
    cdef Py_ssize_t i, j, odd, width = table.values.shape[1]
    cdef Cells cells = point_at(table, width)
    result = np.zeros((2, classes, width)), np.zeros((2, classes, width))
    cdef double[:, :, ::1] high = result[0], low = result[1]
    with nogil:
        for i in range(cells.count):
            if not 0 <= cells.classes[i] < classes:
                with gil:
                    raise IndexError(cells.classes[i])
            odd = cells.keys[i] & 1
            for j in range(width):
                add_exactly(
                    &high[odd, cells.classes[i], j], &low[odd, cells.classes[i], j], cells.values[i * width + j],
                    cells.residues[i * width + j] if cells.residues != NULL else 0,
                )
    return result


def features(const uint64_t[::1] keys):
    """The numbers of distinct even and odd keys among sorted ones."""
    cdef Py_ssize_t i, fresh, count = keys.shape[0] > 0, odd = keys[0] & 1 if keys.shape[0] else 0
    with nogil:
        for i in range(1, keys.shape[0]):
            fresh = keys[i] != keys[i - 1]
            count, odd = count + fresh, odd + (fresh & keys[i])
    return np.array([count - odd, odd], np.int64)


def union(const uint64_t[::1] first, const uint64_t[::1] second):
    """The position of each distinct key, in order, among two sorted sets of keys laid end to end."""
    cdef Py_ssize_t in_first, i = 0, k = 0, at = 0, size = first.shape[0]
    result = np.empty(size + second.shape[0], np.int64)
    cdef int64_t[::1] out = result
    with nogil:
        while i < size and k < second.shape[0]:
            in_first = first[i] <= second[k]
            out[at] = size + k + in_first * (i - size - k)
            i, k, at = i + in_first, k + (second[k] <= first[i]), at + 1
    rest = np.arange(i, size) if i < size else np.arange(size + k, len(result))
    result[at : at + len(rest)] = rest
    return result[: at + len(rest)]


def taken_bytes(const uint8_t[::1] data, const int64_t[::1] ends, const int64_t[::1] which):
    """Some of the byte strings that lie end to end in `data`, as (ends, data)."""
    cdef Py_ssize_t i, start, size = 0
    new_ends = np.empty(which.shape[0], np.int64)
    cdef int64_t[::1] out_ends = new_ends
    for i in range(which.shape[0]):
        if not 0 <= which[i] < ends.shape[0]:
            raise IndexError(which[i])
        start = ends[which[i] - 1] if which[i] else 0
        if not 0 <= start <= ends[which[i]] <= data.shape[0]:
            raise ValueError("the ends lie outside the data")
        size += ends[which[i]] - start
        out_ends[i] = size
    new_data = np.empty(size, np.uint8)
    cdef uint8_t[::1] out = new_data
    with nogil:
        for i in range(which.shape[0]):
            size = out_ends[i] - (out_ends[i - 1] if i else 0)
            start = ends[which[i]] - size
            # A copy of a fixed size is quicker, and the next name overwrites what is too much.
            if size <= 16 and start + 16 <= data.shape[0] and out_ends[i] + 16 <= out.shape[0]:
                memcpy(&out[out_ends[i] - size], &data[start], 16)
            elif size:
                memcpy(&out[out_ends[i] - size], &data[start], size)
    return new_ends, new_data
