"""`drift` on real rows."""

import numpy as np
import pytest

from deciban import Classifier
from tests.support import INTERACTING, table_set, text_set

pytestmark = pytest.mark.filterwarnings("ignore::deciban.DataWarning")
TABLES = [
    "bank",
    "german_credit",
    "house_votes_84",
    "mushroom",
    "penguins",
    "spambase",
    "titanic",
    *INTERACTING,
]
TEXTS = ["sms_spam", "youtube_spam", "mr", "subj", "cr", "mpqa", "ag_news_7600", "waimai_zh"]


@pytest.mark.parametrize("name", [*TABLES, *TEXTS])
def test_a_random_split_raises_no_alarm(name):
    get = table_set if name in TABLES else text_set
    found = Classifier().fit(*get(name, "train")).drift(get(name, "test")[0])
    assert not found.shifted, found


def test_each_column_of_adult_is_named_when_rescaled_or_coded_anew():
    model, rows = Classifier().fit(*table_set("adult", "train")), table_set("adult", "test")[0].to_pandas()
    assert not model.drift(rows).shifted
    for name, cells in rows[:2000].items():
        changed = cells * 12 if cells.dtype.kind in "if" else cells.astype("category").cat.codes
        assert list(model.drift(rows[:2000].assign(**{name: changed})).shifted_columns) == [name]


def test_the_shares_of_resampled_reviews_are_within_three_points():
    model, (texts, labels) = Classifier().fit(*text_set("imdb", "train")), text_set("imdb", "test")
    random = np.random.default_rng(0)
    for common, rare in (model.classes_, model.classes_[::-1]):
        picks = [
            random.choice(np.flatnonzero(np.array(labels) == c), n, False)
            for c, n in ((common, 8500), (rare, 1500))
        ]
        found = model.drift([texts[at] for at in np.concatenate(picks)])
        assert found.classes[common] == pytest.approx(0.85, abs=0.03)
        assert found.classes_shifted and not found.shifted_columns
