"""Checks that the Deciban installed in this Python is complete, and that it trains, predicts and explains."""

import csv
import platform
import subprocess
import sysconfig
import tempfile
from importlib.metadata import version
from pathlib import Path

import deciban

ROOT = Path(__file__).resolve().parent.parent
SOURCE, INSTALLED = ROOT / "src" / "deciban", Path(deciban.__file__).resolve().parent
EXAMPLES = ROOT / "examples"
TICKET = "My card was charged twice and the refund never came"
NOT_SHIPPED = {".c", ".h", ".pxd", ".pyx", ".pyc", ".pyd", ".so"}


def run(*words):
    command = Path(sysconfig.get_path("scripts"), "deciban")
    return subprocess.check_output([command, *words], encoding="utf-8", errors="replace")


assert INSTALLED != SOURCE, "this is the checkout, not an installation"
shipped = [path for path in SOURCE.rglob("*") if path.is_file() and path.suffix not in NOT_SHIPPED]
missing = [path for path in shipped if not (INSTALLED / path.relative_to(SOURCE)).exists()]
assert shipped and not missing, f"not in the package: {missing}"

with tempfile.TemporaryDirectory() as folder:
    model = Path(folder, "tickets.model")
    run("train", EXAMPLES / "tickets.csv", "--label", "label", "-o", model)
    rows = list(csv.DictReader(run("predict", model, EXAMPLES / "new_tickets.csv").splitlines()))
    assert sum(row["predicted"] == row["label"] for row in rows) >= 0.75 * len(rows) > 0
    explanation = run("explain", model, "--text", TICKET)
    assert "billing" in explanation and "charged" in explanation
    assert list(deciban.load(model).predict([TICKET])) == ["billing"]
    assert "accuracy" in run("evaluate", model, EXAMPLES / "new_tickets.csv").lower()

X, y = deciban.read(EXAMPLES / "loans.csv", label="repaid")
assert deciban.Classifier().fit(X, y).score(X, y) > 0.6

versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pyarrow", "scikit-learn"))
print(f"Deciban works on Python {platform.python_version()} with {versions}.")
