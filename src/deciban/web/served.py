"""The model file behind the server: its latest state for reading, and one writer."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from deciban.core.model import Model
from deciban.store import ModelFile

T = TypeVar("T")


class Served:
    """Every read sees all that was committed to the file before it, by this server or by another program."""

    def __init__(self, path: str | Path, allow_learn: bool = False) -> None:
        self.name = Path(path).name.encode(errors="replace").decode()
        self.allow_learn = allow_learn
        self.file = ModelFile(path)
        self.file.snapshot()
        self._loading = asyncio.Lock()
        self._writer = ThreadPoolExecutor(1, "deciban-writer")

    async def current(self) -> Model:
        """The model as it is now. It is shared, and must not be changed."""
        if (model := self.file.cached()) is not None:
            return model
        async with self._loading:
            model = self.file.cached()
            return await run_in_threadpool(self.file.snapshot) if model is None else model

    async def update(self, change: Callable[[Model], T]) -> T:
        """Apply `change` in one transaction, and return its result once that is on disk."""
        if not self.allow_learn:
            raise HTTPException(403, "This server is read-only. To teach it, start it with --allow-learn.")

        def transact() -> T:
            with self.file.updating() as model:
                return change(model)

        return await asyncio.wrap_future(self._writer.submit(transact))

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)
        self.file.close()


def served_by(request: Request) -> Served:
    if request.app.state.served is None:
        raise HTTPException(404, "This server has only the lessons. Start it as 'deciban serve MODEL'.")
    return request.app.state.served
