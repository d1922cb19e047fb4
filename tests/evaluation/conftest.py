import csv
import json
from typing import NamedTuple

import pytest

from deciban.cli import main
from tests.support import ROOT


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in a scratch folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")

    def run(*words):
        status = main([str(word) for word in words])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, rows, header=("text", "label")):
        with open(tmp_path / name, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
        return name

    return write


@pytest.fixture
def tickets(run, write):
    """The sample tickets as (text, label), split into train.csv and test.csv, with m.model trained."""
    with open(ROOT / "examples" / "tickets.csv", newline="", encoding="utf-8") as file:
        rows = [tuple(row) for row in csv.reader(file)][1:]
    write("train.csv", rows[:100])
    write("test.csv", rows[100:])
    assert run("train", "train.csv", "--label", "label", "-o", "m.model").status == 0
    return rows
