"""Where the tests find their data and programs, and what they do when one is absent."""

import functools
import importlib
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests" / "cases"
DATA = Path(os.environ.get("DECIBAN_DATA", ROOT.parent / "shared" / "data"))
#: The public tables whose columns matter in combination.
INTERACTING = ("chess", "magic", "penbased", "phoneme", "satimage")
ENCODER = "Xenova/all-MiniLM-L6-v2"


def unavailable(reason):
    """Skip the test, except in CI, which must run everything."""
    if os.environ.get("DECIBAN_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def public_data(*parts):
    path = DATA.joinpath(*parts)
    if not path.exists():
        unavailable(f"the public data is not here ({'/'.join(parts)}); set DECIBAN_DATA")
    return path


def program(name):
    path = shutil.which(name, path=os.environ.get("PATH", "") + os.pathsep + "/usr/sbin")
    if path is None:
        unavailable(f"{name} is not installed")
    return path


@functools.cache
def _fetch_encoder():
    import deciban

    try:
        return deciban.Encoder.fetch(ENCODER)
    except deciban.DecibanError as error:
        return error


def encoder():
    """The sentence encoder for tests, which is downloaded once."""
    if isinstance(found := _fetch_encoder(), Exception):
        unavailable(f"the encoder needs the network and the embed extra: {found}")
    return found


def text_set(name, part):
    """(texts, labels) of a public text set, as lists; `part` is "train" or "test"."""
    import pyarrow.parquet as pq

    table = pq.read_table(public_data("text", name, f"{part}.parquet"))
    return table["text"].to_pylist(), table["label"].to_pylist()


def folder_of(table):
    return "interactions" if table in INTERACTING else "tables"


def table_set(name, part):
    """(Arrow table, labels) of a public table set; `part` is "train" or "test"."""
    import pyarrow.parquet as pq

    table = pq.read_table(public_data(folder_of(name), name, f"{part}.parquet"))
    return table.drop_columns("label"), table["label"].to_pylist()


def library(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        unavailable(f"{name} is not installed")
