"""The textbook's numbers, in plain mode."""

import csv
import json
import math

import numpy as np
import pytest

import deciban
from tests.support import CASES

EXAMPLES = [json.loads(line) for line in (CASES / "worked_examples.jsonl").read_text().splitlines()]


def trained(name, **settings):
    with open(CASES / name, newline="") as file:
        rows = list(csv.DictReader(file))
    labels = [row.pop("label") for row in rows]
    return deciban.Classifier(plain=True, **settings).fit(rows, labels)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda e: f"{e['file']}-{e['probability']}")
def test_worked_example(example):
    settings = {name: example.get(name) for name in ("alpha", "priors")}
    at_training = trained(example["file"], likelihood=example.get("likelihood"), **settings)
    at_prediction = trained(example["file"], likelihood=example.get("likelihood")).adjusted(**settings)
    for classifier in (at_training, at_prediction):
        explanation = classifier.explain(example["row"])
        for decision in (classifier.decide([example["row"]])[0], explanation):
            assert decision.probabilities[example["label"]] == pytest.approx(example["probability"], abs=1e-6)
        added = explanation.prior + sum(term["log_odds"] for term in explanation.evidence)
        assert added == pytest.approx(explanation.log_odds, abs=1e-9)


def test_joint_scores():
    six = trained("six_mails.csv").predict_joint_log_proba(["free money today"])
    assert np.exp(six[0]) == pytest.approx([1.233e-4, 3.255e-4], rel=1e-3)
    eight = trained("eight_mails.csv").predict_joint_log_proba(["free money meeting now"])
    assert eight[0] == pytest.approx([-13.72, -12.02], abs=0.005)
    row = {"day": "Holiday", "discount": "Yes", "delivery": "Yes"}
    assert np.exp(trained("shopping.csv", alpha=0).predict_joint_log_proba([row])[0]) == pytest.approx(
        [133 / 720, 1 / 180]
    )


def test_odds_word_by_word():
    explanation = trained("eight_mails.csv").explain("free money meeting now")
    assert math.exp(explanation.prior) == pytest.approx(0.6)
    assert [part.factor for part in explanation.parts] == pytest.approx([2.46, 2.46, 0.41, 3.69], abs=0.005)
    assert math.exp(explanation.log_odds) == pytest.approx(5.47, abs=0.005)
    assert trained("eight_mails.csv", alpha=0).decide(["free money meeting now"])[0].status == "undefined"


def test_posterior():
    once = deciban.posterior(0.0001, 0.99, 0.01)
    assert (once, deciban.posterior(once, 0.99, 0.01)) == pytest.approx((0.0098, 0.4950), abs=5e-5)
    for arguments in [(1.5, 0.5, 0.5), (0.5, -1, 0.5), (0.5, 0, 0), (float("nan"), 0.5, 0.5)]:
        with pytest.raises(deciban.DecibanError):
            deciban.posterior(*arguments)
