"""Exports of taggers, and of models with a half-life, class weights, guessed counts, vectors or an encoder."""

import numpy as np
import pytest

import deciban
from deciban import Classifier, Tagger
from deciban.errors import InputError
from tests.export.databases import check_in_database
from tests.export.node import check_alike, check_in_node, decide_in_node
from tests.export.rows import make_rows
from tests.export.test_javascript import make_strangers, vary
from tests.support import ROOT, encoder

pytestmark = pytest.mark.filterwarnings("ignore::deciban.DataWarning")


@pytest.fixture(scope="module")
def tickets():
    rows, labels = deciban.read(ROOT / "examples" / "tickets.csv", label="label")
    return rows["text"].to_pylist(), list(labels)


@pytest.mark.parametrize(
    "options",
    [{}, {"likelihood": "multinomial"}, {"plain": True}, {"plain": True, "likelihood": "bernoulli"}],
    ids=str,
)
def test_tags_of_texts(tickets, options, tmp_path):
    texts, labels = tickets
    tags = [[label] * (at % 9 > 0) + ["question"] * ("?" in texts[at]) for at, label in enumerate(labels)]
    tagger, rows = Tagger(**options).fit(texts[::2], tags[::2]), [*texts[1:60:2], *vary(texts)]
    check_in_node(tagger, rows, tmp_path)
    found = decide_in_node(tmp_path / "model.mjs", rows, threshold={"bug": 0.01}, top=2)
    check_alike(found, tagger.decide(rows, {"bug": 0.01}, top=2), rows)
    assert all(each["labels"][0] == each["top"][0]["label"] for each in found if len(each["labels"]) > 1)


@pytest.mark.parametrize("options", [{}, {"plain": True}, {"likelihood": {"visits": "poisson"}}], ids=str)
def test_tags_of_tables(options, tmp_path):
    rows, labels = make_rows(1500, classes=3)
    tags = [[label] + ["owner"] * row["owns"] for row, label in zip(rows, labels, strict=True)]
    rows = [row | {"mixed": [at % 400, "shut"][at % 3 == 0], "zip": at % 300} for at, row in enumerate(rows)]
    tagger = Tagger(**options).fit(rows[100:], tags[100:])
    check_in_node(tagger, rows[:100] + make_strangers(rows), tmp_path)
    with pytest.raises(InputError, match="model of tags"):
        tagger.export(tmp_path / "model.sql", "sql")


def test_a_half_life_and_class_weights(tickets, tmp_path):
    options = {"half_life": 60, "time": "joined", "class_weight": {"class 0": 3}}
    rows, labels = make_rows(1000)
    check_in_node(Classifier(**options).fit(rows, labels), rows[:50] + make_strangers(rows), tmp_path)
    whole = Classifier(**options, interactions=False, likelihood="categorical").fit(rows, labels)
    check_in_database(whole, rows[:50], "sqlite", None, tmp_path)
    rows = [row | {"text": text} for row, text in zip(rows, tickets[0], strict=False)]
    texts = Classifier(half_life=60, time="joined", class_weight="balanced").fit(rows, tickets[1])
    check_in_node(texts, [{"text": text} for text in vary(tickets[0])], tmp_path)


def test_guessed_counts(tickets, tmp_path):
    texts, labels = tickets
    classifier = Classifier().fit(texts[:40], labels[:40], unlabelled=texts[40:])
    assert classifier.inspect()["guessed_rows"]
    check_in_node(classifier, vary(texts), tmp_path)
    classifier.partial_fit(["what a lovely team", "lovely, thank you"], ["praise", "praise"])
    check_in_node(classifier, [*vary(texts), "a lovely refund"], tmp_path)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("estimator", [Classifier, Tagger])
def test_vectors(estimator, plain, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(300, 6))
    rows = [{"place": vector, "n": at % 5} for at, vector in enumerate(vectors.tolist())]
    labels = vectors[:, :3].argmax(axis=1) if estimator is Classifier else (vectors[:, :3] > 0.5).astype(int)
    model = estimator(plain=plain).fit(rows[40:], labels[40:])
    check_in_node(model, [*rows[:40], {"place": None, "n": 1}, {"place": [9.0] * 6}], tmp_path)
    assert "list of 6 numbers" in decide_in_node(tmp_path / "model.mjs", [{"place": [1.5]}])[0]["error"]
    with pytest.raises(InputError, match="--to js"):
        model.export(tmp_path / "model.sql", "sql")


def test_an_encoder_is_refused(tmp_path):
    classifier = Classifier(encoder=encoder().name).fit(["win cash", "lunch at noon"], ["spam", "ham"])
    with pytest.raises(InputError, match=r"a neural network.*without --encoder"):
        classifier.export(tmp_path / "model.mjs")
    assert not any(tmp_path.iterdir())
