"""Writes a model of each kind in today's format, with what it must answer: python -m tests.formats.make

A format's folder is written once, and never again: every later version must read it as it is.
"""

import csv
import json
import warnings
from pathlib import Path

import numpy as np

from deciban import Classifier, DataWarning, Tagger
from deciban.mail import bulk, learning
from deciban.mail.model import create_model
from deciban.store.database import FORMAT
from tests.mail.rig import made_up
from tests.support import ROOT

HERE = Path(__file__).parent


def _example(name, label, rows):
    with open(ROOT / "examples" / name, newline="") as file:
        records = list(csv.DictReader(file))[:rows]
    return records, [record.pop(label) for record in records]


def _cases():
    """(name, settings, rows, labels, weights)"""
    tickets, topics = _example("tickets.csv", "label", 40)
    texts = [row["text"] for row in tickets] + ["Straße 很好看 दाल 🙂", "مرحبا ＦＲＥＥ İstanbul"]
    topics += ["bug", "login"]
    loans, repaid = _example("loans.csv", "repaid", 60)
    for row in loans:
        row |= {name: float(row[name]) if row[name] else None for name in ("age", "income", "amount")}
    repaid = [label == "yes" for label in repaid]
    draw = np.random.default_rng(0)
    kinds = draw.integers(0, 3, 40)
    counts = draw.poisson(0.4 + (np.arange(6) % 3 == kinds[:, None])).tolist()
    weights = np.round(draw.uniform(0.2, 3, 60), 3).tolist()
    yield "default-text", {}, texts, topics, None
    yield "guessed", {}, texts, topics, None
    yield "default-table", {}, loans, repaid, None
    yield "plain-table", {"plain": True, "likelihood": {"age": "poisson"}}, loans, repaid, weights
    young = [
        {"size": n % 7, "day": f"2024-0{1 + n % 5}-15", "ref": ["12", "A12", "1.10"][n % 3]}
        for n in range(40)
    ]
    yield "open-columns", {}, young, kinds.tolist(), None
    grid = draw.integers(0, 40, (400, 4))
    cells = [
        {"a": a / 8, "b": b or None, "c": "xyz"[c % 3], "d": "pq"[d % 2]} for a, b, c, d in grid.tolist()
    ]
    yield "interactions", {}, cells, ((grid[:, 0] > grid[:, 1]) ^ (grid[:, 3] % 2 == 0)).tolist(), None
    yield "no-interactions", {"interactions": False}, loans, repaid, None
    dated = [{**row, "on": f"2024-{1 + n // 5:02}-{28 - n % 5}"} for n, row in enumerate(loans)]
    yield "half-life", {"half_life": 90, "time": "on", "class_weight": "balanced"}, dated, repaid, None
    points = np.round(np.random.default_rng(1).normal(kinds[:, None], 1, (40, 4)), 3).tolist()
    yield "vectors", {}, [{"point": point} for point in points], kinds.tolist(), None
    yield "default-counts", {"likelihood": "binarized"}, counts, kinds.tolist(), None
    yield "plain-counts", {"plain": True, "likelihood": "multinomial"}, counts, kinds.tolist(), weights[:40]
    for name in ("multinomial", "binarized", "bernoulli", "complement", "complement_normalised"):
        settings = {"plain": True, "likelihood": name, "alpha": 0.5, "ngrams": 2, "priors": {"bug": 0.4}}
        yield f"plain-{name}", settings, texts, topics, None
    tags = [[topic] * (at % 5 > 0) + ["long"] * (len(texts[at]) > 50) for at, topic in enumerate(topics)]
    yield "default-tags", {}, texts, tags, None
    tags = [
        ["repaid"] * ok + ["large"] * ((row["amount"] or 0) > 9000)
        for row, ok in zip(loans, repaid, strict=True)
    ]
    yield "table-tags", {}, loans, tags, None
    yield "plain-tags", {"plain": True}, loans, tags, weights
    yield "pruned", {"plain": True}, texts, topics, None
    yield "calibrated", {"plain": True}, texts, topics, None


def main():
    warnings.simplefilter("ignore", DataWarning)
    folder = HERE / str(FORMAT)
    folder.mkdir()
    for name, settings, rows, labels, weights in _cases():
        # The first six rows are left for asking.
        known, ids = slice(6, None), list(range(6, len(rows)))
        pile = {"unlabelled": _example("tickets.csv", "label", 70)[0]} if name == "guessed" else {}
        classifier = (Tagger if "tags" in name else Classifier)(**settings).fit(
            rows[known], labels[known], weights and weights[known], ids=ids, **pile
        )
        if name == "pruned":
            classifier = classifier.pruned(2).partial_fit(rows[-1:], labels[-1:])
        if name == "calibrated":
            held, truths = _example("tickets.csv", "label", 160)
            classifier.calibrate(held[40:], truths[40:], "isotonic")
        classifier.save(folder / f"{name}.model")
        asked = rows[:6] + rows[-2:]
        expected = {
            "classes": classifier.classes_.tolist(),
            "asked": asked,
            "probabilities": classifier.predict_proba(asked).tolist(),
            "learnt": {"X": rows[-2:], "y": labels[-2:], "ids": ids[-2:]},
        }
        expected["after forgetting"] = classifier.forget(**expected["learnt"]).predict_proba(asked).tolist()
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")
    with create_model(str(folder / "mail.model")) as file:
        for label in ("ham", "spam"):
            learning.learn(file, [bulk.parse_message(made_up(label, n)) for n in range(25)], label)
        messages = [made_up(label, n) for label in ("ham", "spam") for n in (0, 99)]
        scores = file.snapshot().joint_log_proba([bulk.parse_message(raw).row for raw in messages])
    expected = {"messages": [raw.decode("latin-1") for raw in messages], "scores": scores.tolist()}
    (folder / "mail.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
