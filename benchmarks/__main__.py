"""Runs the benchmarks, each in a process of its own, and writes their tables into docs/benchmarks.md.

python -m benchmarks [NAME...]
"""

from __future__ import annotations

import importlib
import importlib.metadata
import multiprocessing
import os
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import ROOT, Result

PAGE = ROOT / "docs" / "benchmarks.md"
SPEED = (
    "race",
    "text",
    "tables",
    "many_classes",
    "tags",
    "scikit_learn",
    "command_line",
    "model_file",
    "half_life",
    "readers",
    "evaluation",
    "encoder",
    "monitoring",
    "mail",
    "service",
    "labelling",
    "export",
    "scale",
    "spark",
)
ACCURACY = ("text accuracy", "tables accuracy", "interactions accuracy")
FEW_LABELS = ("suggest", "unlabelled", "unequal")


def _amount(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{value:,.0f} {unit}".strip() if value >= 100 else f"{value:.3g} {unit}".strip()


def _row(result: Result) -> list[str]:
    target = (
        ""
        if result.target is None
        else f"{result.target:.3g}x" + " (short)" * bool(result.ratio < result.target)
    )
    ratio = f"{result.ratio:.3g}x" if result.ratio < 1000 else "over 1000x"
    return [
        result.work,
        result.peer,
        _amount(result.ours, result.unit),
        _amount(result.theirs, result.unit),
        ratio,
        target,
    ]


def _measure(name: str) -> list[list[str]]:
    if name in ACCURACY:
        return importlib.import_module("benchmarks.accuracy").table(name.split()[0])
    if name in FEW_LABELS:
        return importlib.import_module("benchmarks.few_labels").table(name)
    if name == "race":
        return importlib.import_module("benchmarks.race").table()
    rows = [["Work", "Peer", "Deciban", "Peer's", "Times better", "Target"]]
    for result in importlib.import_module(f"benchmarks.{name}").run():
        rows.append(_row(result))
        print(" | ".join(rows[-1]), flush=True)
    return rows


def _markdown(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = ", ".join(
        f"{name} {importlib.metadata.version(name)}" for name in ("numpy", "scikit-learn", "pyarrow")
    )
    machine = f"{os.cpu_count()} cores of {named[1] if named else platform.machine()}, {platform.system()}"
    return f"Measured on {machine}, with Python {platform.python_version()}, {versions}."


def _write(name: str, text: str) -> None:
    opening, closing = f"<!-- {name} -->\n", "<!-- end -->"
    before, _, rest = PAGE.read_text().partition(opening)
    PAGE.write_text(before + opening + text + "\n" + rest[rest.index(closing) :])


def main(names: list[str]) -> None:
    known = ACCURACY + FEW_LABELS + SPEED
    if strangers := set(names) - {*known}:
        sys.exit(f"There is no benchmark {', '.join(strangers)}. Choose from: {', '.join(known)}.")
    for name in names or known:
        print(f"\n{name}", flush=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            _write(
                name,
                _markdown(
                    process.submit(importlib.import_module("benchmarks.__main__")._measure, name).result()
                ),
            )
        _write("hardware", _hardware())


if __name__ == "__main__":
    main(sys.argv[1:])
