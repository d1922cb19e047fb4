"""The commands, on a model of tags."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn import metrics

from deciban import Tagger, load, read
from deciban.evaluation import evaluate
from tests.tagging.rows import as_matrix, draw_table, draw_texts

TEXT = "Refund my invoice and reset my password"


@pytest.fixture
def tagged(deciban):
    return deciban("train tagged.csv --tags tags --tag-separator ';' -o tags.model")


def write_lines(name, rows, tags):
    rows = [row if isinstance(row, dict) else {"text": row} for row in rows]
    Path(name).write_text(
        "".join(json.dumps({**row, "tags": own}) + "\n" for row, own in zip(rows, tags, strict=True))
    )


def test_train_gives_the_model_that_python_does(deciban, tagged):
    assert "140 rows with 5 tags" in tagged.out and "Expected micro F1" in tagged.out and not tagged.err
    tagger = Tagger().fit(*read("tagged.csv", tags="tags", tag_separator=";"))
    decision = deciban.json("predict tags.model --text", TEXT)
    assert decision == tagger.decide([TEXT])[0].to_dict() and set(decision["labels"]) == {"billing", "login"}
    summary = deciban.json("train tagged.csv --tags tags --tag-separator ';' -o tags.model")
    assert summary["cutoffs"] == tagger.thresholds_ and summary["expected_f1"] == tagger.expected_f1_


def test_predict_writes_tags_as_the_model_reads_them(deciban, tagged):
    expected = [each["labels"] for each in deciban.lines("predict tags.model new_tagged.csv")]
    rows = list(csv.DictReader(io.StringIO(deciban("predict tags.model new_tagged.csv --probabilities").out)))
    assert [row["predicted"] for row in rows] == [*map(";".join, expected)]
    assert list(rows[0])[:5] == ["text", "tags", "predicted", "status", "P(billing)"]
    typed = deciban("predict tags.model --top 1 --threshold 0.999999 --text", TEXT).out.splitlines()
    assert typed[0] == "text,predicted,status,top_1,top_1_probability" and typed[1].startswith(f"{TEXT},,ok,")


def test_lists_come_back_as_lists(deciban):
    write_lines("rows.jsonl", *draw_texts(200))
    deciban("train rows.jsonl --tags tags -o m.model")
    expected = [each["labels"] for each in deciban.lines("predict m.model rows.jsonl")]
    deciban("predict m.model rows.jsonl -o out.parquet")
    deciban("predict m.model rows.jsonl -o out.csv")
    assert (
        pq.read_table("out.parquet")["predicted"].to_pylist()
        == expected
        == read("out.csv", tags="predicted")[1]
    )
    deciban("learn m.model out.csv")
    assert list(load("m.model").columns_) == ["text"]


def test_explain_takes_each_tag_that_the_row_gets(deciban, tagged):
    found = deciban.lines("explain tags.model --text", TEXT)
    assert [each["label"] for each in found] == found[0]["labels"]
    why = deciban.json("explain tags.model new_tagged.csv --row 2 --tag urgent")
    assert why["prior"] + sum(term["log_odds"] for term in why["evidence"]) == pytest.approx(why["log_odds"])
    assert "not above its cut-off" in deciban("explain tags.model --tag urgent --text", TEXT).out
    assert "Tags: none\nNo evidence" in deciban("explain tags.model --text xyzzy").out


def test_evaluate_agrees_with_scikit_learn(deciban, small_chunks):
    write_lines("train.jsonl", *draw_table(300))
    rows, tags = draw_table(200, 1)
    tags[0].append("stranger")
    write_lines("test.jsonl", rows, tags)
    deciban("train train.jsonl --tags tags -o m.model")
    found, tagger = deciban.json("evaluate m.model test.jsonl --tags tags"), load("m.model")
    classes = [*tagger.classes_, "stranger"]
    truths, given = as_matrix(tags, classes), as_matrix(tagger.predict(rows), classes)
    for average in ("micro", "macro"):
        assert found[f"{average}_f1"] == pytest.approx(metrics.f1_score(truths, given, average=average))
    assert found["exact_match"] == pytest.approx(metrics.accuracy_score(truths, given))
    precision = metrics.average_precision_score(truths[:, :-1], tagger.predict_proba(rows))
    assert found["average_precision"] == pytest.approx(precision, abs=0.01)
    assert "'stranger'" in found["notes"][0] and evaluate(tagger, rows, tags).micro_f1 == found["micro_f1"]
    assert deciban.json("evaluate m.model test.jsonl --threshold 0.9")["recall"] < found["recall"]
    assert "own training rows" in deciban("evaluate m.model train.jsonl").err


def test_the_report_keeps_tags_as_text(deciban):
    names = ["<script>alert(1)</script>", "plain"]
    write_lines("train.jsonl", *draw_texts(100, 0, names))
    write_lines("test.jsonl", draw_texts(50, 1, names)[0], draw_texts(50, 2, names)[1])
    deciban("train train.jsonl --tags tags -o m.model")
    assert "Micro F1" in deciban("evaluate m.model test.jsonl --report r.html").out
    page = Path("r.html").read_text()
    assert "<script" not in page and "Macro F1" in page and page.count('class="card mistake"') > 3


def test_learning_forgetting_merging_and_tuning(deciban, tagged):
    def ask(model):
        return np.array(
            [[*each["probabilities"].values()] for each in deciban.lines(f"predict {model} new_tagged.csv")]
        )

    before = ask("tags.model")
    assert (
        "New tag: 'cancel'"
        in deciban("learn tags.model --text 'end my plan' --as cancel --as billing --id 1").out
    )
    assert (
        "Changed the tags of 1 row"
        in deciban("learn tags.model --text 'end my plan' --as 'bug;login' --id 1").out
    )
    assert "other tags" in deciban.error("forget tags.model --text 'end my plan' --as bug --id 1")
    deciban("forget tags.model --text 'end my plan' --as login --as bug --id 1")
    deciban("learn tags.model --text hello --no-tags")
    deciban("forget tags.model --text hello --no-tags")
    deciban("learn later.model new_tagged.csv --tags tags --tag-separator ';'")
    assert "152 rows with 5 tags" in deciban("merge tags.model later.model -o all.model").out
    deciban("forget all.model new_tagged.csv")
    deciban("tune all.model tagged.csv")
    np.testing.assert_allclose(ask("all.model"), before, atol=1e-9)


def test_inspect_counts_each_row_once(deciban, tagged):
    X, tags = read("tagged.csv", tags="tags", tag_separator=";")
    holders = [own for text, own in zip(X["text"].to_pylist(), tags, strict=True) if "parcel" in text.lower()]
    [found] = deciban.json("inspect tags.model --search parcel --top 1")["found"]
    assert found["counts"] == {tag: sum(tag in own for own in holders) for tag in set().union(*holders)}
    assert load("tags.model").model_.search("parcel")[0].rows == len(holders)
    assert "Most telling for urgent" in deciban("inspect tags.model").out


def test_a_model_from_python_may_have_numbers_for_tags(deciban):
    Tagger().fit(["wheat", "oil", "lunch"], [[1, 0], [0, 1], [0, 0]]).save("m.model")
    Path("rows.csv").write_text("text,label\nwheat,0\noil,0|1\n")
    assert deciban.json("evaluate m.model rows.csv --tag-separator '|'")["precision"] == 1
    assert deciban.json("learn m.model rows.csv --tag-separator '|'")["classes"] == {"0": 3, "1": 2}


@pytest.mark.parametrize(
    "line",
    [
        "train tagged.csv --tags tags --unlabelled new_tickets.csv -o tags.model",
        "prune tags.model -o small.model",
        "relabel tags.model bug fault",
        "drop-class tags.model bug",
        "calibrate tags.model new_tagged.csv",
        "suggest tags.model new_tagged.csv",
        "compare tagged.csv --tags tags",
        "audit tagged.csv --tags tags",
        "inspect tags.model --pair a b",
        "predict tags.model --text a --costs costs.csv",
        "predict tags.model --text a --min-familiarity 0.1",
        "predict tags.model --text a --reasons 2",
        "evaluate tags.model new_tagged.csv --precision 0.9",
        "explain tags.model --text a --against bug",
    ],
)
def test_what_does_not_suit_says_so(deciban, tagged, line):
    before = Path("tags.model").read_bytes()
    assert "one label a row" in deciban.error(line)
    assert Path("tags.model").read_bytes() == before


def test_the_two_kinds_of_model_are_not_mixed_up(deciban, tagged, toy):
    assert "model of tags" in deciban.error("merge tags.model toy.model -o all.model")
    assert "one --as" in deciban.error("learn toy.model --text a --as spam --as ham")
    assert "one label a row" in deciban.error("learn toy.model tagged.csv --tags tags")
    assert "--against" in deciban.error("explain toy.model --text a --tag spam")
    assert "not both" in deciban.error("train tagged.csv --label tags --tags tags -o m.model")
    assert "--tags 'tags' --tag-separator ';'" in deciban("train tagged.csv --label tags -o m.model").err
