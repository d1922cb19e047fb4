"""Runs an exported module in Node."""

import json
import subprocess

import numpy as np
import pytest

from tests.support import program

_DRIVER = """
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
const { decide } = await import(pathToFileURL(process.argv[1]));
const revive = (_, value) => (value?.$date ? new Date(value.$date) : value);
const { rows, options } = JSON.parse(readFileSync(0, "utf8"), revive);
const attempt = (row) => { try { return decide(row, options); } catch (error) { return { error: error.message }; } };
console.log(JSON.stringify(rows.map(attempt)));
"""


def decide_in_node(path, rows, **options):
    """The decision for each row, or {"error": message}. A datetime arrives as a Date, in UTC."""
    asked = json.dumps({"rows": rows, "options": options}, default=lambda at: {"$date": f"{at.isoformat()}Z"})
    words = [program("node"), "--input-type=module", "-e", _DRIVER, str(path)]
    return json.loads(subprocess.run(words, input=asked.encode(), stdout=subprocess.PIPE, check=True).stdout)


def check_alike(theirs, ours, rows):
    """Decisions from JavaScript against Python's. Returns the largest difference of a probability."""
    worst = 0.0
    for row, found, wanted in zip(
        rows, theirs, json.loads(json.dumps([d.to_dict() for d in ours])), strict=True
    ):
        assert found.keys() == wanted.keys(), (row, found)
        for name in ("label", "status"):
            assert found.get(name) == wanted.get(name), (row, found, wanted)
        # Tags that tie may come in either order.
        assert sorted(found.get("labels", ())) == sorted(wanted.get("labels", ())), (row, found, wanted)
        assert found.get("familiarity") == pytest.approx(wanted.get("familiarity"), abs=0.003), (
            row,
            found,
            wanted,
        )
        if probabilities := wanted["probabilities"]:
            assert found["probabilities"].keys() == probabilities.keys()
            gap = np.max([abs(found["probabilities"][label] - p) for label, p in probabilities.items()])
            assert gap < 1e-5, (row, found, wanted)
            worst = max(worst, gap)
    return worst


def check_in_node(classifier, rows, folder):
    classifier.export(folder / "model.mjs")
    return check_alike(decide_in_node(folder / "model.mjs", rows), classifier.decide(rows), rows)
