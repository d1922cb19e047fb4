"""Piles to label, and a user who knows the answers."""

import csv

from tests.support import ROOT


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_pile(path, example="tickets.csv", label="label"):
    rows = read_rows(ROOT / "examples" / example)
    labels = [row.pop(label) for row in rows]
    write_rows(path, rows)
    return labels


def work(labeller, truth, count):
    """Label so many of the suggested rows, and return their positions."""
    done = []
    for _ in range(count):
        done.append(labeller.next().position)
        labeller.label(done[-1], truth[done[-1]])
    return done
