"""The lines of separated text, with their quotation marks and separators, in one pass over its bytes."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from deciban.kernels.machine cimport Buffer, count_bits, lowest_bit, match_bytes, reserve

cdef enum:
    LINE_FEED = 10
    RETURN = 13
    QUOTE = 34


cdef struct Line:
    int64_t end, quotes, separators


def find_lines(const uint8_t[::1] data, uint8_t separator):
    """For each line: the position of its last byte, and how many quotes and how many separators there are up to there.

    Also returns whether every quote is in place. Quotes alternate between opening a cell, at its start, and closing
    it, at its end. A doubled one closes and opens again.
    """
    cdef Py_ssize_t at, start = 0, count = 0, size = data.shape[0]
    cdef uint8_t tail[64]
    cdef uint8_t beside
    cdef const uint8_t* block
    cdef uint64_t events, marks
    cdef int64_t quotes = 0, separators = 0
    cdef bint in_place = True
    cdef Buffer lines = Buffer(NULL, 0)
    try:
        with nogil:
            reserve(&lines, sizeof(Line))
            while start < size:
                block = &data[start]
                if size - start < 64:
                    memset(tail, not separator, 64)
                    block = <uint8_t*>memcpy(tail, block, size - start)
                events = match_bytes(block, LINE_FEED) | match_bytes(block, RETURN) | match_bytes(block, QUOTE)
                marks = match_bytes(block, separator)
                reserve(&lines, sizeof(Line) * (count + 65))
                while events:
                    at = start + lowest_bit(events)
                    if data[at] == QUOTE:
                        beside = data[min(at + 1, size - 1) if quotes & 1 else max(at - 1, 0)]
                        in_place &= (beside == QUOTE) | (beside == LINE_FEED) | (beside == RETURN) | (beside == separator)
                        quotes += 1
                    elif data[at] == LINE_FEED or data[min(at + 1, size - 1)] != LINE_FEED:
                        (<Line*>lines.data)[count] = Line(at, quotes, separators + count_bits(marks & (events ^ (events - 1))))
                        count += 1
                    events &= events - 1
                start, separators = start + 64, separators + count_bits(marks)
            if not count or (<Line*>lines.data)[count - 1].end < size - 1:
                (<Line*>lines.data)[count] = Line(size - 1, quotes, separators)
                count += 1
        return *np.frombuffer(lines.data[: sizeof(Line) * count], np.int64).reshape(count, 3).T, in_place
    finally:
        free(lines.data)
