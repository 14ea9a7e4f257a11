"""The options of the commands that start a server."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from .options import (
    stacked,
)


@dataclass(frozen=True, slots=True)
class ListenOptions:
    """Where a server listens, and who may call it."""

    host: str
    port: int
    api_key: str | None
    allow_host: tuple[str, ...]
    allow_origin: tuple[str, ...]
    max_body_bytes: int

    @staticmethod
    def take(given: dict[str, Any]) -> "ListenOptions":
        """Removes `listening_options` from a command's parameters."""
        variable = given.pop("api_key_env")
        if given["api_key"] is None:
            given["api_key"] = os.environ.get(variable or "API_KEY") or None
            if variable and given["api_key"] is None:
                raise click.BadParameter(f"{variable} is not set.", param_hint="--api-key-env")
        listening = ListenOptions(*(given.pop(name) for name in ListenOptions.__slots__))
        if listening.api_key is None and not _is_loopback(listening.host):
            raise click.UsageError(
                f"Listening on {listening.host or 'every address'} needs a key. "
                "Set API_KEY, or give --api-key-env or --api-key."
            )
        return listening

    def access(self) -> dict[str, Any]:
        """As `create_app` and `Access` take it."""
        return {
            "api_key": self.api_key,
            "allowed_hosts": (self.host, *self.allow_host),
            "allowed_origins": self.allow_origin,
            "max_body_bytes": self.max_body_bytes,
        }


@dataclass(frozen=True, slots=True)
class ServeOptions:
    """A program, and what applies to its runs."""

    program: Path
    name: str | None
    store: str | None
    model: str | None
    max_cost: float | None
    max_time: float | None
    approve: tuple[str, ...]
    reject: tuple[str, ...]
    policy: str | None
    config_file: Path | None
    grace: float
    task_queue: str | None = None
    console: bool = False

    @property
    def title(self) -> str:
        return self.name or self.program.resolve().stem


def _is_loopback(host: str) -> bool:
    import ipaddress

    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


listening_options = stacked(
    click.option(
        "--host",
        default="127.0.0.1",
        show_default=True,
        help="The address to listen on. Any but loopback needs a key.",
    ),
    click.option("--port", type=click.IntRange(0, 65535), default=3545, show_default=True),
    click.option("--api-key", metavar="KEY", help="The bearer token. Other users can see it here."),
    click.option(
        "--api-key-env", metavar="NAME", help="The variable that holds it.  [default: API_KEY]"
    ),
    click.option(
        "--allow-host", metavar="NAME", multiple=True, help="Another name that this server has."
    ),
    click.option(
        "--allow-origin", metavar="URL", multiple=True, help="A site whose pages may call it."
    ),
    click.option("--max-body-bytes", type=click.IntRange(1), default=4 * 2**20, show_default=True),
)
