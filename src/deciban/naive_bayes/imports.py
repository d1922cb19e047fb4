"""Runs a function once another library has been imported, without importing it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


class _Watcher:
    """A finder of modules that finds just one, in the usual way, and runs a function after loading it."""

    def __init__(self, name: str, then: Callable[[], None]) -> None:
        self._name, self._then = name, then

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self._name else None
        if spec is None or spec.loader is None:
            return None
        loader: Any = spec.loader
        load = loader.exec_module

        def load_and_run(module: Any) -> None:
            # In a frozen program, one loader serves many modules.
            del loader.exec_module
            load(module)
            self._then()

        loader.exec_module = load_and_run
        return spec


def run_after_import(name: str, function: Callable[[], None]) -> None:
    if sys.modules.get(name) is not None:
        function()
    else:
        sys.meta_path.insert(0, _Watcher(name, function))
