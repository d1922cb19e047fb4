"""The model file behind the server: its latest state for reading, and one writer."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from deciban.errors import InputError
from deciban.model import Model
from deciban.store import ModelFile

T = TypeVar("T")

#: More would keep other programs from the file for too long.
CHANGES_A_COMMIT = 32


class ServedModel:
    """Every read sees all that was committed to the file before it, by this server or by another program."""

    def __init__(self, path: str | Path, allow_learn: bool = False) -> None:
        self.name = Path(path).name
        self.allow_learn = allow_learn
        self.file = ModelFile(path)
        if encoder := self.file.snapshot().encoder:
            encoder.load()  # A missing one is better found now than by the first request.
        self._loading = asyncio.Lock()
        self._writer = ThreadPoolExecutor(1, "deciban-writer")
        self._waiting: deque[tuple[Callable[[Model], Any], Future[Any]]] = deque()

    async def current(self) -> Model:
        """The model as it is now. It is shared, and must not be changed."""
        if (model := self.file.cached()) is not None:
            return model
        async with self._loading:
            model = self.file.cached()
            return await run_in_threadpool(self.file.snapshot) if model is None else model

    async def update(self, change: Callable[[Model], T]) -> T:
        """Apply `change`, which must be all or nothing, and return its result once that is on disk."""
        if not self.allow_learn:
            raise HTTPException(403, "This server is read-only. To teach it, start it with --allow-learn.")

        outcome: Future[T] = Future()
        self._waiting.append((change, outcome))
        self._writer.submit(self._write)
        return await asyncio.wrap_future(outcome)

    def _write(self) -> None:
        """Changes that are waiting share one commit. One that is refused leaves the model as it was."""
        taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), CHANGES_A_COMMIT))]
        taken = [(change, outcome) for change, outcome in taken if outcome.set_running_or_notify_cancel()]
        if not taken:
            return
        results = []
        try:
            with self.file.updating() as model:
                for change, _ in taken:
                    try:
                        results.append(change(model))
                    except (InputError, HTTPException) as refusal:
                        results.append(refusal)
        except Exception as failure:
            results = [failure] * len(taken)
        for (_, outcome), result in zip(taken, results, strict=True):
            if isinstance(result, Exception):
                outcome.set_exception(result)
            else:
                outcome.set_result(result)

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)
        self.file.close()


def served_by(request: Request) -> ServedModel:
    if request.app.state.served is None:
        raise HTTPException(404, "This server has only the lessons. Start it as 'deciban serve MODEL'.")
    return request.app.state.served
