"""An exported model in Node beside the same model in Python, and the size of the module."""

from __future__ import annotations

import gzip
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Result, best_time, public_set, text_set
from deciban import Classifier

_TIMER = """
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
const { decide } = await import(pathToFileURL(process.argv[1]));
const rows = JSON.parse(readFileSync(0, "utf8")), times = [];
for (let round = 0; round < 5; round++) {
  const start = performance.now();
  for (const row of rows) decide(row);
  times.push(performance.now() - start);
}
console.log(Math.min(...times) / 1000);
"""


def _time_one_row(classifier: Classifier, rows: list[object], path: Path) -> tuple[float, float]:
    """In Node, and in Python. Each is the mean over the rows, in the best of five rounds."""
    classifier.export(path)
    words = ["node", "--input-type=module", "-e", _TIMER, str(path)]
    node = subprocess.run(words, input=json.dumps(rows).encode(), stdout=subprocess.PIPE, check=True)
    python = best_time(lambda: [classifier.decide([row]) for row in rows])
    return float(node.stdout) / len(rows), python / len(rows)


def run() -> Iterator[Result]:
    whole, (texts, labels) = Classifier().fit(*text_set("banking77", "train")), text_set("banking77", "test")
    pruned, peer = whole.pruned(min_count=5), "Our `decide` in Python"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.mjs")
        yield Result(
            "One text in Node, banking77 pruned", peer, *_time_one_row(pruned, texts, path), target=0.2
        )
        size = len(gzip.compress(path.read_bytes(), 6)) / 1e6
        yield Result("That module, gzipped", "The limit", size, 1.5, "MB", target=1)
        scores = (100 * each.score(texts, labels) for each in (pruned, whole))
        yield Result("Its accuracy", "The model before pruning", *scores, "%", higher_is_better=True)
        adult, rows = (
            Classifier().fit(*public_set("tables", "adult", "train")),
            public_set("tables", "adult", "test")[0],
        )
        yield Result("One row in Node, adult", peer, *_time_one_row(adult, rows[:300].to_pylist(), path))
