"""`deciban serve`: the explorer and the HTTP service."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import TYPE_CHECKING, NamedTuple, Self

import click

from deciban.cli import console, manual, options
from deciban.errors import require_extra

if TYPE_CHECKING:
    from deciban.labelling import Labeller
    from deciban.web.served import ServedModel


class Address(NamedTuple):
    host: str
    port: int
    names: tuple[str, ...]


address_options = options.bundle(
    "address",
    Address,
    click.option(
        "--host", default="127.0.0.1", show_default=True, metavar="H", help="The address to listen on."
    ),
    click.option(
        "--port",
        default=8000,
        show_default=True,
        metavar="N",
        type=click.IntRange(0, 65535),
        help="The port to listen on; 0 takes any free one.",
    ),
    click.option(
        "--allow-host",
        "names",
        multiple=True,
        metavar="NAME",
        help="Another name by which clients reach the server, such as a proxy's. Repeat for more.",
    ),
)


class Server:
    """A port, and who may use it. `serve` and `label` share this, and so have the same token and guards."""

    def __init__(self, address: Address) -> None:
        require_extra("serve", "fastapi", "uvicorn", "httptools", "prometheus_client")
        from deciban.web import server

        self._chosen_token = os.environ.get("DECIBAN_TOKEN", "").strip()
        with contextlib.ExitStack() as stack:
            self._listener = stack.enter_context(server.listen(address.host, address.port))
            self._is_private = server.is_private(self._listener)
            self._access = server.access_for(
                address.host, self._is_private, address.names, self._chosen_token
            )
            stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.close()

    def run(self, headline: str, served: ServedModel | None, labeller: Labeller | None = None) -> None:
        from deciban.web import server
        from deciban.web.app import create_app

        def announce() -> None:
            # A browser never sends the part after "#". A token that the operator chose stays out of the logs.
            token = "" if self._chosen_token else f"#token={self._access.token}"
            console.say(f"{headline} Stop with Ctrl-C.")
            console.say("Open ", console.Styled(server.address_of(self._listener) + token, bold=True))
            sys.stdout.flush()
            if self._chosen_token:
                console.note("The token is the value of DECIBAN_TOKEN. The page will ask for it.")
            if not self._is_private:
                console.note("Other machines can reach this server. It speaks plain HTTP: put TLS in front.")

        server.run(create_app(served, self._access, labeller=labeller), self._listener, announce)


@manual.verb("serve")
@click.argument("model_path", metavar="[MODEL]", required=False, type=options.PATH)
@address_options
@click.option("--allow-learn", is_flag=True, help="Let requests teach the model, which changes its file.")
def command(model_path: str | None, address: Address, allow_learn: bool) -> None:
    """Start the explorer and the HTTP service. With no MODEL, open the lessons.

    Requests need a token. It is DECIBAN_TOKEN, or else a random one that is printed in the start-up link.
    """
    if allow_learn and model_path is None:
        raise click.UsageError("--allow-learn needs a MODEL to teach. The lessons never change.")
    with Server(address) as server:
        from deciban.web.served import ServedModel

        if model_path is None:
            return server.run("Serving the lessons.", None)
        with contextlib.closing(ServedModel(model_path, allow_learn)) as served:
            server.run(f"Serving {model_path}, {'learning allowed' if allow_learn else 'read-only'}.", served)
