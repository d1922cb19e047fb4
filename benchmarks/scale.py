"""Training from the command line on a file of 5 GB: its rate, its peak memory, and whether time is linear.

The files are written to the folder for temporary files, and deleted afterwards.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.harness import DATA, Result

SMALL, LARGE = 500_000_000, 5_000_000_000
TRAIN = "import sys; from deciban.cli import main; sys.exit(main())"
PARSE = """
import sys, pyarrow as pa, pyarrow.csv as csv
strings = csv.ConvertOptions(column_types={"text": pa.string(), "label": pa.string()})
for batch in csv.open_csv(sys.argv[1], None, csv.ParseOptions(newlines_in_values=True), strings):
    pass
"""
#: A child's peak memory starts from that of the process that started it, so a small one does that.
LAUNCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float


def corpus() -> pa.Table:
    """The training rows of every public text set, each with the name of its set as its label."""
    tables = []
    for path in sorted(DATA.glob("text/*/train.parquet")):
        texts = pq.read_table(path)["text"]
        tables.append(pa.table({"text": texts, "label": pa.repeat(path.parent.name, len(texts))}))
    return pa.concat_tables(tables).combine_chunks()


def shuffles(size: int) -> Iterator[pa.Table]:
    """The corpus over and over, each time in another order, until its texts come to `size` bytes."""
    rows, draw = corpus(), np.random.default_rng(0)
    while size > 0:
        share = min(size / rows["text"].nbytes, 1)
        yield rows.take(draw.permutation(len(rows))[: max(int(share * len(rows)), 1)])
        size -= rows["text"].nbytes


def write_csv(path: Path, size: int) -> float:
    """Returns the file's megabytes."""
    with pyarrow.csv.CSVWriter(path, pa.schema({"text": pa.string(), "label": pa.string()})) as writer:
        for table in shuffles(size):
            writer.write_table(table)
    with open(path, "ab") as file:
        os.fsync(file)  # or the first run would share the machine with the write-back
    return path.stat().st_size / 1e6


def measured(code: str, *arguments: object) -> Run:
    start = time.perf_counter()
    peak = subprocess.check_output(
        [sys.executable, "-c", LAUNCH, sys.executable, "-c", code, *map(str, arguments)]
    )
    return Run(time.perf_counter() - start, int(peak) / 1e6)


def train(path: Path, *options: str) -> Run:
    return measured(TRAIN, "train", path, "--label", "label", "-o", path.with_suffix(".model"), *options)


def run(small_size: int = SMALL, large_size: int = LARGE) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        few, many = write_csv(small, small_size), write_csv(large, large_size)
        first, second = train(small, "--plain"), train(large, "--plain")
        parsing = many / measured(PARSE, large).seconds
        default, limited = train(small), train(small, "--max-memory", "500MB")

    work, rate = f"`deciban train --plain` on {many / 1000:.1f} GB of CSV", many / second.seconds
    yield Result(work, "pyarrow only parsing it", rate, parsing, "MB/s", 0.25, True)
    peer = f"the same on {few:.0f} MB"
    yield Result(work, peer, rate, few / first.seconds, "MB/s", 1 / 1.1, True)
    yield Result(f"Peak memory of {work}", peer, second.peak_megabytes, first.peak_megabytes, "MB", 1 / 1.2)
    work = f"`deciban train` on {few:.0f} MB of CSV"
    yield Result(work, "with `--plain`", few / default.seconds, few / first.seconds, "MB/s", None, True)
    yield Result(
        f"Peak memory of {work}", "with `--plain`", default.peak_megabytes, first.peak_megabytes, "MB"
    )
    yield Result(
        f"Peak memory of {work} with `--max-memory 500MB`", "the limit", limited.peak_megabytes, 500, "MB", 1
    )
