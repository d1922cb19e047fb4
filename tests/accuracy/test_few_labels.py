"""Small versions of the benchmarks of suggested and unlabelled rows."""

import numpy as np
import pytest

from deciban import Classifier
from tests.accuracy.few_labels import (
    SUGGEST_SETS,
    UNLABELLED_SETS,
    average,
    shuffle,
    try_suggesting,
    try_unlabelled,
)
from tests.accuracy.measures import judged

pytestmark = pytest.mark.filterwarnings("ignore::deciban.DataWarning")


def test_suggested_rows_beat_random_ones_and_announce_their_accuracy():
    # One draw's gain varies by about two points.
    runs = (try_suggesting(name, seed, (200, 320), 40, 3000) for name in SUGGEST_SETS for seed in (7, 8, 9))
    found = [each for run in runs for each in run]
    assert average(found).gain >= 2.5 and average(found).ece <= 0.07
    assert np.mean([abs(each.announced - each.ours) for each in found]) <= 5


def test_one_suggested_row_at_a_time():
    [found] = try_suggesting("waimai_zh", 7, (160,), 1, 600)
    assert found.gain > 0 and found.ece <= 0.1 and abs(found.announced - found.ours) <= 10


def test_many_classes_that_arrive_row_by_row_do_nearly_as_well_as_in_one_fit():
    (X, y), taught = (part[:200] for part in shuffle("banking77", 7)), Classifier()
    for text, label in zip(X, y, strict=True):
        taught.partial_fit([text], [label])
    found, fitted = judged(taught, "banking77"), judged(Classifier().fit(X, y), "banking77")
    assert found.accuracy >= fitted.accuracy - 4 and found.ece <= 0.13


def test_a_few_rows_do_not_flatter_themselves():
    """Left out of the counts alone, they announce 17 points too much."""
    errors = []
    for name in ("ag_news_7600", "mr", "subj", "trec"):
        for seed in range(5):
            classifier = Classifier().fit(*(part[:40] for part in shuffle(name, seed)))
            errors.append(100 * classifier.expected_accuracy_ - judged(classifier, name).accuracy)
    assert abs(np.mean(errors)) <= 7


def test_unlabelled_rows_help():
    found = [try_unlabelled(name, 7, 10, 2500) for name in UNLABELLED_SETS]
    assert average(found).gain >= 5 and min(each.gain for each in found) >= -3 and average(found).ece <= 0.1


@pytest.mark.parametrize("name", ["ag_news_7600", "mr", "trec"])
def test_unlabelled_rows_do_no_harm_to_unequal_classes(name):
    assert try_unlabelled(name, 7, 10, 2000, unequal=True).gain >= -3
