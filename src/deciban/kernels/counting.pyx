"""Counts the features of groups of rows. A group is of one class, so a count needs only the feature's key."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from deciban.kernels.machine cimport Buffer, bits_for, fetch_ahead, reserve, table_memory
from deciban.kernels.scan cimport VIEWS, WORDS, Recipe, Rows, Scanner, secret

cdef enum:
    AHEAD = 24
    MOST_ROWS = 65535  # between two drains of a counter, so that its slots can be small
    MOST_TOKENS = 1 << 30
    LONGEST_NAME = 255


cdef struct Slot:
    uint64_t key
    uint32_t tokens  # 0 in an empty slot
    uint16_t rows
    uint16_t last_row


cdef struct Counter:
    Slot* slots
    int bits
    uint64_t multiplier
    # The slots that are in use, so that a drain need not look at the others.
    Buffer taken
    Py_ssize_t used
    # The cells that have been drained from the slots.
    Buffer keys, groups, values
    Py_ssize_t cells, width


cdef struct Spellings:
    Buffer keys, ends, data
    Py_ssize_t count, size
    # Words that were spelt out lately, so that most are not spelt again for each group.
    uint64_t* recent
    int shift


cdef int resize(Counter* counter, int bits) except -1 nogil:
    cdef Slot* old = counter.slots
    cdef Slot* slots = <Slot*>table_memory(sizeof(Slot) << bits)
    cdef uint64_t at, mask = (<uint64_t>1 << bits) - 1, multiplier = secret()
    cdef uint32_t* taken = <uint32_t*>counter.taken.data
    cdef Py_ssize_t i
    if slots == NULL or bits > 32:
        free(slots)
        with gil:
            raise MemoryError()
    for i in range(counter.used):
        if i + 2 * AHEAD < counter.used:
            fetch_ahead(old + taken[i + 2 * AHEAD])
            fetch_ahead(slots + ((old[taken[i + AHEAD]].key * multiplier) >> (64 - bits)))
        at = (old[taken[i]].key * multiplier) >> (64 - bits)
        while slots[at].tokens:
            at = (at + 1) & mask
        slots[at], taken[i] = old[taken[i]], at
    free(old)
    counter.slots, counter.bits, counter.multiplier = slots, bits, multiplier
    return 0


cdef int spell(Spellings* names, Scanner scanner, Py_ssize_t token) except -1 nogil:
    cdef uint32_t start = (<uint32_t*>scanner.starts.data)[token]
    cdef Py_ssize_t size = min((<uint32_t*>scanner.ends.data)[token] - start, <uint32_t>LONGEST_NAME)
    cdef uint64_t key = scanner.keys[WORDS][token]
    if names.recent[key >> names.shift] == key:
        return 0
    names.recent[key >> names.shift] = key
    reserve(&names.keys, 8 * names.count + 8)
    reserve(&names.ends, 8 * names.count + 8)
    reserve(&names.data, names.size + size + 1)
    if size:
        memcpy(names.data.data + names.size, scanner.folded.text.data + start, size)
    names.size += size
    (<uint64_t*>names.keys.data)[names.count] = key
    (<int64_t*>names.ends.data)[names.count] = names.size
    names.count += 1
    return 0


cdef inline Py_ssize_t add_known(Slot* slots, int bits, uint64_t multiplier, const uint64_t* keys, Py_ssize_t start,
                                 Py_ssize_t count, uint16_t row, uint64_t* free_slot) noexcept nogil:
    """Count keys from `start` until one is new. Returns its place, and finds it a slot."""
    cdef uint64_t at, mask = (<uint64_t>1 << bits) - 1
    cdef Py_ssize_t i
    cdef Slot* slot
    for i in range(start, count):
        fetch_ahead(slots + ((keys[min(i + AHEAD, count - 1)] * multiplier) >> (64 - bits)))
        at = (keys[i] * multiplier) >> (64 - bits)
        while min(slots[at].key ^ keys[i], <uint64_t>slots[at].tokens):
            at = (at + 1) & mask
        slot = slots + at
        if not slot.tokens:
            free_slot[0] = at
            return i
        slot.tokens += 1
        slot.rows += slot.last_row != row
        slot.last_row = row
    return count


cdef int add_row(Counter* counter, Scanner scanner, int view, uint16_t row, Spellings* names) except -1 nogil:
    cdef const uint64_t* keys = scanner.keys[view]
    cdef Py_ssize_t i = 0, count = scanner.sizes[view]
    cdef uint64_t at
    reserve(&counter.taken, 4 * (counter.used + count))
    for at in range(min(count, <Py_ssize_t>AHEAD)):
        fetch_ahead(counter.slots + ((keys[at] * counter.multiplier) >> (64 - counter.bits)))
    while True:
        i = add_known(counter.slots, counter.bits, counter.multiplier, keys, i, count, row, &at)
        if i == count:
            return 0
        counter.slots[at] = Slot(keys[i], 1, 1, row)
        (<uint32_t*>counter.taken.data)[counter.used] = at
        counter.used += 1
        if names != NULL and i < scanner.counted[WORDS]:
            spell(names, scanner, i)
        # A small table stays emptier: collisions cost it more than cache misses do.
        if 8 * counter.used >= <Py_ssize_t>(2 if counter.bits < 18 else 5) << counter.bits:
            resize(counter, counter.bits + (2 if counter.bits < 20 else 1))
        i += 1


cdef int drain(Counter* counter, int32_t group) except -1 nogil:
    """Move the slots' counts to the list of cells."""
    cdef Py_ssize_t i, at = counter.cells, used = counter.used, width = counter.width
    reserve(&counter.keys, 8 * (at + used))
    reserve(&counter.groups, 4 * (at + used))
    reserve(&counter.values, 8 * (at + used) * width)
    cdef uint64_t* keys = <uint64_t*>counter.keys.data
    cdef int32_t* groups = <int32_t*>counter.groups.data
    cdef double* values = <double*>counter.values.data
    cdef const uint32_t* taken = <uint32_t*>counter.taken.data
    cdef Slot* slot
    for i in range(used):
        if i + 2 * AHEAD < used:
            fetch_ahead(counter.slots + taken[i + 2 * AHEAD])
        slot = counter.slots + taken[i]
        keys[at], groups[at] = slot.key, group
        values[at * width + width - 1] = slot.tokens
        values[at * width] = slot.rows
        slot[0] = Slot(0, 0, 0, 0)
        at += 1
    counter.cells, counter.used = at, 0
    return 0


def numbered(const uint64_t[::1] keys):
    """Number the distinct keys in order of appearance. Returns the first row of each, and each row's number."""
    cdef Py_ssize_t row, i, count = 0
    cdef int bits = 8
    cdef uint64_t at, multiplier = secret()
    result = np.empty(keys.shape[0], np.int64), np.empty(keys.shape[0], np.int64)
    cdef int64_t[::1] firsts = result[0], numbers = result[1], slots = np.full(1 << bits, -1)
    row = 0
    while True:
        with nogil:
            while row < keys.shape[0] and 4 * count < slots.shape[0]:
                at = (keys[row] * multiplier) >> (64 - bits)
                while slots[at] >= 0 and keys[firsts[slots[at]]] != keys[row]:
                    at = (at + 1) & (slots.shape[0] - 1)
                if slots[at] < 0:
                    slots[at], firsts[count] = count, row
                    count += 1
                numbers[row] = slots[at]
                row += 1
        if row == keys.shape[0]:
            return result[0][:count], result[1]
        bits += 3
        slots = np.full(<Py_ssize_t>1 << bits, -1)
        for i in range(count):
            at = (keys[firsts[i]] * multiplier) >> (64 - bits)
            while slots[at] >= 0:
                at = (at + 1) & (slots.shape[0] - 1)
            slots[at] = i


def occurrences(const int32_t[::1] numbers):
    """As `np.bincount`, which is slow when most numbers are alike: each addition waits for the last."""
    cdef Py_ssize_t i
    cdef uint32_t largest = 0
    for i in range(numbers.shape[0]):
        largest = max(largest, <uint32_t>numbers[i])
    if largest >> 31:
        raise ValueError("a number is negative")
    result = np.zeros((4, <Py_ssize_t>largest + 1), np.int64)
    cdef int64_t[:, ::1] counts = result
    for i in range(numbers.shape[0]):
        counts[i & 3, numbers[i]] += 1
    return result.sum(axis=0)


cdef class Memory:
    """Hands a buffer over to NumPy without a copy."""

    cdef uint8_t* data
    cdef Py_ssize_t size

    def __dealloc__(self):
        free(self.data)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, 0, flags)


cdef extern from "Python.h":
    int PyBuffer_FillInfo(Py_buffer* view, object owner, void* data, Py_ssize_t size, int readonly, int flags) except -1


cdef released(Buffer* buffer, Py_ssize_t count, dtype):
    if not count:
        return np.empty(0, dtype)
    cdef Memory memory = Memory.__new__(Memory)
    memory.data, memory.size = buffer.data, buffer.capacity
    buffer[0] = Buffer(NULL, 0)
    return np.frombuffer(memory, dtype, count)


def count(Rows rows not None, Recipe recipe not None, const int64_t[::1] order, const int32_t[::1] groups, widths):
    """Count the rows listed in `order`, where row order[i] is in group groups[i] and a group's rows are adjacent.

    For each view, returns unsorted cells (keys, groups, values), with repeats. The values are the rows that
    hold the feature and, if the view's width is 2, its tokens. Also returns the words' (keys, ends, UTF-8).
    """
    cdef Scanner scanner = Scanner(rows, recipe)
    cdef Counter counters[VIEWS]
    cdef Spellings names
    cdef Py_ssize_t i, pending = 0, tokens = 0
    cdef int view
    cdef bint named = rows.strings is not None
    if recipe.always:
        raise ValueError("this recipe is for scoring")
    if order.shape[0] != groups.shape[0] or len(widths) != VIEWS or any(width not in (1, 2) for width in widths):
        raise ValueError("unusable groups or widths")
    for i in range(order.shape[0]):
        if not 0 <= order[i] < rows.count:
            raise IndexError(order[i])
    memset(counters, 0, sizeof(counters))
    memset(&names, 0, sizeof(names))
    try:
        names.shift = 64 - min(bits_for(16 * order.shape[0]), 16)
        names.recent = <uint64_t*>table_memory(8 << (64 - names.shift))
        if names.recent == NULL:
            raise MemoryError()
        for view in range(VIEWS):
            counters[view].width = widths[view]
            resize(&counters[view], min(bits_for(32 * order.shape[0] + 64), 14))
        with nogil:
            for i in range(order.shape[0]):
                scanner.read(order[i])
                scanner.expect(order[min(i + 1, order.shape[0] - 1)])
                scanner.add_aliases()
                pending += 1
                for view in range(VIEWS):
                    if scanner.sizes[view]:
                        tokens += scanner.sizes[view]
                        add_row(&counters[view], scanner, view, pending, &names if named and view == WORDS else NULL)
                if i + 1 == order.shape[0] or groups[i + 1] != groups[i] or pending == MOST_ROWS or tokens > MOST_TOKENS:
                    for view in range(VIEWS):
                        drain(&counters[view], groups[i])
                    pending = tokens = 0
        cells = []
        for view in range(VIEWS):
            i = counters[view].cells
            cells.append((
                released(&counters[view].keys, i, np.uint64),
                released(&counters[view].groups, i, np.int32),
                released(&counters[view].values, i * counters[view].width, np.float64).reshape(i, counters[view].width),
            ))
        return cells, (
            released(&names.keys, names.count, np.uint64),
            released(&names.ends, names.count, np.int64),
            released(&names.data, names.size, np.uint8),
        )
    finally:
        for view in range(VIEWS):
            free(counters[view].slots)
            free(counters[view].taken.data)
            free(counters[view].keys.data)
            free(counters[view].groups.data)
            free(counters[view].values.data)
        free(names.recent)
        free(names.keys.data)
        free(names.ends.data)
        free(names.data.data)
