"""Counts combinations of columns, and finds their evidence.

`slots` is [columns, rows]. A column with n keys has the radix n + 1, and its last slot is for a row that leaves it
out. `members` lists each combination's columns, padded with -1. A row's cell is the number that has its slots in
those columns for digits, and the cell's key in a table is that plus 2^32 times the number of the combination.
"""

import numpy as np

from libc.math cimport exp, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from deciban.kernels.machine cimport add_exactly, bits_for
from deciban.kernels.vectors cimport add_multiple, find_lifts, multiply_by, take_logs

cdef enum:
    #: Rows are scored so many at a time, so that their counts stay in the processor's cache.
    BLOCK = 64


cdef struct Entry:
    uint64_t place
    double weight


cdef class Digits:
    """How slots make cells. It checks its arguments once, for all the loops below."""

    cdef const int32_t[:, ::1] members
    cdef const int32_t[::1] radices
    #: The number of possible cells of each combination.
    cdef readonly object spaces

    def __cinit__(self, const int32_t[:, ::1] members, const int32_t[::1] radices):
        listed, bases = np.asarray(members), np.append(radices, np.int64(1))
        if members.shape[1] < 2 or (listed < -1).any() or (listed >= len(radices)).any() or (listed[:, 0] < 0).any():
            raise IndexError("a combination has no such column")
        spaces = bases[listed].prod(axis=1, dtype=float)
        if not 0 < bases.min() <= bases.max() < 255 or (spaces >= 2**32).any():
            raise ValueError("a combination has too many cells")
        self.members, self.radices, self.spaces = members, radices, spaces.astype(np.int64)

    cdef int check(self, const uint8_t[:, ::1] slots) except -1:
        if slots.shape[0] != self.radices.shape[0]:
            raise ValueError("one row of slots a column is needed")
        return 0

    cdef void find_cells(self, Py_ssize_t which, const uint8_t[:, ::1] slots, Py_ssize_t top, Py_ssize_t rows,
                         Py_ssize_t needed, uint32_t* cells, uint8_t* lacking) noexcept nogil:
        """The cells of some rows, and which rows have no key in one of the first `needed` columns."""
        cdef Py_ssize_t i, j
        cdef const uint8_t* own
        cdef uint8_t last, counts
        memset(cells, 0, 4 * rows)
        memset(lacking, 0, rows)
        for j in range(self.members.shape[1]):
            if self.members[which, j] < 0:
                break
            own, last = &slots[self.members[which, j], top], self.radices[self.members[which, j]] - 1
            counts = j < needed
            for i in range(rows):
                cells[i] = cells[i] * (last + 1) + min(own[i], last)
            for i in range(rows):
                lacking[i] |= counts & (own[i] >= last)


cdef Entry* sort_entries(Entry* entries, Entry* spare, Py_ssize_t count, int bits) noexcept nogil:
    """A radix sort. Returns the one of the two buffers that holds the result."""
    cdef uint32_t starts[2049]
    cdef int widest = 11 if count > 1024 else 6
    cdef int passes = (bits + widest - 1) // widest
    cdef int step = (bits + passes - 1) // passes, done
    cdef uint64_t mask = (1 << step) - 1, digit
    cdef Py_ssize_t i
    for done in range(passes):
        memset(starts, 0, 4 * (mask + 2))
        for i in range(count):
            starts[(entries[i].place >> (done * step) & mask) + 1] += 1
        for i in range(<Py_ssize_t>mask):
            starts[i + 1] += starts[i]
        for i in range(count):
            digit = entries[i].place >> (done * step) & mask
            spare[starts[digit]] = entries[i]
            starts[digit] += 1
        entries, spare = spare, entries
    return entries


def count(Digits digits not None, Py_ssize_t first, Py_ssize_t stop, const uint8_t[:, ::1] slots,
          const int32_t[::1] codes, Py_ssize_t classes, const double[::1] weights):
    """The (keys, classes, values, residues) of some combinations. A row must give the first two columns of one."""
    cdef Py_ssize_t i, which, filled, places, at = 0, rows = slots.shape[1]
    cdef int shift = bits_for(classes)
    digits.check(slots)
    if codes.shape[0] != rows or rows >> 31 or (weights is not None and weights.shape[0] != rows):
        raise ValueError("one class and one weight a row are needed")
    if not 0 <= first <= stop <= len(digits.spaces) or (rows and not 0 <= np.min(codes) <= np.max(codes) < classes):
        raise IndexError("a combination or a class is out of range")
    room = np.minimum(digits.spaces[first:stop] * classes, rows).sum() + 1
    result = np.empty(room, np.uint64), np.empty(room, np.int32), np.empty((room, 1)), np.zeros((room, 1))
    cdef uint64_t[::1] keys = result[0], buffers = np.empty(4 * rows + 1, np.uint64)
    cdef int32_t[::1] owners = result[1]
    cdef double[:, ::1] high = result[2], low = result[3]
    cdef uint32_t[::1] cells = np.empty(rows + 1, np.uint32)
    cdef uint8_t[::1] lacking = np.empty(rows + 1, np.uint8)
    cdef const int64_t[::1] spaces = digits.spaces
    cdef Entry* entries
    cdef uint32_t* grid = <uint32_t*>&buffers[0]
    cdef bint inexact = False
    with nogil:
        for which in range(first, stop if rows else first):
            digits.find_cells(which, slots, 0, rows, 2, &cells[0], &lacking[0])
            places = spaces[which] << shift
            if weights is None and places <= 8 * rows:
                # There are few enough places to count in all of them.
                memset(grid, 0, 4 * places)
                for i in range(rows):
                    grid[<Py_ssize_t>cells[i] << shift | codes[i]] += not lacking[i]
                for i in range(places):
                    keys[at], owners[at], high[at, 0] = which << 32 | i >> shift, i & ((1 << shift) - 1), grid[i]
                    at += grid[i] != 0
                continue
            entries, filled = <Entry*>&buffers[0], 0
            for i in range(rows):
                entries[filled] = Entry(<uint64_t>cells[i] << shift | codes[i], 1 if weights is None else weights[i])
                filled += not lacking[i]
            entries = sort_entries(entries, entries + rows, filled, bits_for(places))
            for i in range(filled):
                if i and entries[i].place == entries[i - 1].place:
                    inexact |= add_exactly(&high[at - 1, 0], &low[at - 1, 0], entries[i].weight, 0)
                    continue
                keys[at], owners[at] = which << 32 | entries[i].place >> shift, entries[i].place & ((1 << shift) - 1)
                high[at, 0] = entries[i].weight
                at += 1
    return result[0][:at], result[1][:at], result[2][:at], result[3][:at] if inexact else None


def recode(const uint64_t[::1] keys, Digits old not None, Digits new not None, const int64_t[::1] targets,
           const uint8_t[:, ::1] moves):
    """The keys under other digits, and which of them are kept.

    Combination j becomes targets[j], which has the same columns or only the first of them, or goes if that is -1.
    In column i, slot s becomes moves[i, s]. A cell with a slot that has no place there goes too.
    """
    cdef Py_ssize_t i, j, which, target, column
    cdef uint32_t cell, rest, stride, radix, slot
    cdef Py_ssize_t shared = min(old.members.shape[1], new.members.shape[1])
    if targets.shape[0] != len(old.spaces) or moves.shape[0] != old.radices.shape[0] or moves.shape[1] < 255:
        raise ValueError("the shapes differ")
    if np.max(targets, initial=-1) >= len(new.spaces) or (keys.shape[0] and np.max(keys) >> 32 >= len(old.spaces)):
        raise IndexError("there is no such combination")
    result = np.zeros(keys.shape[0], np.uint64), np.zeros(keys.shape[0], bool)
    cdef uint64_t[::1] out = result[0]
    cdef uint8_t[::1] kept = result[1]
    with nogil:
        for i in range(keys.shape[0]):
            which, rest, cell, stride = keys[i] >> 32, <uint32_t>keys[i], 0, 1
            target = targets[which]
            kept[i] = target >= 0
            for j in range(old.members.shape[1] - 1 if target >= 0 else -1, -1, -1):
                column = old.members[which, j]
                if column < 0:
                    continue
                slot, rest = moves[column, rest % old.radices[column]], rest // <uint32_t>old.radices[column]
                if j < shared and new.members[target, j] >= 0:
                    radix = new.radices[new.members[target, j]]
                    kept[i] &= slot < radix
                    cell, stride = cell + stride * slot, stride * radix
            out[i] = <uint64_t>target << 32 | cell
    return result


cdef struct Block:
    # Some rows: the class and the weight to leave out for each, and its cell in the combination in hand.
    Py_ssize_t rows
    int32_t codes[BLOCK]
    double copies[BLOCK]
    uint32_t cells[BLOCK]
    uint8_t lacking[BLOCK]
    double totals[2 * BLOCK]
    # As [classes, rows]: k_c, a multiple of q_c, and any number of arrays that all combinations share.
    double* counts
    double* expected
    double* shared


cdef class Evidence:
    """The evidence log((k_c / q_c + m) / (k + m)) of some combinations. A subclass finds k_c and q_c."""

    cdef Digits digits
    cdef const int64_t[::1] chosen, starts, stops
    cdef const uint64_t[::1] keys
    cdef const int32_t[::1] owners
    cdef const double[:, ::1] values
    cdef Py_ssize_t classes
    cdef double unit, m, pull

    def __init__(self, Digits digits not None, chosen, table, Py_ssize_t classes, double unit, double m, double pull):
        """`chosen` are the combinations to read, whose counts are taken in `unit`s. `pull` is the m of one column."""
        self.pull = pull
        self.digits, self.chosen, self.classes, self.unit, self.m = digits, chosen, classes, unit, m
        self.keys, self.owners, self.values = table.keys, table.classes, table.values
        if not (table.values.shape == (len(table.keys), 1) == (len(table.classes), 1) and min(classes, m, pull) > 0):
            raise ValueError("the arrays of a table do not match")
        if len(chosen) and not 0 <= chosen.min() <= chosen.max() < len(digits.spaces):
            raise IndexError("there is no such combination")
        if len(table.keys) and table.classes.view(np.uint32).max() >= classes:
            raise IndexError("a class is out of range")
        firsts = chosen.astype(np.uint64) << np.uint64(32)
        self.starts = table.keys.searchsorted(firsts)
        self.stops = table.keys.searchsorted(firsts + digits.spaces[chosen].astype(np.uint64))

    cdef Py_ssize_t count_shared(self):
        return 0

    cdef void share(self, const uint8_t[:, ::1] slots, Py_ssize_t top, Block* block) noexcept nogil:
        """Fill in the block's shared arrays, of which there are `count_shared`."""

    cdef void look_up(self, Py_ssize_t which, Block* block) noexcept nogil:
        """Fill in the block's counts and expected shares for one combination, less the rows' copies."""

    def scores(self, const uint8_t[:, ::1] slots, const double[::1] weights, codes=None, copies=None):
        """The weighted sum, as [rows, classes]. With `codes` and `copies`, each row is left out."""
        if weights.shape[0] != self.chosen.shape[0]:
            raise ValueError("one weight a combination is needed")
        result = np.empty((slots.shape[1], self.classes))
        self.run(slots, codes, copies, weights, result, None, None)
        return result

    def channels(self, const uint8_t[:, ::1] slots, const int32_t[:, ::1] candidates, double scale,
                 codes=None, copies=None):
        """The evidence of each combination times `scale`, and then their sum, as [rows, candidates, channels]."""
        if candidates.shape[0] != slots.shape[1] or np.asarray(candidates).view(np.uint32).max(initial=0) >= self.classes:
            raise IndexError("a candidate is out of range")
        result = np.empty((slots.shape[1], candidates.shape[1], self.chosen.shape[0] + 1), np.float32)
        self.run(slots, codes, copies, np.full(self.chosen.shape[0], scale), None, candidates, result)
        return result

    cdef int run(self, const uint8_t[:, ::1] slots, const int32_t[::1] codes, const double[::1] copies,
                 const double[::1] weights, double[:, ::1] scores, const int32_t[:, ::1] candidates,
                 float[:, :, ::1] channels) except -1:
        cdef Py_ssize_t i, c, which, rows, top = 0, size = slots.shape[1], classes = self.classes
        cdef bint is_held = codes is not None
        self.digits.check(slots)
        if is_held and (copies is None or not codes.shape[0] == copies.shape[0] == size):
            raise ValueError("one class and one weight a row are needed")
        if is_held and np.asarray(codes).view(np.uint32).max(initial=0) >= classes:
            raise IndexError("a class is out of range")
        cdef double[:, ::1] room = np.empty((5 + self.count_shared(), min(BLOCK, size) * classes + 1))
        cdef double* logs = &room[0, 0]
        cdef double* sums = &room[1, 0]
        cdef Block block
        block.counts, block.expected, block.shared = &room[2, 0], &room[3, 0], &room[4, 0]
        with nogil:
            while top < size:
                rows = block.rows = min(BLOCK, size - top)
                for i in range(rows):
                    block.codes[i] = codes[top + i] if is_held else 0
                    block.copies[i] = copies[top + i] / self.unit if is_held else 0
                self.share(slots, top, &block)
                memset(sums, 0, 8 * rows * classes)
                for which in range(weights.shape[0]):
                    if weights[which] == 0 and channels is None:
                        continue
                    self.digits.find_cells(self.chosen[which], slots, top, rows, 255, block.cells, block.lacking)
                    self.look_up(which, &block)
                    find_lifts(block.counts, block.expected, block.totals, classes, rows, self.m)
                    take_logs(block.counts, logs, rows * classes)
                    add_multiple(sums, weights[which], logs, rows * classes)
                    for i in range(0 if channels is None else rows):
                        for c in range(candidates.shape[1]):
                            channels[top + i, c, which] = weights[which] * logs[candidates[top + i, c] * rows + i]
                for i in range(rows):
                    for c in range(classes if channels is None else 0):
                        scores[top + i, c] = sums[c * rows + i]
                    for c in range(0 if channels is None else candidates.shape[1]):
                        channels[top + i, c, weights.shape[0]] = sums[candidates[top + i, c] * rows + i]
                top += rows
        return 0


cdef inline double less(double count, double copies) noexcept nogil:
    """A count without a row's copies. What rounding leaves of them is no count."""
    return count - copies if count > 1.00001 * copies else 0


cdef class Conjunctions(Evidence):
    """k_c is the count of the row's cell, and q_c is proportional to s_c times each column's p(c | slot) / s_c."""

    cdef const double[::1] class_rows
    #: The counts of each column by itself, as [columns, slots, classes].
    cdef const double[:, :, ::1] singles

    def __init__(self, Digits digits not None, chosen, table, class_rows, unit, m, pull, singles):
        super().__init__(digits, chosen, table, len(class_rows), unit, m, pull)
        if singles.shape[::2] != (digits.radices.shape[0], len(class_rows)) or singles.shape[1] < np.max(digits.radices):
            raise ValueError("the counts of every slot are needed")
        self.class_rows, self.singles = class_rows / unit, singles / unit

    cdef Py_ssize_t count_shared(self):
        return 1 + self.singles.shape[0]

    cdef void share(self, const uint8_t[:, ::1] slots, Py_ssize_t top, Block* block) noexcept nogil:
        """The shares s_c, and then a multiple of each column's p(c | slot) / s_c."""
        cdef Py_ssize_t i, c, column, rows = block.rows, classes = self.classes
        cdef double everyone = 0.5 * classes, count
        cdef double* lifts
        cdef const double* counts
        for c in range(classes):
            everyone += self.class_rows[c]
        for c in range(classes):
            for i in range(rows):
                count = less(self.class_rows[c], block.copies[i] * (c == block.codes[i])) + 0.5
                block.shared[c * rows + i] = count / max(everyone - block.copies[i], 1)
        for column in range(slots.shape[0]):
            lifts = block.shared + (1 + column) * classes * rows
            for i in range(rows):
                counts = &self.singles[column, min(slots[column, top + i], self.digits.radices[column] - 1), 0]
                for c in range(classes):
                    lifts[c * rows + i] = counts[c]
                lifts[block.codes[i] * rows + i] = less(counts[block.codes[i]], block.copies[i])
            find_lifts(lifts, block.shared, block.totals, classes, rows, self.pull)

    cdef void look_up(self, Py_ssize_t which, Block* block) noexcept nogil:
        cdef Py_ssize_t i, j, half, at, rows = block.rows, size = rows * self.classes
        cdef Py_ssize_t stop = self.stops[which], left = stop - self.starts[which]
        cdef const int32_t* members = &self.digits.members[self.chosen[which], 0]
        cdef const uint64_t* keys = &self.keys[0]
        cdef Py_ssize_t places[BLOCK]
        memcpy(block.expected, block.shared, 8 * size)
        for j in range(self.digits.members.shape[1]):
            if members[j] >= 0:
                multiply_by(block.expected, block.shared + (1 + members[j]) * size, size)
        for i in range(rows):
            places[i] = self.starts[which]
        # The rows' binary searches go in step, so that none waits for memory alone.
        while left > 1:
            half = left // 2
            for i in range(rows):
                places[i] += half * (<uint32_t>keys[places[i] + half - 1] < block.cells[i])
            left -= half
        memset(block.counts, 0, 8 * size)
        for i in range(rows):
            at = places[i]
            while at < stop and <uint32_t>keys[at] == block.cells[i] and not block.lacking[i]:
                block.counts[self.owners[at] * rows + i] = self.values[at, 0] / self.unit
                at += 1
            at = block.codes[i] * rows + i
            block.counts[at] = less(block.counts[at], block.copies[i])


cdef void blur(double* grid, const double* source, Py_ssize_t radix, Py_ssize_t width, const double* kernel,
               Py_ssize_t kernel_width) noexcept nogil:
    """Line i of `grid` becomes the lines of `source`, each times kernel[i, its number]. The last is their plain sum."""
    cdef Py_ssize_t i, j
    memset(grid, 0, 8 * radix * width)
    for j in range(radix - 1):
        for i in range(radix - 1):
            if kernel[i * kernel_width + j]:
                add_multiple(grid + i * width, kernel[i * kernel_width + j], source + j * width, width)
        add_multiple(grid + (radix - 1) * width, 1, source + j * width, width)


cdef class Pairs(Evidence):
    """k_c is blurred over neighbouring cells, and q_c is what the two columns would say if they were independent."""

    #: For each pair, the blurred counts as [first radix, second radix, classes]. The last slots hold the margins.
    cdef float[::1] grids
    cdef const int64_t[::1] offsets

    def __init__(self, Digits digits not None, chosen, table, classes, unit, m, pull, const double[:, ::1] ranks):
        """ranks[column, slot] is where a slot lies, in widths of the blur."""
        super().__init__(digits, chosen, table, classes, unit, m, pull)
        cdef Py_ssize_t column, i, j, most = ranks.shape[1]
        cdef double distance
        if ranks.shape[0] != digits.radices.shape[0] or most < np.max(digits.radices):
            raise ValueError("one rank a slot is needed")
        if (np.count_nonzero(np.asarray(digits.members)[chosen, 1:] >= 0, axis=1) != 1).any() or (
            np.asarray(digits.members)[chosen, 1] < 0
        ).any():
            raise ValueError("a combination is no pair")
        self.offsets = np.append(0, np.cumsum(digits.spaces[chosen] * classes))
        self.grids = np.empty(self.offsets[len(chosen)], np.float32)
        cdef double[:, :, ::1] kernels = np.zeros((ranks.shape[0], most, most))
        cdef double[:, ::1] room = np.empty((2, most * most * classes))
        with nogil:
            for column in range(ranks.shape[0]):
                for i in range(digits.radices[column]):
                    for j in range(digits.radices[column]):
                        distance = ranks[column, i] - ranks[column, j]
                        if fabs(distance) < 4:
                            kernels[column, i, j] = exp(-0.5 * distance * distance)
            for i in range(self.chosen.shape[0]):
                self.fill(i, kernels, &room[0, 0], &room[1, 0])

    cdef void fill(self, Py_ssize_t which, const double[:, :, ::1] kernels, double* grid, double* spare) noexcept nogil:
        """Each blur runs over whole lines, so the grid is turned between the two."""
        cdef Py_ssize_t first = self.digits.members[self.chosen[which], 0]
        cdef Py_ssize_t second = self.digits.members[self.chosen[which], 1]
        cdef Py_ssize_t a, b, i, classes = self.classes
        cdef uint32_t height = self.digits.radices[first], width = self.digits.radices[second], cell
        memset(spare, 0, 8 * height * width * classes)
        for i in range(self.starts[which], self.stops[which]):
            cell = min(<uint32_t>self.keys[i], height * width - 1)
            spare[(cell % width * height + cell // width) * classes + self.owners[i]] = self.values[i, 0] / self.unit
        blur(grid, spare, width, height * classes, &kernels[second, 0, 0], kernels.shape[2])
        for a in range(height):
            for b in range(width):
                for i in range(classes):
                    spare[(a * width + b) * classes + i] = grid[(b * height + a) * classes + i]
        blur(grid, spare, height, width * classes, &kernels[first, 0, 0], kernels.shape[2])
        for i in range(height * width * classes):
            self.grids[self.offsets[which] + i] = min(grid[i], 1e37)

    cdef void look_up(self, Py_ssize_t which, Block* block) noexcept nogil:
        cdef Py_ssize_t i, c, classes = self.classes, rows = block.rows
        cdef double* counts = block.counts
        cdef double* expected = block.expected
        cdef const double* copies = block.copies
        cdef uint32_t width = self.digits.radices[self.digits.members[self.chosen[which], 1]], across
        cdef const float* grid = &self.grids[self.offsets[which]]
        cdef const float* totals = grid + self.offsets[which + 1] - self.offsets[which] - classes
        cdef const float* both
        cdef const float* first
        cdef const float* second
        cdef double everyone = 0.5 * classes, pull, share, given
        for c in range(classes):
            everyone += totals[c]
        for i in range(rows):
            across, both, given = block.cells[i] % width, grid + block.cells[i] * classes, not block.lacking[i]
            first, second = both + (width - 1 - across) * classes, totals - (width - 1 - across) * classes
            # q_c is proportional to p(c | first) p(c | second) / s_c, and each p to its count plus pull x s_c.
            pull = self.pull / max(everyone - copies[i], 1)
            for c in range(classes):
                share = totals[c] + 0.5
                counts[c * rows + i] = given * both[c]
                expected[c * rows + i] = (first[c] + pull * share) * (second[c] + pull * share) / share
            if copies[i]:
                c = block.codes[i]
                share = less(totals[c], copies[i]) + 0.5
                counts[c * rows + i] = given * less(both[c], copies[i])
                expected[c * rows + i] = (
                    (less(first[c], copies[i]) + pull * share) * (less(second[c], copies[i]) + pull * share) / share
                )
