"""Vectors and encoders together with the other features."""

import datetime

import numpy as np
import psutil
import pytest

import deciban as package
from deciban import Classifier, Tagger
from tests.support import ENCODER
from tests.vectors.test_columns import ASKED, LABELS, POINTS, TRUTH, answers, frame
from tests.vectors.test_encoder import LABELS as TOPICS
from tests.vectors.test_encoder import TEXTS


def dated(points, days):
    return {**frame(points), "day": [datetime.date(2020, 1, 1) + datetime.timedelta(int(n)) for n in days]}


def test_a_half_life_weighs_vectors_by_their_age():
    days, aged = np.arange(300) // 3, Classifier(plain=True, half_life=20, time="day")
    for rows in np.split(np.arange(300), 3):
        aged.partial_fit(dated(POINTS[rows], days[rows]), LABELS[rows])
    weighed = Classifier(plain=True).fit(frame(POINTS), LABELS, 0.5 ** ((99 - days) / 20))
    np.testing.assert_allclose(answers(aged), answers(weighed), atol=1e-6)
    aged.forget(dated(POINTS[:100], days[:100]), LABELS[:100])
    weighed.forget(frame(POINTS[:100]), LABELS[:100], 0.5 ** ((99 - days[:100]) / 20))
    np.testing.assert_allclose(answers(aged), answers(weighed), atol=1e-6)


@pytest.mark.filterwarnings("ignore:No row is from")
def test_vectors_that_have_faded_away_can_still_be_forgotten():
    aged = Classifier(half_life=1, time="day").fit(dated(POINTS, [0] * 300), LABELS)
    aged.partial_fit(dated(-POINTS, [1000] * 300), LABELS)
    assert aged.score(frame(-ASKED), TRUTH) > 0.9
    aged.forget(dated(POINTS, [0] * 300), LABELS)
    assert aged.score(frame(-ASKED), TRUTH) > 0.9


def test_a_half_life_works_with_an_encoder(encoder):
    rows = [{"text": text, "day": f"2024-0{1 + at % 9}-01"} for at, text in enumerate(TEXTS)]
    aged = Classifier(encoder=ENCODER, half_life=60, time="day").fit(rows[:100], TOPICS[:100])
    aged.partial_fit(rows[100:], TOPICS[100:]).forget(rows[:50], TOPICS[:50])
    why = aged.explain("the courier never showed up")
    assert why.label == "delivery" and why.meaning > 0


def test_rows_can_be_forgotten_down_to_the_last(encoder):
    classifier = Classifier(encoder=ENCODER).fit(TEXTS, TOPICS, [1e4] * 150 + [1] * 10)
    classifier.forget(TEXTS[:150], TOPICS[:150], [1e4] * 150)
    for text, topic in zip(TEXTS[150:], TOPICS[150:], strict=True):
        classifier.forget([text], [topic])
    assert classifier.classes_.size == 0


@pytest.mark.parametrize("plain", [True, False])
def test_a_tagger_reads_vectors(plain):
    points = np.random.default_rng(0).normal(size=(800, 5))
    tags = (points[:, :2] > [0, 0.8]).astype(int)
    tagger = Tagger(plain=plain).fit(frame(points[:400]), tags[:400])
    assert (tagger.predict(frame(points[400:])) == tags[400:]).mean() > 0.9
    why = tagger.explain({"point": points[0]}, 1)
    assert why.prior + why.parts[0].log_odds == pytest.approx(why.log_odds)


def test_a_tagger_takes_an_encoder(encoder, tmp_path):
    Tagger(encoder=ENCODER).fit(TEXTS, [[topic] for topic in TOPICS]).save(tmp_path / "model")
    tagger = package.load(tmp_path / "model").partial_fit(["hello"], [[]])
    why = tagger.explain("postman skipped house", "delivery")
    assert why.labels == ["delivery"] and any(term.view == "meaning" for term in why.terms)
    assert why.prior + sum(part.log_odds for part in why.parts) == pytest.approx(why.log_odds)


def test_a_tagger_promises_nothing_for_noise():
    random = np.random.default_rng(0)
    tags = (random.random((150, 12)) < 0.1).astype(int)
    assert Tagger().fit(frame(random.normal(size=(150, 200))), tags).expected_f1_["micro"] < 0.3


def test_a_memory_limit_allows_for_the_encoder(encoder, deciban):
    line = f"train tickets.csv --label label --encoder {ENCODER} -o m --max-memory"
    resident = psutil.Process().memory_info().rss // 10**6
    assert "beside the encoder" in deciban.error(line, f"{resident + 250}MB")


def test_vectors_can_be_handed_to_a_later_process(encoder_folder):
    later, vector = package.Encoder.fetch(encoder_folder), np.eye(384)[:2] * [[1], [np.nan]]
    later.remember(["first", "🦄"], vector)
    np.testing.assert_array_equal(later.encode(["first", "🦄"]), vector)
    with pytest.raises(package.DecibanError, match="384 numbers"):
        later.remember(["first"], [[1.0]])
