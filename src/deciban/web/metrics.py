"""What the server has done since it started, for Prometheus. No label has any text of a request."""

from __future__ import annotations

import time
from collections.abc import Collection
from typing import Any

import numpy as np
from fastapi import Request, Response
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.exposition import choose_encoder
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deciban.display import printable, shorten
from deciban.scoring.decisions import STATUSES, Decisions
from deciban.tagging.decisions import TagDecisions
from deciban.web import wire
from deciban.writers.jsontext import key_of

#: In seconds. One short text takes a fraction of a millisecond, and a large update some seconds.
BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
#: Every class is a series that Prometheus must keep. So many get their own, under a name of at most so many letters.
MOST_CLASSES, LONGEST_CLASS = 1000, 200
OTHER = "(other)"

router = wire.routes("", "service", root="")


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "deciban_requests", "Requests, by route and HTTP status.", ["route", "code"], registry=registry
        )
        self._seconds = Histogram(
            "deciban_request_duration_seconds",
            "The time from a request's headers to its answer.",
            ["route"],
            registry=registry,
            buckets=BUCKETS,
        )
        self._decisions = Counter(
            "deciban_decisions", "Rows decided by /v1/predict.", ["status", "class"], registry=registry
        )
        self._classes: set[str] = set()

    def count_request(self, route: str, code: int, seconds: float) -> None:
        self._requests.labels(route, code).inc()
        self._seconds.labels(route).observe(seconds)

    def _count_class(self, status: str, name: str, rows: int) -> None:
        if name not in self._classes and len(self._classes) < MOST_CLASSES:
            self._classes.add(name)
        name = printable(shorten(name, LONGEST_CLASS)) if name in self._classes else OTHER
        self._decisions.labels(status, name).inc(rows)

    def count_decisions(self, decisions: Decisions | TagDecisions) -> None:
        """A row counts once for each of its tags. One with none, or an undefined one, has the class ""."""
        if isinstance(decisions, TagDecisions):
            which, places = np.c_[~decisions.chosen.any(axis=1), decisions.chosen].nonzero()
            statuses: Any = decisions.statuses[which]
        else:
            places, statuses = decisions.best + 1, decisions.statuses
        rows = np.bincount(places * len(STATUSES) + statuses)
        for case in rows.nonzero()[0].tolist():
            place, status = divmod(case, len(STATUSES))
            name = key_of(decisions.classes[place - 1]) if place else ""
            self._count_class(STATUSES[status], name, int(rows[case]))


class Timer:
    """Plain ASGI middleware. It goes outside the guard, so that it counts the requests that are refused too.

    A path is the client's own text, so any but the `routes` is counted as one.
    """

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Collection[str]) -> None:
        self.app, self._metrics, self._routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def count_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = scope["path"] if scope["path"] in self._routes else OTHER
                self._metrics.count_request(route, message["status"], time.perf_counter() - start)
            await send(message)

        await self.app(scope, receive, count_and_send)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    """Requests, their latency, and decisions by status and class, in Prometheus's text format."""
    encode, media_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(request.app.state.metrics.registry), media_type=media_type)
