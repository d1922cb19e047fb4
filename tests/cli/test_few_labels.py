import csv

import pytest

from deciban import Classifier
from deciban.readers import limits
from tests.few_labels.made_up import make_texts

X, y = make_texts(400, 0)
LABELS = dict(zip(X, y, strict=True))


def write(path, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(rows)


def read(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("pile", ["pile.csv", "pile.txt"])
def test_suggest_fill_in_and_learn_from_no_model(deciban, folder, pile):
    write("pile.csv", [("text",), *zip(X)])
    (folder / "pile.txt").write_text("\n".join(X))
    given = []
    for _ in range(3):
        assert "deciban learn a.model next.csv" in deciban(f"suggest a.model {pile} -n 15 -o next.csv").err
        rows = read("next.csv")
        assert [row["label"] for row in rows] == [""] * 15
        given += [row["text"] for row in rows]
        write("next.csv", [("text", "label"), *((row["text"], LABELS[row["text"]]) for row in rows)])
        deciban("learn a.model next.csv --label label")
    assert len(set(given)) == deciban.json("inspect a.model")["rows"] == 45


def test_suggest_keeps_the_columns_and_passes_over_learnt_ids(deciban):
    write("taught.csv", [("id", "text", "topic"), *zip(range(30), X, y, strict=False)])
    write("pile.csv", [("id", "text"), *zip(range(35), X[100:], strict=False), (99, "=1+1 and more")])
    deciban("train taught.csv --label topic --id id -o a.model")
    outcome = deciban("suggest a.model pile.csv")
    rows = list(csv.reader(outcome.out.splitlines()))
    assert rows[0] == ["id", "text", "topic"] and ["99", "'=1+1 and more", ""] in rows
    assert sorted(int(row[0]) for row in rows[1:]) == [*range(30, 35), 99] and "only 6 rows" in outcome.err


def test_suggest_reads_in_chunks(deciban, monkeypatch):
    write("pile.csv", [("text",), *zip(X + X)])
    Classifier().fit(X[:30], y[:30]).save("a.model")
    monkeypatch.setattr(limits, "CHUNK_BYTES", 8000)
    monkeypatch.setattr(limits, "PIECE_BYTES", 2000)
    deciban("suggest a.model pile.csv -o next.csv")
    assert len({row["text"] for row in read("next.csv")} - set(X[:30])) == 20


def test_suggest_replaces_neither_a_model_nor_its_input(deciban):
    deciban("train toy.csv --label label -o a.model")
    assert "is a model" in deciban.error("suggest a.model tickets.csv -o a.model")
    assert "tickets.csv" in deciban.error("suggest a.model tickets.csv -o tickets.csv")
    assert len(read("tickets.csv")) == 160


def test_train_mentions_the_option_and_says_whether_it_helped(deciban):
    write("some.csv", [("text", "label"), *zip(X, y[:24] + [""] * 376, strict=True)])
    assert "--unlabelled some.csv" in deciban("train some.csv --label label -o a.model").out
    assert "--unlabelled" not in deciban("train some.csv --label label -o a.model --plain").out
    line = "train some.csv --label label -o a.model --unlabelled some.csv"
    assert "376 unlabelled rows, of 400 read. They helped" in " ".join(deciban(line).out.split())
    found = deciban.json(line)
    assert found["rows"] == 24 and found["guessing"]["accuracy_with"] > found["guessing"]["accuracy_without"]
    assert "guessed counts" in deciban("inspect a.model").out
    assert "default mode" in deciban.error(line, "--plain")
    assert "none.csv" in deciban.error(line, "--unlabelled", "none.csv")
