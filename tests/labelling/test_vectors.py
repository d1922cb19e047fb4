"""Labelling with a sentence encoder, and with a column of vectors."""

import subprocess
import sys

import numpy as np
import pytest

from deciban import DecibanError, Labeller, read
from tests import support
from tests.labelling.piles import read_rows, write_rows

#: A new process, with no vectors in its memory. The last thing that it prints is how many texts it encoded.
LABELLING = """
import sys, deciban
calls = []
with deciban.watch_encoding(lambda done, total: calls.append(done)):
    with deciban.Labeller("pile.csv", "m", encoder=sys.argv[1]) as labeller:
        labeller.label(0, "pet")
        labeller.label(1, "vehicle")
        labeller.refresh()
        guesses = [labeller.show(at).guess for at in (2, 3)]
print(*(guess.label for guess in guesses), all(guess.meaning > 0 for guess in guesses), sum(calls))
"""


def test_a_pile_is_encoded_once_and_its_meaning_is_used(folder):
    def run():
        words = [sys.executable, "-c", LABELLING, support.encoder().name]
        return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout.split()

    write_rows("pile.csv", [{"text": text} for text in ("dog", "truck", "puppy", "bus")])
    assert run() == ["pet", "vehicle", "True", "4"]
    assert run() == ["pet", "vehicle", "True", "0"]
    write_rows("pile.csv", [*read_rows("pile.csv"), {"text": "kitten"}])
    assert run() == ["pet", "vehicle", "True", "1"]
    (folder / "m.vectors").write_text("not a database " * 20)
    with pytest.raises(DecibanError, match=r"m\.vectors"):
        Labeller("pile.csv", "m")


def test_a_column_of_vectors_is_learnt_and_exported_but_not_spelt_out(folder):
    points = np.random.default_rng(0).normal(size=(30, 8)) + 3 * (np.arange(30) % 2)[:, None]
    with Labeller([{"image": point} for point in points], "m") as labeller:
        for at in range(10):
            labeller.label(at, "ab"[at % 2])
        assert [labeller.show(at).guess.label for at in (20, 21)] == ["a", "b"]
        assert labeller.next().cells["image"].startswith("(8 numbers")
        labeller.export("out.parquet")
    assert read("out.parquet")["image"].to_pylist() == points[:10].tolist()
