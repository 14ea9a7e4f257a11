"""A forked process that runs one program."""

import asyncio
import base64
import logging
import marshal
import socket
import sys
from dataclasses import asdict
from functools import partial
from typing import Any

from agency_runtime import Node
from agency_runtime.children import Limits
from agency_runtime.children.channel import Channel, as_bytes
from agency_runtime.children.inside import ParentLink
from agency_runtime.values import AgencyError
from agency_runtime.values.access import Python
from agencyc.build.layout import packages_of
from agencyc.build.runnable import Package, Unit

from .confinement import confine

_IDLE_MS = 50


def serve(channel: Channel, sample: str) -> None:
    loop = asyncio.new_event_loop()
    logging.disable()
    channel.send_blocking(as_bytes(True))
    if channel.stays_quiet(_IDLE_MS):
        rehearse(sample, "_again")  # A fork's memory is copied when first written, so do that now.
    start = channel.receive_blocking()
    link = ParentLink(channel, start)
    confine(link.limits, link.stop_at)
    Python.is_out_of_reach = not start["hasPython"]
    sys.stderr = link
    loop.run_until_complete(link.run(partial(_load, "_child", start["code"], start["node"])))


def rehearse(code: str, package: str = "_sample") -> None:
    """Run a program, so that a real one finds loaded what running needs."""
    start = {
        "node": "main",
        "arguments": {"name": ""},
        "limits": asdict(Limits()),
        "models": {},
        "replies": {},
        "callDepth": 100,
        **{name: [] for name in ("events", "entries")},
        **dict.fromkeys(("restores", "maxRestores", "told"), 0),
    }
    near, far = socket.socketpair()
    with near, far:
        asyncio.run(ParentLink(Channel(near), start).run(partial(_load, package, code, "main")))


def _load(package_name: str, code: str, name: str) -> Node[..., Any]:
    modules, nodes = marshal.loads(base64.b64decode(code))
    if name not in nodes:
        others = f"Its nodes are {', '.join(nodes)}." if nodes else "Write `node main() { ... }`."
        raise AgencyError(f"The program has no node '{name}'. {others}")
    units = {
        module: Unit(each, each.co_filename, each.co_filename.endswith("__init__.py"))
        for module, each in modules.items()
    }
    for folder in packages_of(units):
        units.setdefault(folder, Unit(compile("", "", "exec"), "", is_package=True))
    package = Package(package_name, units)
    sys.meta_path.insert(0, package)
    module, original = nodes[name]
    imported = package.import_module(module)
    return next(
        each
        for each in vars(imported).values()
        if isinstance(each, Node)
        and each.name == original
        and each.signature.body.__globals__ is vars(imported)
    )
