"""JSON messages over a socket, each after its length. No event loop owns the socket."""

import asyncio
import json
import select
import socket
from contextlib import suppress
from typing import Any

_HEADER = 4
_CHUNK = 1 << 18


def as_bytes(message: object) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode()


class Channel:
    """One end. Receiving raises `EOFError` once the other has closed."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.received_bytes = 0
        self._socket = connection
        self._incoming = bytearray()
        self._outgoing = bytearray()
        self._writer: asyncio.AbstractEventLoop | None = None
        self._reader: asyncio.AbstractEventLoop | None = None

    @property
    def is_sending(self) -> bool:
        return bool(self._outgoing)

    def send(self, payload: bytes) -> None:
        """Send without waiting. The event loop writes what the socket has no room for yet."""
        self._outgoing += len(payload).to_bytes(_HEADER) + payload
        self._write()
        if self._outgoing and self._writer is None:
            self._writer = asyncio.get_running_loop()
            self._writer.add_writer(self._socket.fileno(), self._write)

    def send_blocking(self, payload: bytes) -> None:
        self._outgoing += len(payload).to_bytes(_HEADER) + payload
        while self._write():
            self._wait(select.POLLOUT)

    async def receive(self) -> Any:
        """Cancelling this loses nothing."""
        loop = asyncio.get_running_loop()
        while (message := self.receive_now()) is None:
            readable = asyncio.Event()
            loop.add_reader(self._socket.fileno(), readable.set)
            self._reader = loop
            try:
                await readable.wait()
            finally:
                self._stop_reading()
        return message

    def receive_blocking(self) -> Any:
        while (message := self.receive_now()) is None:
            self._wait(select.POLLIN)
        return message

    def close(self) -> None:
        self._stop_reading()
        self._stop_writing()
        self._socket.close()

    def stays_quiet(self, ms: int) -> bool:
        return not self._wait(select.POLLIN, ms)

    def _wait(self, event: int, ms: int | None = None) -> bool:
        poll = select.poll()
        poll.register(self._socket, event)
        return bool(poll.poll(ms))

    def _write(self) -> bool:
        """Write what fits, and say whether any is left."""
        try:
            with suppress(BlockingIOError):
                del self._outgoing[: self._socket.send(self._outgoing)]
        except OSError:  # The other end has closed, which receiving will tell.
            self._outgoing.clear()
        if not self._outgoing:
            self._stop_writing()
        return bool(self._outgoing)

    def receive_now(self) -> Any:
        """None unless a whole message has arrived."""
        incoming = self._incoming
        while len(incoming) < (end := _HEADER + int.from_bytes(incoming[:_HEADER])):
            try:
                chunk = self._socket.recv(_CHUNK)
            except BlockingIOError:
                return None
            except OSError:
                chunk = b""
            if not chunk:
                raise EOFError
            incoming += chunk
        message = json.loads(incoming[_HEADER:end])
        del incoming[:end]
        self.received_bytes += end
        return message

    def _stop_reading(self) -> None:
        if self._reader is not None:
            self._reader.remove_reader(self._socket.fileno())
            self._reader = None

    def _stop_writing(self) -> None:
        if self._writer is not None:
            self._writer.remove_writer(self._socket.fileno())
            self._writer = None
