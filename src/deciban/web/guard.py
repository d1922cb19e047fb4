"""The checks that a request passes before any route sees it, and the headers that every response gets."""

from __future__ import annotations

import functools
import hmac
import ipaddress
import re
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deciban.web import limits
from deciban.web.wire import refusal

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
TOO_LARGE = f"The body is over the limit of {limits.BODY_BYTES:,} bytes. Send the rows in smaller batches."

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")


@dataclass(frozen=True)
class Access:
    """Who may use the server."""

    token: str
    #: Names for this server besides localhost and the loopback addresses, in lower case.
    names: frozenset[str] = frozenset()
    #: Those that the operator gave, as "host" or "host:port". A proxy at one may rewrite the Host header.
    proxies: frozenset[str] = frozenset()
    #: Whether any IP address may name the server. A foreign site can point its own name here, but no address.
    any_address: bool = False

    def is_own(self, authority: str) -> bool:
        """Whether "host" or "host:port" names this server. Any port does, so that tunnels work."""
        name = host_name(authority)
        if name == "localhost" or name in self.names:
            return True
        try:
            return ipaddress.ip_address(name).is_loopback or self.any_address
        except ValueError:
            return False


def host_name(authority: str) -> str:
    """The host of "host", "host:port" or "[address]:port", in lower case; empty if it is none of these."""
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found[1] or found[2]) if found else ""


class Guard:
    """Plain ASGI middleware: it refuses a request from its headers alone, before reading any of the body."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access
        self._token = access.token.encode()
        self._is_own = functools.lru_cache(maxsize=16)(access.is_own)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received = 0

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        # A chunked body declares no length, so it is counted as it comes.
        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limits.BODY_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        responder = self._refusal(scope["path"], dict(scope["headers"])) or self.app
        await responder(scope, receive_within_limit, send_with_headers)

    def _refusal(self, path: str, headers: dict[bytes, bytes]) -> ASGIApp | None:
        host = headers.get(b"host", b"").decode("latin-1")
        if not self._is_own(host):
            return refusal(403, "The Host header is not a name of this server. To add one, use --allow-host.")
        if b"origin" in headers and not self._is_same_origin(headers[b"origin"].decode("latin-1"), host):
            return refusal(
                403, "The Origin header names another site, and other sites may not use this server."
            )
        if not path.startswith(("/v1", "/metrics")):
            return None
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(token.strip(), self._token):
            cause = "The token is wrong." if token else "The token is missing."
            remedy = (
                "Send 'Authorization: Bearer TOKEN', with DECIBAN_TOKEN or the token of the start-up link."
            )
            return refusal(401, f"{cause} {remedy}", {"WWW-Authenticate": "Bearer"})
        if float(headers.get(b"content-length", 0)) > limits.BODY_BYTES:
            return refusal(413, TOO_LARGE)
        if headers.get(b"content-encoding", b"identity").lower() != b"identity":
            return refusal(415, "The body is compressed (Content-Encoding). Send plain JSON.")
        return None

    def _is_same_origin(self, origin: str, host: str) -> bool:
        scheme, _, authority = origin.lower().partition("://")
        return scheme in ("http", "https") and (authority == host.lower() or authority in self.access.proxies)
