"""A progress display on standard error, for work that turns out to be long."""

from __future__ import annotations

import sys
import threading
import time
from contextlib import ExitStack
from typing import Any

from deciban.encoders.progress import watch_encoding

#: Work that ends sooner than this many seconds shows nothing, and does not pay for importing rich.
DELAY = 0.5
#: The seconds between lines where standard error is a log and not a terminal.
LOG_INTERVAL = 10.0


class Progress:
    """A context manager around long work. Without a `total` the bar only shows that work goes on.

    A thread of its own draws it, so it moves while a kernel or a pipe keeps the caller waiting.
    """

    def __init__(self, title: str, total: float | None = None, shown: bool = True) -> None:
        self.shown = shown
        self.title = title
        self.total = total
        self.done = 0.0
        self.detail = ""
        self._encoding = ""
        self._watching = ExitStack()
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def update(self, done: float, total: float | None = None, detail: str = "") -> None:
        self.done, self.detail = done, detail
        if total is not None:
            self.total = total

    def _note_encoding(self, done: int, total: int) -> None:
        self._encoding = f"encoded {done:,} of {total:,} texts" if done < total else ""

    def __enter__(self) -> Progress:
        self._watching.enter_context(watch_encoding(self._note_encoding))
        self._started = time.monotonic()
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._watching.close()
        self._finished.set()
        self._thread.join()

    def _show(self) -> None:
        if not self.shown:
            return
        try:
            if not sys.stderr.isatty():
                self._log()
            elif not self._finished.wait(DELAY):
                self._draw()
        except OSError:
            pass  # The work matters more than its display.

    def _status(self) -> str:
        seconds = int(time.monotonic() - self._started)
        share = f"{min(self.done / self.total, 1):.0%}" if self.total else ""
        return "  ".join(
            filter(None, [share, self.detail, self._encoding, f"{seconds // 60}:{seconds % 60:02}"])
        )

    def _log(self) -> None:
        while not self._finished.wait(LOG_INTERVAL):
            print(f"{self.title}  {self._status()}", file=sys.stderr, flush=True)

    def _draw(self) -> None:
        from rich import progress
        from rich.console import Console

        columns: list[Any] = [
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[status]}", markup=False),
        ]
        with progress.Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as bar:
            task = bar.add_task(self.title, total=self.total, status=self._status())
            while not self._finished.wait(0.1):
                bar.update(task, total=self.total, completed=self.done, status=self._status(), refresh=True)
