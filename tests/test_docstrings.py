"""`help` is enough to use the public names: each says what it takes, and has an example that runs."""

import doctest
import inspect
import re
import shutil
import sys

import pytest

import deciban
from tests.support import ROOT

NAMES = {name: getattr(deciban, name) for name in deciban.__all__ if not name.endswith(("Error", "Warning"))}
PARTS = [part for part in deciban.Classifier.__mro__ if part.__module__.startswith("deciban")]
MEMBERS = {name: member for part in PARTS for name, member in vars(part).items() if not name.startswith("_")}
METHODS = {name: member for name, member in MEMBERS.items() if inspect.isfunction(member)}
DOCUMENTED = NAMES | {f"Classifier.{name}": method for name, method in METHODS.items()}
each = pytest.mark.parametrize("name", DOCUMENTED)


@each
def test_the_example_runs(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {**vars(sys.modules[DOCUMENTED[name].__module__]), "Classifier": deciban.Classifier}
    session = doctest.DocTestParser().get_doctest(DOCUMENTED[name].__doc__, namespace, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(session)
    assert attempted and not failed


@each
def test_every_parameter_is_described(name):
    words = set(re.findall(r"\w+", DOCUMENTED[name].__doc__.partition("Examples\n")[0]))
    if name == "Explanation":
        words |= set(inspect.signature(deciban.Decision).parameters)
    assert set(inspect.signature(DOCUMENTED[name]).parameters) - {"self", "params"} <= words


def test_every_attribute_is_described():
    attributes = {name: member for name, member in MEMBERS.items() if isinstance(member, property)}
    assert attributes and all(
        member.__doc__ and name in deciban.Classifier.__doc__ for name, member in attributes.items()
    )
