"""The page codec: exact round trips, and a decoder that trusts nothing."""

import os
import random
import struct
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deciban.kernels import pages as codec

TOP = 2**64 - 1
ODD_NUMBERS = [0.0, -0.0, 1.0, 63.0, 64.0, 0.1, -3.0, 2.0**53 - 1, 2.0**53, 1e300, 5e-324, np.inf, np.nan]


def keys_of(*keys):
    return np.array(keys, np.uint64)


def random_columns(seed, classes=5):
    """The arguments of `encode` after `firsts`."""
    rng = np.random.default_rng(seed)
    features = np.unique(rng.integers(0, TOP, rng.integers(1, 40), np.uint64, endpoint=True))
    present = rng.random((len(features), classes)) < 0.4
    present[:, rng.integers(classes)] = True
    rows, codes = np.nonzero(present)
    shape = (len(rows), int(rng.integers(1, 3)))
    residues = rng.choice(ODD_NUMBERS, shape) if rng.random() < 0.5 else None
    marks = rng.choice([0, 1, -1, 20_000, 2**31 - 1, -(2**31)], (len(rows), 2)).astype(np.int32)
    named = features[rng.random(len(features)) < rng.choice([0, 0.5, 1])]
    ends = np.cumsum(rng.choice([0, 1, 7, 255], len(named)), dtype=np.int64)
    data = rng.integers(0, 256, ends[-1] if len(ends) else 0, np.uint8)
    values = rng.choice(ODD_NUMBERS, shape)
    marks = marks if rng.random() < 0.5 else None
    return features[rows], codes.astype(np.int32), values, residues, marks, named, ends, data


def decode_one(page, width=1, classes=5, first=0, last=TOP):
    return codec.decode([page], keys_of(first), keys_of(last), width, classes)


@pytest.mark.parametrize("firsts", [[0], [0, 2**62, 2**63, 2**63 + 1]])
def test_every_bit_comes_back(firsts):
    lasts = keys_of(*(first - 1 for first in firsts[1:]), TOP)
    for seed in range(200):
        columns = random_columns(seed)
        pages = codec.encode(keys_of(*firsts), *columns)
        for before, after in zip(
            columns, codec.decode(pages, keys_of(*firsts), lasts, columns[2].shape[1], 5), strict=True
        ):
            assert after is None if before is None else after.tobytes() == before.tobytes()


@given(st.floats())
def test_any_float_is_exact(number):
    columns = keys_of(9), np.zeros(1, np.int32), np.array([[number]]), None, None
    (page,) = codec.encode(keys_of(0), *columns, keys_of(), np.empty(0, np.int64), np.empty(0, np.uint8))
    assert decode_one(page)[2].tobytes() == struct.pack("d", number)


def key(number):
    return struct.pack("<Q", number)


def test_the_layout_is_the_documented_one():
    columns = keys_of(7, 7, 9), np.array([0, 3, 1], np.int32), np.array([[1.0], [100.0], [0.5]]), None, None
    names = keys_of(7, 8), np.array([2, 6]), np.frombuffer(b"higone", np.uint8)
    assert codec.encode(keys_of(0), *columns, *names) == [
        b"\x00\x03\x01\x02"
        + (key(7) + b"\x03\x02hi" + b"\x00\x02" + b"\x02\xc8\x01")
        + (key(9) + b"\x00" + b"\x01\x01" + struct.pack("<d", 0.5))
    ]


CELL = key(7) + b"\x00\x00\x02"
MALFORMED = {
    "empty": b"",
    "unknown flag": b"\x04\x01\x00\x00" + CELL,
    "more cells than bytes": b"\x00\xff\xff\xff\xff\xff\xff\xff\x7f\x00\x00" + CELL,
    "endless varint": b"\x00" + b"\xff" * 40,
    "a cell short": b"\x00\x02\x00\x00" + CELL,
    "a byte over": b"\x00\x01\x00\x00" + CELL + b"\x00",
    "repeated key": b"\x00\x02\x00\x00" + CELL + CELL,
    "falling key": b"\x00\x02\x00\x00" + CELL + key(6) + b"\x00\x00\x02",
    "feature with more cells than the page": b"\x00\x01\x00\x00" + key(7) + b"\x02\x00\x02\x00\x02",
    "class past the last": b"\x00\x01\x00\x00" + key(7) + b"\x00\x05\x02",
    "second class past the last": b"\x00\x02\x00\x00" + key(7) + b"\x02\x04\x02\x00\x02",
    "unknown number code": b"\x00\x01\x00\x00" + key(7) + b"\x00\x00\x03" + bytes(8),
    "cut float": b"\x00\x01\x00\x00" + key(7) + b"\x00\x00\x01" + bytes(7),
    "name not announced": b"\x00\x01\x00\x00" + key(7) + b"\x01\x00\x00\x02",
    "name longer than announced": b"\x00\x01\x01\x01" + key(7) + b"\x01\x02hi\x00\x02",
    "name past the end": b"\x00\x01\x01\x09" + key(7) + b"\x01\x09hi",
    "announced name absent": b"\x00\x01\x01\x00" + CELL,
    "mark over 32 bits": b"\x02\x01\x00\x00" + CELL + b"\xff\xff\xff\xff\x7f\x00",
}


@pytest.mark.parametrize("page", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_page_is_refused(page):
    with pytest.raises(ValueError, match="impossible"):
        decode_one(page)


def test_a_key_must_lie_in_the_range_of_its_page():
    page = b"\x00\x01\x00\x00" + CELL
    assert decode_one(page, first=7, last=7)[0].tolist() == [7]
    for first, last in [(8, 9), (0, 6)]:
        with pytest.raises(ValueError, match="impossible"):
            decode_one(page, first=first, last=last)


def test_pages_without_marks_or_residues_get_zeros_beside_those_with():
    pages = [b"\x00\x01\x00\x00" + CELL, b"\x03\x01\x00\x00" + key(9) + b"\x00\x00\x02\x04\x02\x01"]
    _, _, _, residues, marks, *_ = codec.decode(pages, keys_of(0, 8), keys_of(7, TOP), 1, 1)
    assert residues.tolist() == [[0], [2]]
    assert marks.tolist() == [[0, 0], [1, -1]]


def test_the_encoder_refuses_what_could_not_be_read_back():
    no_names = keys_of(), np.empty(0, np.int64), np.empty(0, np.uint8)
    for keys, classes in [((2, 1), (0, 0)), ((1, 1), (0, 0)), ((1, 2), (0, -1))]:
        with pytest.raises(ValueError, match="out of order"):
            codec.encode(
                keys_of(0),
                keys_of(*keys),
                np.array(classes, np.int32),
                np.ones((2, 1)),
                None,
                None,
                *no_names,
            )
    long_name = keys_of(1), np.array([256]), np.zeros(256, np.uint8)
    with pytest.raises(ValueError, match="too long"):
        codec.encode(keys_of(0), keys_of(1), np.zeros(1, np.int32), np.ones((1, 1)), None, None, *long_name)


def mutated(page, other, rng):
    page = bytearray(page)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(6) if rng.random() < 0.3 else rng.randrange(len(page) + 1)
        piece = rng.choice(
            [b"", b"\x00", b"\x01", b"\xff" * rng.randint(1, 10), rng.randbytes(1), other[at : at + 20]]
        )
        page[at : at + rng.choice([0, 1, 1, len(piece), len(page)])] = piece
    return bytes(page)


def test_mutated_pages_are_refused_or_well_formed():
    """Set DECIBAN_FUZZ_SECONDS, under AddressSanitizer, to go on for longer."""
    rng = random.Random(0)
    seeds = [(codec.encode(keys_of(0), *c)[0], c[2].shape[1]) for c in map(random_columns, range(100))]
    deadline = time.monotonic() + float(os.environ.get("DECIBAN_FUZZ_SECONDS", 0))
    tried = accepted = 0
    while tried < 20_000 or time.monotonic() < deadline:
        tried += 1
        page, width = rng.choice(seeds)
        try:
            keys, classes, values, _, _, named, ends, data = decode_one(
                mutated(page, rng.choice(seeds)[0], rng), width
            )
        except ValueError:
            continue
        accepted += 1
        cells = list(zip(keys.tolist(), classes.tolist(), strict=True))
        assert cells == sorted(set(cells))
        assert all(0 <= code < 5 for _, code in cells)
        assert values.shape == (len(keys), width)
        assert set(named.tolist()) <= set(keys.tolist())
        assert [0, *ends.tolist()] == sorted([0, *ends.tolist()])
        assert [0, *ends.tolist()][-1] == len(data)
    assert 0 < accepted < tried
