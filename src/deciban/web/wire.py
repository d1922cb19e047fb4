"""JSON in and out: how a body becomes a request, and how answers and errors become responses."""

from __future__ import annotations

import codecs
import functools
import inspect
import json
import typing
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

import numpy as np
from fastapi import APIRouter, FastAPI, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json, to_json
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from deciban.data.labels import Label
from deciban.display import listed
from deciban.errors import DecibanError, InputError
from deciban.scoring.decisions import STATUSES, Decisions
from deciban.tagging.decisions import TagDecisions
from deciban.web import limits
from deciban.writers.jsontext import key_of, replace_constants

_REFUSALS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "The Host or Origin header is foreign, or the server is read-only.",
    404: "The server was started without a model.",
    413: "The request is over a limit.",
    415: "The body is compressed.",
    422: "The request does not fit the route or the model.",
    503: "The model file cannot be read or written just now.",
}
_BY_NAME = ("missing", "extra_forbidden")
_UNDEFINED = b'{"label":null,"probabilities":null,"status":"undefined","familiarity":null}'


class Body(BaseModel):
    """The base of requests. A misspelt field is an error, not a setting that silently does nothing."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Problem(BaseModel):
    detail: str


def _encode(content: Any, nan: str = "null") -> bytes:
    try:
        text = to_json(content, inf_nan_mode="constants").decode()
    except ValueError:
        # A name from Python or from the file system may hold a lone surrogate, which only an escape can spell.
        text = json.dumps(content)
    return replace_constants(text, nan).encode()


def reply(
    content: Any, status: int = 200, headers: Mapping[str, str] | None = None, nan: str = '"NaN"'
) -> Response:
    """NaN goes as a string unless `nan` says otherwise: the page tells 0 ÷ 0 from a figure that is absent."""
    return Response(_encode(content, nan), status, headers, "application/json")


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # A message may quote a huge value.
    return reply({"detail": detail[:1000]}, status, headers)


def _report(error: Exception) -> Response:
    """The response to an error that a request or the model file can cause."""
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, ClientDisconnect):
        return refusal(400, "The body ended early.")
    return refusal(422 if isinstance(error, InputError) else 503, str(error))


@functools.lru_cache(maxsize=2, typed=True)
def _templates(*classes: Label) -> tuple[list[bytes], bytes, list[bytes]]:
    """A decision's JSON in three pieces: by best class, with a slot for each probability, and by status."""

    def literal(value: Label) -> bytes:
        return _encode(value).replace(b"%", b"%%")

    starts = [b'{"label":' + literal(label) + b',"probabilities":{' for label in classes]
    slots = b",".join(literal(key_of(label)) + b":%b" for label in classes)
    return starts, slots, [b'},"status":"%b","familiarity":%%b}' % status.encode() for status in STATUSES]


def reply_decisions(found: Decisions | TagDecisions) -> Response:
    """`reply({"decisions": [each.to_dict() ...]})`. Making those dicts would take longer than scoring does."""
    if found.top is not None or isinstance(found, TagDecisions):
        return reply({"decisions": [each.to_dict() for each in found]})
    starts, slots, ends = _templates(*found.classes)
    rows = zip(found.best.tolist(), found.statuses.tolist(), strict=True)
    lines = [starts[best] + slots + ends[status] if best >= 0 else _UNDEFINED for best, status in rows]
    familiarity = np.full(len(found), np.nan) if found.familiarity is None else found.familiarity
    defined = np.column_stack([found.probabilities, familiarity])[found.best >= 0]
    numbers = to_json(defined.ravel().tolist(), inf_nan_mode="null")[1:-1].split(b",") if defined.size else []
    content = b'{"decisions":[%b]}' % (b",".join(lines) % tuple(numbers))
    return Response(content, media_type="application/json")


def _check_lengths(given: dict[str, Any]) -> None:
    """pydantic reports every bad item, and a million reports take gigabytes. A row is never looked into."""
    for name, value in [("The body", given), *given.items()]:
        if name != "row" and isinstance(value, list | dict) and len(value) > limits.ROWS:
            raise HTTPException(413, f"{name} has {len(value):,} items, but the limit is {limits.ROWS:,}.")


def parse(shape: type[BaseModel], body: bytes) -> BaseModel:
    try:
        given = from_json(body.removeprefix(codecs.BOM_UTF8), cache_strings="keys")
    except ValueError as error:
        raise HTTPException(400, f"The body is not valid JSON in UTF-8: {error}.") from None
    if not isinstance(given, dict):
        raise HTTPException(
            422, f"The body must be a JSON object, with the fields {listed(shape.model_fields)}."
        )
    _check_lengths(given)
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
    # Below a field and a place in its list, pydantic names the members of a union.
    steps = [
        step
        for depth, step in enumerate(first["loc"])
        if depth == 0 or isinstance(step, int) or first["type"] in _BY_NAME
    ]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    raise HTTPException(
        422, f"{place.lstrip('.')}: {first['msg']}. The fields are {listed(shape.model_fields)}."
    )


def _handler(endpoint: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    """An endpoint takes `(request)` or `(request, body)`, and returns plain data or a response."""
    shape = typing.get_type_hints(endpoint).get("body")
    on_loop = inspect.iscoroutinefunction(endpoint)

    async def handle(request: Request) -> Response:
        try:
            arguments = (request, parse(shape, await request.body())) if shape else (request,)
            result = await (endpoint(*arguments) if on_loop else run_in_threadpool(endpoint, *arguments))
        except (HTTPException, ClientDisconnect, DecibanError) as error:
            return _report(error)
        return result if isinstance(result, Response) else reply(result)

    return handle


class Dispatcher:
    """Runs the endpoints of `routers` itself, and passes every other request to `app`.

    FastAPI describes these routes, but its way to them costs twice what scoring a text does, and its errors
    echo the input.
    """

    def __init__(self, app: FastAPI, routers: Iterable[APIRouter]) -> None:
        self.app = app
        self._handlers: dict[tuple[str, str], Callable[[Request], Awaitable[Response]]] = {}
        for router in routers:
            app.include_router(router)
            for route in router.routes:
                assert isinstance(route, APIRoute) and route.methods
                self._handlers |= {(method, route.path): _handler(route.endpoint) for method in route.methods}

    @property
    def paths(self) -> set[str]:
        return {path for _, path in self._handlers}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handle = self._handlers.get((scope.get("method", ""), scope.get("path", "")))
        if handle is None:
            return await self.app(scope, receive, send)
        scope["app"] = self.app
        response = await handle(Request(scope, receive))
        await response(scope, receive, send)


def routes(prefix: str, tag: str, root: str = "/v1") -> APIRouter:
    """A group of routes under `root`. The guard checks the token; it is named here for the description."""
    return APIRouter(
        prefix=root + prefix,
        tags=[tag],
        dependencies=[Security(HTTPBearer(scheme_name="token"))],
        responses={status: {"model": Problem, "description": text} for status, text in _REFUSALS.items()},
        generate_unique_id_function=lambda route: route.name,
    )
