"""Listening on a port, and stopping cleanly."""

from __future__ import annotations

import ipaddress
import re
import secrets
import signal
import socket
from collections.abc import Callable, Iterable

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from deciban.errors import InputError
from deciban.web import limits
from deciban.web.guard import Access, host_name

#: How long requests under way may take to finish once the server is told to stop.
GRACE_SECONDS = 10


class BoundedProtocol(HttpToolsProtocol):
    """httptools reads headers of any length into memory, and does so before the token can be checked."""

    #: Bytes since a message began or last showed progress. Trailers after a chunked body count too.
    _unparsed = 0

    def data_received(self, data: bytes) -> None:
        self._unparsed += len(data)
        super().data_received(data)
        if self._unparsed > limits.HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over the limit of {limits.HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)


def listen(host: str, port: int) -> socket.socket:
    if not host.strip():
        raise InputError("--host is empty. Give an address of this machine, such as 127.0.0.1.")
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. "
            "Choose another --host or --port; --port 0 takes any free port."
        ) from None
    # Connections inherit this. Without it a response's body can wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_private(listener: socket.socket) -> bool:
    """Whether only this machine can reach `listener`."""
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def address_of(listener: socket.socket) -> str:
    """The address at which a browser on this machine finds the server."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def access_for(host: str, private: bool, names: Iterable[str], token: str | None) -> Access:
    """Who may use a server started with these options. Without a `token`, a random one is made."""
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InputError("DECIBAN_TOKEN may hold only ASCII letters, digits and punctuation, with no spaces.")
    allowed = {host_name(host)} if private else {host_name(host), socket.gethostname().lower()}
    proxies = {name.lower() for name in names}
    for name in proxies:
        if not host_name(name):
            raise InputError(
                f"--allow-host takes a bare host name, such as models.example.org, not '{name}'."
            )
        allowed.add(host_name(name))
    return Access(token or secrets.token_hex(24), frozenset(allowed - {""}), frozenset(proxies), not private)


def run(app: ASGIApp, listener: socket.socket, announce: Callable[[], None]) -> None:
    """Serve until SIGINT or SIGTERM, let the requests under way finish, and return."""
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            # An access log would keep the token of any link that holds one in its query.
            access_log=False,
            http=BoundedProtocol,
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
            ws="none",
        )
    )
    # uvicorn passes a signal on to these handlers after it has stopped. The default ones would end the process.
    stopping = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, server.handle_exit) for number in stopping]
    try:
        announce()
        server.run([listener])
    finally:
        for number, handler in zip(stopping, before, strict=True):
            signal.signal(number, handler)
