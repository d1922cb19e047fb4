import io
import json
import math
import random
import sys

import pytest

from deciban.cli import drawing, main


def steps(out):
    """{name: (factor, decibans, odds)} for each line of the picture."""
    lines = [line for line in out.splitlines() if "×" in line]
    found = {}
    for line in lines:
        name, _, rest = line.rpartition("×")
        words = rest.split()
        found[name.strip()] = (words[0], words[1], " ".join(words[-3:]))
    return found


def test_the_worked_example_is_drawn_step_by_step(deciban):
    deciban("train eight_mails.csv --label label --plain -o m")
    out = deciban("explain m --text 'free money zzz meeting now'").out
    assert out.startswith("spam  84.5%   against   ham  15.5%")
    assert list(steps(out).items()) == [
        ("prior", ("0.60", "-2.2", "1 : 1.67")),
        ("free", ("2.46", "+3.9", "1.47 : 1")),
        ("money", ("2.46", "+3.9", "3.62 : 1")),
        ("meeting", ("0.41", "-3.9", "1.48 : 1")),
        ("now", ("3.69", "+5.7", "5.47 : 1")),
        ("total", ("5.47", "+7.4", "5.47 : 1")),
    ]
    bars = {line.split()[0]: line for line in out.splitlines() if "×" in line}
    assert bars["prior"].index("◀") < bars["free"].index("▶") < bars["money"].index("▶")
    assert bars["meeting"].index("◀") < bars["money"].index("▶") < bars["now"].index("▶")
    assert out.endswith("Unknown to the model: zzz\n")


def test_json(deciban, toy):
    found = deciban.json("explain toy.model --text 'cheap cheap lunch zzz'")
    assert (found["label"], found["against"], found["unknown"]) == ("spam", "ham", ["zzz"])
    evidence = {item["feature"]: item["log_odds"] for item in found["evidence"]}
    assert evidence == pytest.approx({"cheap": 2 * math.log(2), "lunch": -math.log(2)})
    assert (found["prior"], found["log_odds"]) == pytest.approx((0, math.log(2)))


@pytest.mark.parametrize("settings", ["", "--plain", "--plain --likelihood bernoulli"])
def test_a_long_text_fits_a_screen_and_still_adds_up(deciban, folder, settings):
    deciban(f"train tickets.csv --label label -o m {settings}")
    words = (folder / "tickets.csv").read_text().split() + [f"qq{n}" for n in range(300)]
    text = " ".join(random.Random(0).choices(words, k=1000))
    out = deciban("explain m --text", text).out
    assert len(out.splitlines()) < 32
    assert max(len(line) for line in out.splitlines() if "×" in line) <= 80
    *parts, total = (float(decibans.replace(",", "")) for _, decibans, _ in steps(out).values())
    exact = deciban.json("explain m --text", text)["log_odds"] * 10 / math.log(10)
    assert total == pytest.approx(exact, abs=0.05)
    assert sum(parts) == pytest.approx(exact, abs=0.05 * len(parts))
    assert len(deciban("explain m --all --text", text).out.splitlines()) > 700


def test_a_table_row_names_its_columns(deciban, loans):
    outcome = deciban("explain loans.model loans.csv --row 2")
    assert outcome.out.startswith("loans.csv, line 3\n")
    assert {"age = 28", "paid_late = yes", "purpose: car"} <= set(steps(outcome.out))
    assert "--row" in deciban("explain loans.model loans.csv").err


def test_a_row_is_found_in_a_later_chunk(deciban, loans, small_chunks):
    found = deciban.json("explain loans.model loans.csv --row 250")
    assert found["probabilities"] == pytest.approx(
        deciban.lines("predict loans.model loans.csv")[249]["probabilities"]
    )
    assert "300 rows" in deciban.error("explain loans.model loans.csv --row 301")


def test_against_another_class(deciban, tickets):
    for rival in ("bug", "login"):
        assert deciban.json(f"explain tickets.model --text refund --against {rival}")["against"] == rival
    assert "'billing'" in deciban.error("explain tickets.model --text refund --against nothing")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--text 'cheap lunch'", "A tie"),
        ("--text zzz", "No evidence"),
        ("--text 'cheap lunch' --alpha 0", "every class is ruled out"),
        ("--text cheap --alpha 0", "∞ : 1"),
    ],
)
def test_odd_answers_are_shown_for_what_they_are(deciban, toy, words, expected):
    out = deciban(f"explain toy.model {words}").out
    assert expected in out
    assert "nan" not in out


def test_infinite_log_odds_are_valid_json(deciban):
    deciban("learn m --plain --alpha 0 --text cheap --as", 'say "Infinity" or NaN')
    deciban("learn m --text lunch --as ham")
    found = json.loads(deciban("explain m --text cheap --json").out, parse_constant=pytest.fail)
    assert (found["label"], found["log_odds"]) == ('say "Infinity" or NaN', math.inf)


def test_a_terminal_without_unicode(deciban, toy, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", stream)
    assert main(["explain", "toy.model", "--text", "cheap cheap lunch café"]) == 0
    out = stream.buffer.getvalue().decode()
    assert all(part in out for part in ("x2.00", "==>", "<==", "caf\\xe9"))
    assert out.count("\\") == 1


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (2.876, "2.88"),
        (0.41, "0.41"),
        (0.0123, "0.012"),
        (45.67, "45.7"),
        (1234.5678, "1,235"),
        (9.99e7, "1.0e8"),
    ],
)
def test_factors(value, shown):
    assert drawing.factor(math.log(value)) == "×" + shown


def test_odds_beyond_the_range_of_a_float():
    assert drawing.odds(-1000 * math.log(10)) == "1 : 1.0e1000"


def test_inspect_shows_the_telling_words(deciban, tickets):
    out = deciban("inspect tickets.model").out
    assert out.startswith("tickets.model: 160 rows in 4 classes")
    sections = {part.split()[0]: part.split() for part in out.split("Most telling for ")[1:]}
    assert "parcel" in sections["delivery"]
    assert "password" in sections["login"]
    facts = deciban.json("inspect tickets.model --top 3")
    assert (facts["rows"], facts["columns"]) == (160, {"text": "binarized"})
    assert facts["classes"] == {"billing": 40, "bug": 40, "delivery": 40, "login": 40}
    assert {len(features) for features in facts["telling"].values()} == {3}


def test_inspect_finds_a_feature(deciban, toy):
    [feature] = deciban.json("inspect toy.model --search cheap")["found"]
    assert feature == {"column": "text", "feature": "cheap", "counts": {"spam": 1}}
    assert deciban("inspect toy.model --search cheap").out.split()[-5:] == [
        "cheap",
        "spam",
        "×3.00",
        "spam",
        "1",
    ]
    assert "No feature" in deciban("inspect toy.model --search zzz").out
