"""The kernel that finds the lines of separated text, beside regular expressions."""

import re
from random import Random

import pytest

from deciban.kernels.lines import find_lines


def list_lines(data, separator):
    ends = [found.end() - 1 for found in re.finditer(rb"\r\n|\r|\n", data)]
    ends += [len(data) - 1] * (ends[-1:] != [len(data) - 1])
    return [ends, *([data.count(byte, 0, end + 1) for end in ends] for byte in (b'"', separator))]


@pytest.mark.parametrize("separator", [b",", b"\t", b"\0"])
@pytest.mark.parametrize("size", [0, 1, 2, 63, 64, 65, 128, 1000])
def test_lines_quotes_and_separators_are_counted(size, separator):
    random = Random(size)
    for _ in range(30):
        data = bytes(random.choices(b'aaaa"\r\n' + separator, k=size))
        *found, _ = find_lines(data, ord(separator))
        assert [each.tolist() for each in found] == list_lines(data, separator)


@pytest.mark.parametrize("padding", [0, 60, 61, 62, 63])
@pytest.mark.parametrize(
    ("line", "in_place"),
    [('"a",b', True), ('"a ""b""\nc"', True), ('"",""\r\n', True), ('5" nail,b', False), ('"a" b,c', False)],
)
def test_quotes_are_in_place_only_at_the_ends_of_cells(line, in_place, padding):
    assert find_lines(f"{'x' * padding}\n{line}".encode(), ord(","))[3] == in_place
