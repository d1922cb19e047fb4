"""No label is lost: to a kill, to a changed pile, to other programs, or to a model file that cannot be written."""

import os
import sqlite3
import subprocess
import sys
import time

import pytest

from deciban import DataWarning, DecibanError, Labeller, Tagger, load
from tests.labelling.piles import read_rows, work, write_rows

KILLED = """
import os, deciban
labeller = deciban.Labeller("pile.csv", "m")
for at in range(4):
    labeller.label(at, "a")
labeller.refresh()
labeller.undo()
labeller.label(0, "b")
labeller.label(9, "c")
labeller.skip(10)
os._exit(9)
"""


def test_steps_that_never_reached_the_model_are_taught_after_a_kill(truth):
    assert subprocess.run([sys.executable, "-c", KILLED]).returncode == 9
    assert load("m").model_.class_rows == {"a": 4}
    with Labeller("pile.csv", "m") as labeller:
        assert load("m").model_.class_rows == {"a": 2, "b": 1, "c": 1}
        assert labeller.progress().skipped == 1 and labeller.undo().action == "skip"


def test_labels_follow_their_rows_when_the_pile_changes(truth):
    with Labeller("pile.csv", "m") as labeller:
        labeller.label(0, "a")
        labeller.label(159, "b")
    write_rows("pile.csv", [{"text": "a new row"}, *read_rows("pile.csv")[:-1]])
    with pytest.warns(DataWarning, match="this pile lacks"), Labeller("pile.csv", "m") as labeller:
        assert labeller.search(label="a") == [1] and labeller.undo().label == "a" and labeller.undo() is None
    assert load("m").model_.class_rows == {"b": 1}


@pytest.mark.filterwarnings("ignore:Taught the model 8 labels")
@pytest.mark.parametrize("lost", ["m", "m.labels"])
def test_either_file_brings_back_the_other(truth, lost):
    with Labeller("pile.csv", "m") as labeller:
        done = work(labeller, truth, 8)
    os.remove(lost)
    with Labeller("pile.csv", "m") as labeller:
        assert [labeller.get_label(at) for at in done] == [truth[at] for at in done]
    assert load("m").model_.rows == 8


def test_what_other_commands_do_to_the_model_is_kept(deciban, truth):
    with Labeller("pile.csv", "m") as labeller:
        labeller.label(0, "a")
        deciban("learn m --text hello --as b")
        labeller.label(1, "a")
    deciban("relabel m a c")
    with Labeller("pile.csv", "m") as labeller:
        assert labeller.get_label(0) == "c" and labeller.progress().classes == {"b": 1, "c": 2}


def test_labelling_goes_on_while_the_model_file_is_away(truth):
    def wait_for_work():
        while labeller.progress().is_busy:
            time.sleep(0.01)
        return labeller.progress().trouble

    with Labeller("pile.csv", "m", background=True) as labeller:
        os.rename("m", "away")
        work(labeller, truth, 45)
        assert "m" in wait_for_work()
        os.rename("away", "m")
        work(labeller, truth, 1)
        assert wait_for_work() is None and load("m").model_.rows == 46


def test_a_second_labeller_and_foreign_files_are_refused(folder, truth):
    with Labeller("pile.csv", "m"), pytest.raises(DecibanError, match="in use by another"):
        Labeller("pile.csv", "m")
    with pytest.raises(DecibanError, match="another setting of 'plain'"):
        Labeller("pile.csv", "m", plain=True)
    (folder / "a.labels").write_text("my own notes, which are longer than the header of a database\n" * 9)
    sqlite3.connect("b.labels").execute("CREATE TABLE mine (x)").connection.close()
    for model, kept in (("a", "a.labels"), ("b", "b.labels"), ("pile.csv", "pile.csv")):
        before = (folder / kept).read_bytes()
        with pytest.raises(DecibanError, match=kept):
            Labeller("pile.csv", model)
        assert (folder / kept).read_bytes() == before


def test_a_model_of_tags_is_refused(deciban, folder, truth):
    Tagger().fit(["wheat and corn", "oil"], [["grain", "crop"], []]).save("m")
    assert "m is a model of tags" in deciban.error("label pile.csv -o m --port 0")
    assert not (folder / "m.labels").exists()


def test_the_command_exports_without_a_server(deciban, truth):
    assert "no labels to export" in deciban.error("label pile.csv -o m --export out.csv")
    assert "needs --export" in deciban.error("label pile.csv -o m --predictions")
    with Labeller("pile.csv", "m") as labeller:
        done = work(labeller, truth, 12)
    assert "Wrote 12 rows" in deciban("label pile.csv -o m --export out.csv").err
    assert [row["label"] for row in read_rows("out.csv")] == [truth[at] for at in sorted(done)]
    assert len(deciban("label pile.csv -o m --export - --predictions").out.splitlines()) == 161
