"""Columns in combination, from the command line."""

import pytest

import deciban


@pytest.fixture
def doors(folder):
    cases = [(door, hour) for door in ("front", "b[red]ack") for hour in range(24)] * 12
    lines = [f"{door},{hour},{'odd' if (door == 'front') ^ (hour < 12) else 'calm'}" for door, hour in cases]
    with open("doors.csv", "w") as file:
        file.write("\n".join(["door,hour,label", *lines]))


def test_inspect_and_explain_show_a_pair(sh, doors):
    sh("train doors.csv --label label -o doors.model")
    assert "Pairs that matter" in sh("inspect doors.model").out
    assert sh.json("inspect doors.model")["pairs"] == deciban.load("doors.model").inspect()["pairs"]
    drawn = sh("inspect doors.model --pair door hour").out
    assert "b[red]ack" in drawn and "100%" in drawn and " 0%" in drawn
    found = sh.json("inspect doors.model --pair hour door --all")
    assert found["values"][0] == [*map(str, range(24))] and sorted(found["counts"][0]) == [[0, 12], [12, 0]]
    assert "door front with hour near 3" in sh("explain doors.model --set door=front --set hour=3.2").out


def test_without_interactions(sh, doors):
    sh("train doors.csv --label label --no-interactions -o alone.model")
    assert sh.json("inspect alone.model")["pairs"] == [] and not deciban.load("alone.model").interactions
    assert "without interactions" in sh.error("inspect alone.model --pair door hour")
    sh("learn alone.model doors.csv")
    sh("train doors.csv --label label -o both.model")
    assert "--no-interactions" in sh.error("learn both.model doors.csv --no-interactions")
