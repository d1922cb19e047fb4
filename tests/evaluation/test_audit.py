import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from deciban.evaluation import audit
from tests.support import ROOT, text_set

SLIP = ("I was charged twice, please refund my card and fix the invoice", "login")


@pytest.mark.parametrize("name", ["subj", "ag_news_7600"])
def test_most_of_the_top_rows_are_the_flipped_ones(run, write, name):
    texts, labels = text_set(name, "train")
    rng, classes = np.random.default_rng(0), sorted(set(labels))
    flipped = rng.choice(len(labels), len(labels) // 20, replace=False).tolist()
    for row in flipped:
        labels[row] = rng.choice([c for c in classes if c != labels[row]])
    write("d.csv", zip(texts, labels, strict=True))
    found = [json.loads(line) for line in run("audit", "d.csv", "--top", "5%", "--json").out.splitlines()]
    assert len(found) == len(flipped)
    assert np.isin([suspect["row"] for suspect in found], flipped).mean() >= 0.6
    chances = [suspect["label_probability"] for suspect in found]
    assert chances == sorted(chances)


def test_a_slip_is_shown_with_its_place_and_reasons(run, write, tickets):
    write("d.csv", [("no label", ""), *tickets[:50], SLIP, *tickets[50:]])
    heading, text, reasons = run("audit", "d.csv", "--label", "label").out.splitlines()[:3]
    assert "Labelled login, looks like billing" in heading and "d.csv, line 53" in heading
    assert text.strip() == SLIP[0]
    assert "charged" in reasons or "invoice" in reasons


def test_copies_of_a_slip_do_not_vouch_for_each_other(tickets):
    texts, labels = map(list, zip(*tickets, SLIP, SLIP, SLIP, strict=True))
    found = audit(texts, labels, top=3)
    assert [suspect.position for suspect in found] == [160, 161, 162]
    assert all({"charged", "invoice"} & dict(suspect.reasons).keys() for suspect in found)


def test_a_pipe_gives_what_a_file_gives(run, write, tickets, tmp_path):
    write("d.csv", [*tickets, SLIP])
    piped = subprocess.run(
        [sys.executable, "-m", "deciban", "audit", "-", "--label", "label", "--json"],
        input=(tmp_path / "d.csv").read_bytes(),
        capture_output=True,
    )
    expected = run("audit", "d.csv", "--label", "label", "--json").out
    assert expected and piped.stdout.decode() == expected.replace("d.csv", "standard input")


def test_the_file_keeps_the_inputs_columns_and_runs_no_formula(run, write, tickets, tmp_path):
    rows = [(text, label, "007") for text, label in [*tickets, ("=" + SLIP[0], SLIP[1])]]
    write("d.csv", rows, ("text", "label", "reasons"))
    assert run("audit", "d.csv", "--label", "label", "--top", 1, "-o", "out.csv").status == 0
    with open(tmp_path / "out.csv", newline="", encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (row["reasons"], row["suggested"], row["place"]) == ("007", "billing", "d.csv, line 162")
    assert row["text"].endswith(SLIP[0]) and not row["text"].startswith("=")
    assert run("audit", "d.csv", "--label", "label", "-o", "d.csv").status != 0


@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix])
def test_matrices(container):
    counts = container([[3, 0, 1], [0, 3, 1], [2, 0, 0], [0, 4, 0]] * 10 + [[5, 0, 1]])
    (suspect,) = audit(counts, [0, 1] * 20 + [1], likelihood="multinomial")
    assert (suspect.position, suspect.label, suspect.suggested) == (40, 1, 0)
    assert suspect.reasons


def test_a_table_gives_its_cells_as_reasons(run):
    found = run("audit", ROOT / "examples" / "loans.csv", "--label", "repaid", "--top", 1, "--json").json
    assert found["cells"]["repaid"] == found["label"] != found["suggested"]
    assert any(" = " in reason["feature"] for reason in found["reasons"])


def test_clean_data_and_a_lone_class(run, write):
    write(
        "d.csv", [(f"{word} {word} n{n}", word) for word in ("aa", "bb") for n in range(30)] + [("aa", "Aa")]
    )
    result = run("audit", "d.csv", "--label", "label", "--plain")
    assert result.out == "None of the 61 rows looks mislabelled.\n"
    assert "one row" in result.err and "'Aa'" in result.err


def test_control_characters_do_not_reach_the_terminal(run, write, tickets):
    write("d.csv", [*tickets, (SLIP[0] + " \x1b[2J", SLIP[1])])
    out = run("audit", "d.csv", "--label", "label").out
    assert "[2J" in out and "\x1b" not in out
