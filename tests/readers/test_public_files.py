from collections import Counter

import pytest

from tests.support import public_data


@pytest.mark.parametrize(
    ("pattern", "label", "options", "rows", "classes", "columns"),
    [
        ("spam.csv", "v1", {"encoding": "cp1252"}, 5572, 2, 1),
        ("SMSSpamCollection", "1", {"header": False}, 5574, 2, 1),
        ("Youtube0*.csv", "CLASS", {}, 1956, 2, 4),
        ("bank.csv", "y", {}, 4521, 2, 16),
        ("adult.test", "15", {"header": False}, 2000, 2, 14),
        ("agaricus-lepiota.data", "1", {"header": False}, 8124, 2, 22),
        ("titanic.csv", "Survived", {}, 891, 2, 11),
        ("titanic3.xlsx", "survived", {}, 1309, 2, 13),
        ("penguins-raw.csv", "Species", {}, 344, 3, 16),
        ("credit-g.arff", "class", {}, 1000, 2, 20),
        ("vote.arff", "Class", {}, 435, 2, 16),
    ],
)
def test_files_as_people_download_them(load, pattern, label, options, rows, classes, columns):
    found = load(sorted(public_data("files").glob(pattern)), label, **options)
    counts = Counter(found.labels)
    assert (counts.total(), len(counts), len(found.rows[0])) == (rows, classes, columns)
    assert None not in counts
    assert counts.get("spam", 747) == 747
