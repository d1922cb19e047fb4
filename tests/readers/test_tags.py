"""Any number of labels a row, from each format."""

import json
import warnings

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import deciban
from deciban import DataWarning, DecibanError

TEXTS = ["wheat and corn", "lunch", "crude", "it's both"]
TAGS = [["grain", "wheat"], [], ["crude oil"], ["it's", "grain"]]
pytestmark = pytest.mark.filterwarnings("error")


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def read(path, **options):
    table, tags = deciban.read(path, tags="tags", **options)
    assert table.column_names == ["text"] and table["text"].to_pylist() == TEXTS[: len(tags)]
    return tags


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".parquet", ".csv", ".xlsx"])
def test_lists_as_pandas_writes_them(tmp_path, suffix):
    frame, path = pd.DataFrame({"text": TEXTS, "tags": TAGS}), tmp_path / f"rows{suffix}"
    if "json" in suffix:
        frame.to_json(path, orient="records", lines=suffix == ".jsonl")
    else:
        {".parquet": frame.to_parquet, ".csv": frame.to_csv, ".xlsx": frame.to_excel}[suffix](
            path, index=False
        )
    assert read(path) == TAGS


@pytest.mark.parametrize("separator", [",", ";", "|", " | ", "tab"])
def test_cells_with_a_separator(tmp_path, separator):
    between = separator.replace("tab", "\t")
    cells = [f" {between} ".join(own) + between * (at == 0) for at, own in enumerate(TAGS)]
    pd.DataFrame({"text": TEXTS, "tags": cells}).to_csv(tmp_path / "rows.csv", index=False)
    assert read(tmp_path / "rows.csv", tag_separator=separator) == TAGS


@pytest.mark.parametrize(
    "cells, expected",
    [
        ([["a", None, " b "], None, [""]], [["a", "b"], [], []]),
        ([[3, 17], [], [0]], [["3", "17"], [], ["0"]]),
        (["a", ["b", "c"], 7], [["a"], ["b", "c"], ["7"]]),
        ([{"a": 1, "b": 1}, {"a": 0, "b": 0}], [["a", "b"], []]),
        ([{"choices": ["a", "b"]}, "a"], [["a", "b"], ["a"]]),
        (["['a' 'b']", "[1 2]", "[urgent]", "[]"], [["a", "b"], ["1", "2"], ["[urgent]"], []]),
    ],
)
def test_what_json_may_hold(tmp_path, cells, expected):
    lines = [json.dumps({"text": text, "tags": cell}) for text, cell in zip(TEXTS, cells, strict=False)]
    assert read(write(tmp_path / "rows.jsonl", "\n".join(lines))) == expected


def test_a_separator_does_not_split_the_items_of_a_list(tmp_path):
    pq.write_table(pa.table({"text": TEXTS[:2], "tags": [["a,b"], None]}), tmp_path / "rows.parquet")
    assert read(tmp_path / "rows.parquet", tag_separator=",") == [["a,b"], []]


def test_fasttext_lines(tmp_path):
    path = write(
        tmp_path / "rows.txt", "__label__grain __label__wheat wheat and corn\nlunch\n__label__oil crude\n"
    )
    assert read(path) == [["grain", "wheat"], [], ["oil"]]
    with pytest.raises(DecibanError, match=r"line 1: this row has 2 labels.*--tags"):
        deciban.read(path, label="label")


def test_a_tagger_reads_as_it_was_trained(tmp_path):
    path = write(tmp_path / "rows.csv", "text,tags\nlunch,\nwheat,grain\n")
    tagger = deciban.Tagger().fit(*deciban.read(path, tags="tags"))
    assert deciban.read(path, "tags", model=tagger)[1] == [[], ["grain"]]


@pytest.mark.parametrize(
    "labels, advice",
    [
        (["bug", "billing", "bug, billing"], "--tags 'tags' --tag-separator ','"),
        (["a|b", "b|c", "a|c", "a|b|c"], "--tags 'tags' --tag-separator '|'"),
        (["a", "b", "c", "a b", "b c", "a c"], "--tags 'tags' --tag-separator ' '"),
        (["['a']", "['a', 'b']"], "--tags 'tags'."),
        (["Smith, Jo", "Smith, Al", "Jones, Jo", "Jones, Al", "Smith"], None),
        (["credit", "card", "credit card", "bank transfer"], None),
        (["north/small", "north/large", "south/small", "south/large"], None),
        (["1,000", "2,000", "1", "2"], None),
    ],
)
def test_a_label_column_that_plainly_holds_several_is_pointed_out(tmp_path, labels, advice):
    pd.DataFrame({"text": "some words", "tags": labels}).to_csv(tmp_path / "rows.csv", index=False)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        deciban.read(tmp_path / "rows.csv", label="tags")
    assert [advice in str(each.message) for each in caught] == [True] * bool(advice)


def test_a_separator_that_was_forgotten_is_pointed_out(tmp_path):
    path = write(tmp_path / "rows.csv", "text,tags\nx,a\ny,b\nz,a|b\n")
    with pytest.warns(DataWarning, match=r"--tag-separator '\|'"):
        deciban.read(path, tags="tags")
    with pytest.raises(DecibanError, match="needs --tags"):
        deciban.read(path, label="tags", tag_separator="|")
