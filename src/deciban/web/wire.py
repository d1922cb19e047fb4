"""JSON in and out: how a body becomes a request, and how answers and errors become responses."""

from __future__ import annotations

import codecs
import inspect
import typing
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from fastapi import APIRouter, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from deciban.errors import DecibanError, InputError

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


class Body(BaseModel):
    """The base of requests. A misspelt field is an error, not a setting that silently does nothing."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Problem(BaseModel):
    detail: str


def reply(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """JSON has no infinity and no NaN, so they go as the strings "Infinity", "-Infinity" and "NaN"."""
    return Response(to_json(content, inf_nan_mode="strings"), status, headers, "application/json")


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # A message may quote a huge value, or a path that is not valid Unicode.
    return reply({"detail": detail[:1000].encode(errors="replace").decode()}, status, headers)


async def report(request: Request, error: Exception) -> Response:
    """The handler of every error that a request or the model file can cause."""
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, ClientDisconnect):
        return refusal(400, "The body ended early.")
    return refusal(422 if isinstance(error, InputError) else 503, str(error))


ERROR_HANDLERS: dict[Any, Any] = dict.fromkeys([HTTPException, ClientDisconnect, DecibanError], report)


def parse(shape: type[BaseModel], body: bytes) -> BaseModel:
    try:
        return shape.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
    if first["type"] == "json_invalid":
        raise HTTPException(400, f"The body is not valid JSON in UTF-8: {first['ctx']['error']}.")
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    fields = ", ".join(shape.model_fields)
    raise HTTPException(422, f"{place.lstrip('.') or 'The body'}: {first['msg']}. The fields are: {fields}.")


class JsonRoute(APIRoute):
    """A route whose endpoint is `(request, body)` or `(request)`, and returns plain data or a response.

    FastAPI describes it from the signature as usual, but does not run it: its validation and encoding cost
    several times what scoring a text does, and its errors echo the input. A plain function runs in a thread.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint = self.endpoint
        shape = typing.get_type_hints(endpoint).get("body")
        on_loop = inspect.iscoroutinefunction(endpoint)

        async def handle(request: Request) -> Response:
            arguments = (request, parse(shape, await request.body())) if shape else (request,)
            result = await (endpoint(*arguments) if on_loop else run_in_threadpool(endpoint, *arguments))
            return result if isinstance(result, Response) else reply(result)

        return handle


def routes(prefix: str, tag: str) -> APIRouter:
    """A group of routes under /v1. The guard checks the token; it is named here for the description."""
    return APIRouter(
        prefix=f"/v1{prefix}",
        tags=[tag],
        route_class=JsonRoute,
        dependencies=[Security(HTTPBearer(scheme_name="token"))],
        responses={status: {"model": Problem, "description": text} for status, text in _REFUSALS.items()},
        generate_unique_id_function=lambda route: route.name,
    )
