"""The application: the routes and the page, behind the guard."""

from __future__ import annotations

from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from deciban import __version__
from deciban.errors import DecibanError
from deciban.labelling import Labeller
from deciban.web import (
    browsing,
    corrections,
    explorer,
    labelling,
    lessons,
    limits,
    metrics,
    pairs,
    service,
    wire,
)
from deciban.web.guard import Access, Guard
from deciban.web.served import ServedModel

STATIC = Path(__file__).parent / "static"
#: Python's own guess reads the Windows registry, which often calls a script plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
DESCRIPTION = f"""Decisions, explanations and learning for one Naive Bayes model.

A body may hold {limits.BODY_BYTES:,} bytes and {limits.ROWS:,} rows, and an answer {limits.PROBABILITIES:,}
probabilities (rows times classes). Infinite log odds, which alpha 0 can give, are written 1e999 and -1e999."""


def create_app(
    served: ServedModel | None,
    access: Access,
    api: APIRouter = service.router,
    labeller: Labeller | None = None,
) -> ASGIApp:
    """The server for one model, or with `served` None for the lessons alone. A `labeller` adds its screen."""
    app = FastAPI(
        title="Deciban",
        version=__version__,
        description=DESCRIPTION,
        redirect_slashes=False,
        # FastAPI's two documentation pages load their scripts from the network.
        docs_url=None,
        redoc_url=None,
    )
    app.state.served, app.state.labeller = served, labeller
    app.state.metrics = metrics.Metrics()
    dispatcher = wire.Dispatcher(
        app,
        [
            api,
            metrics.router,
            explorer.router,
            browsing.router,
            pairs.router,
            corrections.router,
            labelling.router,
            lessons.router,
        ],
    )
    files = {
        path.relative_to(STATIC).as_posix(): (path.read_bytes(), MEDIA_TYPES[path.suffix])
        for path in STATIC.rglob("*")
        if path.suffix in MEDIA_TYPES
    }

    async def page(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in files:
            raise HTTPException(404)
        content, media_type = files[name]
        return Response(content, media_type=media_type)

    @app.get("/healthz", tags=["service"], operation_id="health", responses={503: {"model": wire.Problem}})
    async def health() -> Response:
        """Whether the server is up and can read its model. It needs no token, so it gives no details."""
        try:
            if served:
                await served.current()
        except DecibanError:
            return wire.refusal(503, "The model file cannot be read.")
        return wire.reply({"status": "ok"})

    app.add_route("/", page, include_in_schema=False)
    app.add_route("/static/{name:path}", page, include_in_schema=False)
    return metrics.Timer(Guard(dispatcher, access), app.state.metrics, {*dispatcher.paths, "/healthz"})
