import json
import shlex
import shutil
from dataclasses import dataclass

import pytest

from deciban.cli import main
from tests.support import CASES, ROOT


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Shell:
    """Runs command lines in this process, in a folder that holds the examples and the worked cases."""

    def __init__(self, capsys):
        self.capsys = capsys

    def attempt(self, line, *words):
        self.capsys.readouterr()
        status = main([*shlex.split(line), *map(str, words)])
        outcome = Outcome(status, *self.capsys.readouterr())
        assert "Traceback" not in outcome.err, outcome.err
        return outcome

    def __call__(self, line, *words):
        outcome = self.attempt(line, *words)
        assert outcome.status == 0, outcome.err
        return outcome

    def lines(self, line, *words):
        return [json.loads(text) for text in self(line, *words, "--json").out.splitlines()]

    def json(self, line, *words):
        [value] = self.lines(line, *words)
        return value

    def error(self, line, *words):
        """The one message of a command that must fail."""
        outcome = self.attempt(line, *words)
        assert outcome.status in (1, 2)
        assert outcome.out == ""
        assert outcome.err.count("Error: ") == 1, outcome.err
        return outcome.err

    def spam(self, model, text):
        return self.json(f"predict {model} --text", text)["probabilities"]["spam"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for source in (ROOT / "examples", CASES):
        shutil.copytree(source, tmp_path, dirs_exist_ok=True)
    (tmp_path / "toy.csv").write_text("text,label\ncheap,spam\nlunch,ham\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    return tmp_path


@pytest.fixture
def deciban(folder, capsys):
    return Shell(capsys)


@pytest.fixture
def toy(deciban, folder):
    """toy.model: plain, "cheap" is spam and "lunch" is ham, so P(spam | cheap) = 2/3."""
    deciban("train toy.csv --label label --plain -o toy.model")
    return folder / "toy.model"


@pytest.fixture
def tickets(deciban, folder):
    deciban("train tickets.csv --label label -o tickets.model")
    return folder / "tickets.model"


@pytest.fixture
def loans(deciban, folder):
    deciban("train loans.csv --label repaid --id loan -o loans.model")
    return folder / "loans.model"


@pytest.fixture
def small_chunks(monkeypatch):
    """Makes the example files arrive in many chunks, as large files do."""
    from deciban.readers import limits

    monkeypatch.setattr(limits, "CHUNK_BYTES", 3000)
    monkeypatch.setattr(limits, "PIECE_BYTES", 3000)
