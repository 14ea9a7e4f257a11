"""A decoder for server-sent events."""

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class EventDecoder:
    """Takes a stream's bytes, cut anywhere, and gives the data of each complete event.

    It works on bytes, where only CR and LF end a line. In text, U+2028 and others would too.
    """

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._data: list[bytes] = []
        self._after_cr = False

    def feed(self, received: bytes) -> list[bytes]:
        if not received:
            return []
        rest_of_crlf = self._after_cr and received.startswith(b"\n")
        self._after_cr = received.endswith(b"\r")
        received = received[rest_of_crlf:]
        if b"\r" in received:
            received = received.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, rest = received.split(b"\n")
        if lines:
            lines[0] = b"".join((*self._unfinished, lines[0])).removeprefix(_BYTE_ORDER_MARK)
            self._unfinished.clear()
        self._unfinished.append(rest)
        events, data = [], self._data
        for line in lines:
            if not line:
                if data:
                    events.append(b"\n".join(data))
                    data.clear()
            elif line.startswith(b"data:"):
                data.append(line[5:].removeprefix(b" "))
            elif line == b"data":
                data.append(b"")
        return events
