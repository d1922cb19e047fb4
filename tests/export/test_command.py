"""`deciban export` and `Classifier.export`: the files that they write, and what they refuse."""

import csv
import json
import os
import re
import sqlite3

import pytest

from deciban import Classifier, load
from deciban import open as open_model
from deciban.errors import InputError
from tests.export.node import check_in_node, decide_in_node
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::deciban.DataWarning")


def test_the_module_answers_as_predict_does(deciban, tickets, folder):
    assert "only you can read it" in deciban("export tickets.model --to js -o tickets.mjs").out
    [found] = decide_in_node(folder / "tickets.mjs", ["I was charged twice"])
    wanted = deciban.json("predict tickets.model --text 'I was charged twice'")
    assert found.pop("probabilities") == pytest.approx(wanted.pop("probabilities"))
    assert found == pytest.approx(wanted)


def test_python_and_an_open_file_write_the_same(deciban, loans, folder):
    deciban("export loans.model --to js -o command.mjs")
    load(loans).export("loaded.mjs")
    with open_model(loans) as opened:
        opened.export("opened.mjs")
    assert len({(folder / f"{name}.mjs").read_bytes() for name in ("command", "loaded", "opened")}) == 1


@pytest.mark.skipif(os.name != "posix", reason="modes are those of POSIX")
def test_only_the_owner_can_read_it(deciban, toy, folder):
    (folder / "old.mjs").touch(0o644)
    for name in ("new.mjs", "old.mjs"):
        deciban("export toy.model --to js -o", name)
        assert (folder / name).stat().st_mode & 0o777 == 0o600


def test_a_model_is_never_replaced(deciban, toy):
    before = toy.read_bytes()
    assert "never replaced" in deciban.error("export toy.model --to js -o toy.model")
    assert toy.read_bytes() == before


@pytest.mark.parametrize("ignored", ["", "--ignore purpose"])
def test_the_options_in_a_refusal_make_it_possible(deciban, folder, ignored):
    train = f"train loans.csv --label repaid -o loans.model {ignored}"
    deciban(train)
    (folder / "loans.sql").write_text("kept")
    message = " ".join(deciban.error("export loans.model --to sql -o loans.sql").split())
    assert (folder / "loans.sql").read_text() == "kept"
    options = re.search(r"Train it with: (.*?)\. ", message)[1]
    assert (options == "--no-interactions --likelihood categorical") == bool(ignored)
    deciban(f"{train} {options}")
    deciban("export loans.model --to sql --table loans -o loans.sql")
    header, *rows = csv.reader((folder / "loans.csv").read_text().splitlines())
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE loans ({', '.join(header)})")
    database.executemany(f"INSERT INTO loans VALUES ({', '.join('?' * len(header))})", rows)
    found = database.execute((folder / "loans.sql").read_text()).fetchall()
    wanted = deciban.lines("predict loans.model loans.csv")
    assert [row[-1] for row in found] == pytest.approx(
        [max(each["probabilities"].values()) for each in wanted]
    )


@pytest.mark.parametrize("name", ["mail", "default-text", "pruned"])
def test_models_of_format_1(name, tmp_path):
    classifier = load(ROOT / "tests" / "formats" / "1" / f"{name}.model")
    texts = ["cheap pills, win money now", "I was charged twice for my parcel", "lunch meeting today", "zzz"]
    check_in_node(classifier, [dict.fromkeys(classifier.columns_, text) for text in texts], tmp_path)


def test_bad_requests(deciban, tickets):
    assert "go with --to sql" in deciban.error("export tickets.model --to js --dialect duckdb -o out")
    assert "two classes" in deciban.error("export tickets.model --to scorecard -o out")
    assert "no folder" in deciban.error("export tickets.model --to js -o nowhere/out")
    toy = Classifier(plain=True).fit([{"n": 1}, {"n": 2}], ["a", "b"])
    for options in ({"to": "java"}, {"to": "sql", "dialect": "oracle"}, {"to": "sql", "table": ""}):
        with pytest.raises(InputError):
            toy.export("out", **options)
    long = Classifier(plain=True, likelihood={"n": "categorical"}).fit(
        [{"n": "a" * 300}, {"n": "b"}], ["a", "b"]
    )
    with pytest.raises(InputError, match="too long"):
        long.export("out", "sql")
    assert not os.path.exists("out")


def test_the_manual_names_every_field(deciban, loans, folder):
    page, names = (ROOT / "docs" / "export.md").read_text(encoding="utf-8"), set()
    deciban("train loans.csv --label repaid --plain -o plain.model")
    for model in ("loans.model", "plain.model"):
        deciban("export --to json -o data.json", model)
        json.loads((folder / "data.json").read_text(), object_hook=lambda found: names.update(found) or found)
    assert {name for name in names if len(name) > 1 and f"`{name}`" not in page} == set()
