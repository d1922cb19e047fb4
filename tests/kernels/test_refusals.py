"""Kernels run without bounds checks, so each must refuse arguments that would lead it outside its arrays."""

import numpy as np
import pytest

from deciban.kernels import cells, counting, loss, scores, strings
from deciban.kernels.index import Index
from deciban.kernels.lookup import Lexicon
from deciban.kernels.scan import Recipe, Rows, Scanner
from deciban.kernels.views.evidence import CHANNEL_NAMES
from deciban.statistics.table import Table
from tests.kernels.inputs import make_evidence

u8, u64, i32, i64 = np.uint8, np.uint64, np.int32, np.int64
KEYS, CLASSES, VALUES = u64([2, 4]), i32([0, 1]), np.ones((2, 1))
TABLE, INDEX = Table(KEYS, CLASSES, VALUES), Index(KEYS, CLASSES, VALUES)
WORDS = strings.from_objects(["one", "two"])
ROWS, RECIPE = Rows(WORDS), Recipe()
EVIDENCE = make_evidence(RECIPE, [INDEX], np.ones((1, 2)), 1, False)
WEIGHTS, PAIR, SQUARE = np.ones(len(CHANNEL_NAMES)), np.ones(2), np.ones((2, 2))
CANDIDATES = i32([[0, 1], [1, 0]])

# A kernel, arguments that it accepts, and for some of their positions what it must refuse instead.
CALLS = [
    (
        strings.from_buffers,
        [u8([1, 2]), i64([0, 2]), u8([0])],
        {1: [i64([]), i64([0, 3]), i64([-1, 1]), i64([2, 1])], 2: [u8([])]},
    ),
    (strings.mixed, [KEYS, KEYS], {1: [KEYS[:1]]}),
    (WORDS.take, [i64([1])], {0: [i64([2]), i64([-1])]}),
    (Rows, [WORDS, i64([0, 2])], {0: [None], 1: [i64([]), i64([0, 3]), i64([2, 1]), i64([-1, 0])]}),
    (Rows, [None, i64([0, 2]), KEYS], {1: [None, i64([0, 3])], 2: [None, KEYS[:1]]}),
    (Scanner(ROWS, RECIPE).features, [1], {0: [2, -1]}),
    (
        counting.count,
        [ROWS, RECIPE, i64([0, 1]), CLASSES, [1] * 5],
        {
            0: [None],
            1: [None],
            2: [i64([0, 2]), i64([-1, 0])],
            3: [CLASSES[:1]],
            4: [[3] * 5, [0] * 5, [1], (1,)],
        },
    ),
    (
        cells.summed,
        [KEYS, CLASSES, VALUES, VALUES, PAIR],
        {1: [CLASSES[:1]], 2: [VALUES[:1]], 3: [SQUARE], 4: [PAIR[:1]]},
    ),
    (
        cells.combined,
        [TABLE, TABLE, 1],
        {
            1: [
                Table(KEYS, CLASSES, SQUARE),
                Table(KEYS, CLASSES[:1], VALUES),
                Table(KEYS, CLASSES, VALUES, SQUARE),
                Table(KEYS, CLASSES, VALUES, None, CANDIDATES[:1]),
            ]
        },
    ),
    (cells.totals, [TABLE, 2], {0: [Table(KEYS, -CLASSES, VALUES)], 1: [1]}),
    (
        cells.taken_bytes,
        [u8([1, 2]), i64([1, 2]), i64([1])],
        {1: [i64([1, 3]), i64([2, 1]), i64([-1, 1])], 2: [i64([2]), i64([-1])]},
    ),
    (Index, [KEYS, CLASSES, VALUES], {1: [CLASSES[:1]], 2: [VALUES[:1], np.ones((2, 0))]}),
    (
        Lexicon,
        [KEYS, i64([0, 1, 2]), CLASSES, PAIR, u8([0, 1]), 2],
        {
            1: [i64([0, 1]), i64([0, 1, 3]), i64([-1, 1, 2]), i64([0, 0, 2])],
            2: [i32([0, 2]), i32([0, -1])],
            3: [PAIR[:1]],
            4: [u8([0])],
        },
    ),
    (
        make_evidence,
        [RECIPE, [INDEX], np.ones((1, 2)), 1, False],
        {1: [[], [None], [INDEX] * 2, [Index(KEYS, -CLASSES, VALUES)]], 2: [np.ones((1, 1))], 3: [0, np.nan]},
    ),
    (
        EVIDENCE.scores,
        [ROWS, WEIGHTS, CLASSES, PAIR],
        {1: [WEIGHTS[1:]], 2: [i32([0]), i32([0, 2]), i32([0, -1])], 3: [PAIR[:1]]},
    ),
    (
        EVIDENCE.channels,
        [ROWS, CLASSES, PAIR, CANDIDATES],
        {3: [CANDIDATES[:1], CANDIDATES + 1, CANDIDATES - 1, i32([[], []])]},
    ),
    (EVIDENCE.terms, [Rows(strings.from_objects(["one"])), WEIGHTS, 9], {0: [ROWS], 1: [WEIGHTS[1:]]}),
    (
        loss.expansion,
        [np.ones((2, 2, 3), np.float32), CANDIDATES, SQUARE, PAIR, np.ones(5)],
        {
            1: [CANDIDATES[:1], CANDIDATES + 1, i32([[0], [1]])],
            2: [VALUES, SQUARE[:1]],
            3: [PAIR[:1]],
            4: [PAIR, np.ones(4)],
        },
    ),
    (
        scores.joint,
        [SQUARE, u8([0, 1]), SQUARE, i64([1, 0])],
        {1: [u8([0])], 2: [VALUES, SQUARE[:1]], 3: [i64([0]), i64([0, 2])]},
    ),
]


@pytest.mark.parametrize(("kernel", "good", "faults"), CALLS, ids=[call[0].__name__ for call in CALLS])
def test_mismatched_arguments_are_refused(kernel, good, faults):
    kernel(*good)
    for position, values in faults.items():
        for value in values:
            with pytest.raises((ValueError, IndexError, TypeError)):
                kernel(*good[:position], value, *good[position + 1 :])
