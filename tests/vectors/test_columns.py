"""Columns of vectors: what is read as one, the laws of learning, and every front end."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import deciban as package
from deciban import Classifier, DecibanError
from tests.web.servers import Server
from tests.web.test_views import check_sums


def draw(size, width=6, seed=0, classes=3):
    """Classes that differ only across the direction in which all vary most, so the covariance matters."""
    random, codes = np.random.default_rng(seed), np.arange(size) % classes
    points = random.normal(size=(size, width)) + 5 * random.normal(size=(size, 1))
    points[:, 0] += 4 * codes
    return points, np.array(list("abcdefgh"))[codes]


def frame(points):
    return {"point": list(points)}


POINTS, LABELS = draw(300)
ASKED, TRUTH = draw(600, seed=1)


def answers(classifier):
    return classifier.predict_proba(frame(ASKED))


def fit(rows=slice(None), plain=True, **more):
    return Classifier(plain=plain).fit(frame(POINTS[rows]), LABELS[rows], **more)


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (np.logspace(0, 3, 6), 1e8)])
def test_it_is_as_accurate_as_a_linear_discriminant(plain, scale, offset):
    classifier = Classifier(plain=plain).fit(frame(POINTS * scale + offset), LABELS)
    assert classifier.columns_ == {"point": "discriminant"}
    peer = LinearDiscriminantAnalysis().fit(POINTS, LABELS).score(ASKED, TRUTH)
    assert classifier.score(frame(ASKED * scale + offset), TRUTH) > peer - 0.025 > 0.9
    assert classifier.expected_accuracy_ == pytest.approx(peer, abs=0.04)


def test_long_vectors_of_noise_promise_nothing():
    noise = np.random.default_rng(0).normal(size=(560, 200))
    classifier = Classifier().fit(frame(noise[:60]), list("ab" * 30))
    assert classifier.expected_accuracy_ < 0.7
    assert classifier.predict_proba(frame(noise[60:])).max(axis=1).mean() < 0.7


def test_leaving_a_row_out_is_like_never_learning_it():
    left_out = np.exp(fit().model_.leave_one_out(frame(POINTS), LABELS))
    for row in range(5):
        without = fit(np.arange(300) != row).predict_proba(frame(POINTS[row : row + 1]))[0]
        assert left_out[row] == pytest.approx(without, abs=0.003)


CONTAINERS = {
    "lists": lambda points: [{"point": point} for point in points.tolist()],
    "matrix in a dict": lambda points: {"point": points},
    "pandas": lambda points: pd.DataFrame(frame(points)),
    "series": lambda points: pd.Series(list(points), name="point"),
    "polars": lambda points: pl.DataFrame({"point": points}),
    "arrow": lambda points: pa.table({"point": points.tolist()}).slice(0),
    "strings": lambda points: {"point": list(map(json.dumps, points.tolist()))},
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_one_model(name):
    classifier = Classifier().fit(CONTAINERS[name](POINTS), LABELS)
    np.testing.assert_allclose(classifier.predict_proba(CONTAINERS[name](ASKED)), answers(fit(plain=False)))
    np.testing.assert_allclose(classifier.predict_proba(ASKED), answers(classifier))
    assert classifier.n_features_in_ == 1


def test_a_gap_gives_no_evidence():
    gaps = [None, [], [math.nan] * 6]
    classifier = Classifier().fit({"point": [*gaps, *POINTS]}, ["a", "b", "c", *LABELS])
    assert [decision.status for decision in classifier.decide({"point": gaps})] == ["no_evidence"] * 3
    assert classifier.decide([{"point": None}])[0].status == "no_evidence"
    assert classifier.score(frame(ASKED), TRUTH) > 0.9


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([[1.0] * 5], "vectors of 6 numbers, but these have 5"),
        ([[1.0] * 6, [1.0] * 5], "row 1 has 6 and row 2 has 5"),
        ([[1.0] * 5 + [math.inf]], "row 1 with a number that is missing, infinite"),
        ([[1.0] * 5 + [math.nan]], "row 1 with a number that is missing, infinite"),
        ([[1.0] * 5 + ["x"]], "all numbers"),
        ([[1.0] * 5000], "the limit is 4,096"),
        (["north"], "row 1 has 'north'"),
        ([3.5], "it holds numbers"),
    ],
)
def test_bad_vectors_are_refused_and_change_nothing(cells, message):
    before = answers(classifier := fit())
    with pytest.raises(DecibanError, match=message):
        classifier.partial_fit({"point": cells}, ["a"] * len(cells))
    with pytest.raises(DecibanError, match=message):
        classifier.predict({"point": cells})
    assert (answers(classifier) == before).all()


def test_learning_merging_forgetting_and_saving_agree(tmp_path):
    weights = np.random.default_rng(0).uniform(0.1, 3, 300)
    expected, stepwise = answers(fit(sample_weight=weights)), Classifier(plain=True)
    for rows in np.split(np.argsort(LABELS)[::-1], [1, 7, 150]):
        stepwise.partial_fit(frame(POINTS[rows]), LABELS[rows], sample_weight=weights[rows])
    halves = [fit(rows, sample_weight=weights[rows]) for rows in (slice(100), slice(100, None))]
    stepwise.save(tmp_path / "model")
    with package.open(tmp_path / "model") as opened:
        extra = frame(100 * ASKED[:9]), ["a", "b", "z"] * 3
        opened.partial_fit(*extra).forget(*extra)
    for same in (stepwise, Classifier.merged(*halves), package.load(tmp_path / "model")):
        np.testing.assert_allclose(answers(pickle.loads(pickle.dumps(same))), expected, atol=1e-9)


def test_vectors_that_differ_in_their_last_bits_can_be_forgotten():
    nearly = POINTS * (1 + 1e-6 * np.random.default_rng(0).normal(size=POINTS.shape))
    classifier = fit().forget(frame(nearly[100:]), LABELS[100:])
    np.testing.assert_allclose(answers(classifier), answers(fit(slice(100))), atol=1e-4)
    assert classifier.forget(frame(nearly[:100]), LABELS[:100]).classes_.size == 0


def test_a_vector_that_cannot_have_been_learnt_is_not_forgotten():
    with pytest.raises(DecibanError, match="has not learnt"):
        fit().forget(frame(100 * ASKED[:1]), ["a"])


def test_classes_can_be_joined_and_dropped():
    joined = Classifier(plain=True).fit(frame(POINTS), np.where(LABELS == "c", "b", LABELS))
    np.testing.assert_allclose(answers(fit().relabel({"c": "b"})), answers(joined), atol=1e-9)
    # The dropped class's part of the covariance stays.
    assert np.abs(answers(fit().drop_class("c")) - answers(fit(LABELS != "c"))).mean() < 0.01


def test_vectors_of_other_lengths_do_not_merge():
    with pytest.raises(DecibanError, match="6 numbers a row in one model, and 5"):
        fit().merged(Classifier(plain=True).fit(frame(POINTS[:, :5]), LABELS))


def test_a_far_vector_is_unfamiliar_and_explanations_add_up():
    sizes = np.random.default_rng(0).normal(size=300).tolist()
    classifier = Classifier().fit({**frame(POINTS), "size": sizes}, LABELS)
    near, far = (classifier.explain({"point": point, "size": 0.1}) for point in (ASKED[0], ASKED[0] + 99))
    assert (near.status, far.status, far.unfamiliar) == ("ok", "unfamiliar", ["point: (6 numbers)"])
    assert near.prior + sum(part.log_odds for part in near.parts) == pytest.approx(near.log_odds, abs=1e-9)


@pytest.mark.parametrize("name", ["rows.parquet", "rows.jsonl", "rows.csv"])
def test_the_commands_read_vectors_from_files(deciban, name):
    rows = pd.DataFrame({"point": POINTS.tolist(), "label": LABELS})
    pq.write_table(pa.Table.from_pandas(rows), "rows.parquet")
    rows.to_json("rows.jsonl", orient="records", lines=True, double_precision=15)
    rows.to_csv("rows.csv", index=False)
    assert deciban.json(f"train {name} --label label -o rows.model")["kinds"] == {"point": "vector"}
    np.testing.assert_allclose(answers(package.load("rows.model")), answers(fit(plain=False)), atol=1e-6)
    assert deciban.json(f"evaluate rows.model {name}")["accuracy"] > 0.9
    assert deciban.json("predict rows.model --set", f"point={POINTS[2].tolist()}")["label"] == "c"
    assert "(6 numbers)" in deciban(f"explain rows.model {name}").out
    for line in ("predict rows.model {} -o out.csv", "audit {} --label label", "learn rows.model {}"):
        deciban(line.format(name))
    assert deciban.json(f"forget rows.model {name}")["rows"] == 300


def test_the_service_and_the_explorer_take_vectors(tmp_path):
    fit(plain=False).save(tmp_path / "model")
    with Server(tmp_path / "model") as server:
        found = server.post("predict", rows=[{"point": ASKED[0].tolist()}])
        assert "a" in json.dumps(found)
        check_sums(server.post("explore/answer", row={"point": json.dumps(ASKED[0].tolist())}))
        assert "6 numbers" in server.post("predict", 422, rows=[{"point": [1, 2]}])["detail"]
