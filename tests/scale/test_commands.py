"""The commands on data that comes in many chunks, from files and from pipes."""

import subprocess
import sys

import pyarrow.csv
import pytest

import deciban
from benchmarks.scale import LAUNCH
from tests.scale.rows import accuracy, counts_of, mixed, texts

#: Small chunks make a small file stand for a large one.
PROGRAM = """
import sys
from deciban.readers import limits
limits.CHUNK_BYTES, limits.PIECE_BYTES = 400_000, 100_000
from deciban.cli import main
sys.exit(main())
"""


def run(*words, piped=None, launcher=()):
    command = [*launcher, sys.executable, "-c", PROGRAM, *map(str, words)]
    done = subprocess.run(command, input=piped and piped.read_bytes(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def test_a_sorted_pipe_gives_the_counts_and_accuracy_of_a_shuffled_file(tmp_path):
    rows, unseen = mixed(15_000), mixed(3000, seed=1)
    pyarrow.csv.write_csv(rows, tmp_path / "shuffled.csv")
    pyarrow.csv.write_csv(rows.sort_by("label"), tmp_path / "sorted.csv")
    run("train", tmp_path / "shuffled.csv", "--label", "label", "-o", tmp_path / "one")
    run("train", "-", "--label", "label", "-o", tmp_path / "other", piped=tmp_path / "sorted.csv")
    one, other = deciban.load(tmp_path / "one"), deciban.load(tmp_path / "other")
    assert counts_of(one) == counts_of(other)
    assert accuracy(one, unseen) == pytest.approx(accuracy(other, unseen), abs=0.001)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Files of 50 and 120 MB with one vocabulary, and a model of it. Both fill the buffer of sampled rows."""
    folder, rows = tmp_path_factory.mktemp("commands"), texts(5000)
    rows = rows.set_column(0, "text", [[text + " " * 900 + "." for text in rows["text"].to_pylist()]])
    for name, copies in (("small", 10), ("large", 24)):
        pyarrow.csv.write_csv(pyarrow.concat_tables([rows] * copies), folder / f"{name}.csv")
    deciban.Classifier(plain=True).fit(rows, "label").save(folder / "model")
    return folder


@pytest.mark.skipif(sys.platform == "win32", reason="needs getrusage")
@pytest.mark.parametrize(
    "words",
    [
        "train - --label label --plain -o {new}",
        "learn {new} - --label label --plain",
        "predict {model} -",
        "evaluate {model} - --label label",
        "audit - --label label",
    ],
    ids=lambda words: words.split()[0],
)
def test_memory_does_not_follow_the_data_in_a_pipe(folder, tmp_path, words):
    peaks = []
    for name in ("small", "large"):
        command = [word.format(new=tmp_path / name, model=folder / "model") for word in words.split()]
        peaks.append(
            int(run(*command, piped=folder / f"{name}.csv", launcher=[sys.executable, "-c", LAUNCH]))
        )
    # Holding the data would take 70 MB more.
    assert peaks[1] - peaks[0] < 25_000_000, peaks
