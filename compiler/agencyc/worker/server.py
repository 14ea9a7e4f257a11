"""Forks a process for each request, and kills it when its lifeline closes."""

import gc
import os
import selectors
import signal
import socket
import sys
from contextlib import suppress

from agency_runtime.children.channel import Channel, as_bytes
from agency_runtime.children.processes import COMPILER
from agency_std.agency.delegation import delegate

from . import child, requests
from .confinement import die_with_parent, limit_memory

_COMPILER_BYTES = 2 << 30


def main() -> None:
    """Serve until the parent closes the socket, or dies."""
    child.rehearse(sample := requests.warm_up())
    for name, module in list(sys.modules.items()):
        if name.startswith("agency_std.") and hasattr(module, "__all__"):
            delegate(module)
    gc.freeze()  # so that collecting in a fork does not copy every page
    control = socket.socket(fileno=0)
    selector = selectors.PollSelector()
    selector.register(control, selectors.EVENT_READ)
    try:
        while True:
            for key, _ in selector.select():
                if key.data is not None:
                    selector.unregister(key.fd)
                    os.close(key.fd)
                    os.kill(key.data, signal.SIGKILL)
                    os.waitpid(key.data, 0)
                    continue
                role, descriptors, *_ = socket.recv_fds(control, 1, 2)
                if not role:
                    return
                connection, lifeline = descriptors
                if (pid := os.fork()) == 0:
                    _become(role, connection, sample, [lifeline, *(k.fd for k in _keys(selector))])
                os.close(connection)
                selector.register(lifeline, selectors.EVENT_READ, pid)
    finally:
        for key in _keys(selector):
            if key.data is not None:
                os.kill(key.data, signal.SIGKILL)
        os._exit(0)


def _keys(selector: selectors.BaseSelector) -> list[selectors.SelectorKey]:
    return list(selector.get_map().values())


def _become(role: bytes, connection: int, sample: str, inherited: list[int]) -> None:
    try:
        die_with_parent()
        for descriptor in inherited:
            os.close(descriptor)
        os.open(os.devnull, os.O_RDONLY)  # the new standard input
        channel = Channel(socket.socket(fileno=connection))
        with suppress(EOFError):
            if role == COMPILER:
                _compile(channel)
            else:
                child.serve(channel, sample)
    finally:
        os._exit(0)


def _compile(channel: Channel) -> None:
    limit_memory(_COMPILER_BYTES)
    channel.send_blocking(as_bytes(True))
    while True:
        name, arguments = channel.receive_blocking()
        try:
            answer = {"value": requests.REQUESTS[name](**arguments)}
        except Exception as error:
            answer = {"error": str(error) or type(error).__name__}
        channel.send_blocking(as_bytes(answer))
