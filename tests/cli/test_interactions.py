"""Columns in combination, from the command line."""

import pytest

from deciban import load


@pytest.fixture
def doors(folder):
    cases = [(door, hour) for door in ("front", "b[red]ack") for hour in range(24)] * 12
    lines = [f"{door},{hour},{'odd' if (door == 'front') ^ (hour < 12) else 'calm'}" for door, hour in cases]
    (folder / "doors.csv").write_text("\n".join(["door,hour,label", *lines]))


def test_inspect_and_explain_show_a_pair(deciban, doors):
    deciban("train doors.csv --label label -o doors.model")
    assert "Pairs that matter" in deciban("inspect doors.model").out
    assert deciban.json("inspect doors.model")["pairs"] == load("doors.model").inspect()["pairs"]
    drawn = deciban("inspect doors.model --pair door hour").out
    assert "b[red]ack" in drawn and "100%" in drawn and " 0%" in drawn
    found = deciban.json("inspect doors.model --pair hour door --all")
    assert found["values"][0] == [*map(str, range(24))] and sorted(found["counts"][0]) == [[0, 12], [12, 0]]
    assert "door front with hour near 3" in deciban("explain doors.model --set door=front --set hour=3.2").out


def test_without_interactions(deciban, doors):
    deciban("train doors.csv --label label --no-interactions -o alone.model")
    assert deciban.json("inspect alone.model")["pairs"] == [] and not load("alone.model").interactions
    assert "without interactions" in deciban.error("inspect alone.model --pair door hour")
    deciban("learn alone.model doors.csv")
    deciban("train doors.csv --label label -o both.model")
    assert "--no-interactions" in deciban.error("learn both.model doors.csv --no-interactions")
