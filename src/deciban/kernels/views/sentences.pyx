"""How far each sentence of a text counts. One whose pairs of words training has seldom seen, such as a disclaimer
under a question, has words that are evidence only by accident.

    share = (known pairs + prior x its paragraph's share) / (pairs + prior)
    weight = min(1, share / (slack x the best share)) ^ power

The slack grows with the length of the text beside the training texts, since a longer one has more that is foreign.
"""

cimport cython
from libc.math cimport log, pow
from libc.stdint cimport UINT32_MAX, uint8_t, uint32_t
from libc.stdlib cimport free

from deciban.kernels.machine cimport reserve
from deciban.kernels.scan cimport RUNS, Scanner
from deciban.kernels.views.terms cimport Method


cdef inline int find_break(const uint8_t* text, uint32_t end, uint32_t start) noexcept nogil:
    """What ends between two tokens: 2 for a paragraph, at a blank line; 1 for a sentence; or 0."""
    cdef uint8_t last = text[end - 1]
    cdef bint stops = (end < start) & ((last == c'.') | (last == c'?') | (last == c'!'))
    cdef int lines = (end < start) & (text[end] == 10)
    for end in range(end + 1, start):
        lines += text[end] == 10
    return min(max(lines, <int>stops), 2)


@cython.final
cdef class Sentences:
    def __dealloc__(self):
        free(self.buffer.data)

    cdef int judge(self, Scanner scanner, const uint32_t* places, Py_ssize_t known, const Method* method) except -1 nogil:
        """`places` are those of the known pairs, among the distinct ones that the scanner has just kept."""
        cdef const uint32_t* starts = <uint32_t*>scanner.starts.data
        cdef const uint32_t* ends = <uint32_t*>scanner.ends.data
        cdef const uint32_t* origins = <uint32_t*>scanner.origins.data
        cdef Py_ssize_t i, at, count = 0, found = 0, pairs = 0, ended, first = 0
        reserve(&self.buffer, sizeof(Sentence) * (scanner.tokens + 1))
        cdef Sentence* sentences = <Sentence*>self.buffer.data
        for i in range(1, 0 if scanner.rows.grouped else scanner.tokens):
            ended = find_break(scanner.folded.text.data, ends[i - 1], starts[i])
            sentences[count].end, sentences[count].ends_paragraph = starts[i], ended == 2
            count += ended != 0
        sentences[count] = Sentence(UINT32_MAX, 0, 0, 1, True)
        self.count = count + 1 if known else 0
        if self.count < 2:
            return 0
        cdef Py_ssize_t before, found_before
        for at in range(self.count):
            before, found_before = pairs, found
            while pairs < scanner.sizes[RUNS] and origins[pairs] <= scanner.tokens:
                if starts[min(<Py_ssize_t>origins[pairs], scanner.tokens - 1)] >= sentences[at].end:
                    break
                found += (found < known) & (places[min(found, known - 1)] == pairs)
                pairs += 1
            sentences[at].pairs, sentences[at].known = pairs - before, found - found_before
        cdef double best = 1e-30, prior = method.sentence_prior, usual = <double>found / pairs
        cdef double known_here = 0, pairs_here = 0, share
        for i in range(self.count):
            known_here, pairs_here = known_here + sentences[i].known, pairs_here + sentences[i].pairs
            if sentences[i].ends_paragraph:
                share = (known_here + usual) / (pairs_here + 1)
                for at in range(first, i + 1):
                    sentences[at].weight = (sentences[at].known + prior * share) / (sentences[at].pairs + prior)
                    best = max(best, sentences[at].weight)
                first, known_here, pairs_here = i + 1, 0, 0
        cdef double excess = min(max(log(pairs / method.typical_words) / log(method.overlong), 0), 1)
        cdef double slack = method.least_slack + excess * (method.most_slack - method.least_slack)
        for i in range(self.count):
            share = sentences[i].weight / (slack * best)
            sentences[i].weight = pow(share, method.sentence_power) if share < 1 else 1
        return 0

    cdef void spread(self, Scanner scanner, int view, const uint32_t* places, Py_ssize_t count, float* weights) noexcept nogil:
        """Give each of some features the weight of the sentence in which it first stands."""
        cdef const Sentence* sentences = <Sentence*>self.buffer.data
        cdef Py_ssize_t i, at = 0
        cdef uint32_t offset, last = 0
        if self.count < 2:
            for i in range(count):
                weights[i] = 1
            return
        for i in range(count):
            offset = scanner.offset_of(view, places[i])
            at, last = at if offset >= last else 0, offset
            while offset >= sentences[at].end:
                at += 1
            weights[i] = sentences[at].weight
