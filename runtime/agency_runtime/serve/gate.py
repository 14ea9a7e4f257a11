"""What every request must pass: the checks of its Host, Origin, key and size."""

import hmac
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .bodies import problem_response
from .service import RequestError, problem_of

MAX_BODY_BYTES = 4 * 2**20

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True, slots=True)
class Access:
    """Who may call. "*" allows any host or origin."""

    api_key: str | None = None
    allowed_hosts: Iterable[str] = ()
    allowed_origins: Iterable[str] = ()
    max_body_bytes: int = MAX_BODY_BYTES

    def __post_init__(self) -> None:
        if self.api_key is not None and not self.api_key.strip():
            raise ValueError("The API key is empty.")
        if isinstance(self.allowed_hosts, str) or isinstance(self.allowed_origins, str):
            raise TypeError("Give the allowed hosts and origins in lists.")
        for origin in self.allowed_origins:
            if origin != "*" and not urlsplit(origin).netloc:
                raise ValueError(f"{origin!r} is not an origin, such as https://app.example.com.")


class Gate:
    """ASGI middleware. It also turns any error behind it into a reply that shows no detail.

    `needs_no_key` is asked about a GET's path, from where the application is mounted.
    """

    def __init__(
        self, app: ASGIApp, access: Access, needs_no_key: Callable[[str], bool] = lambda _: False
    ) -> None:
        self._app = app
        self._access = access
        self._needs_no_key = needs_no_key
        self._hosts = {*_LOOPBACK_NAMES, *map(_host_name, access.allowed_hosts)}
        self._origins = [each.lower().rstrip("/") for each in access.allowed_origins]
        self._behind_cors: ASGIApp = self._serve
        if self._origins:
            self._behind_cors = CORSMiddleware(
                self._serve, self._origins, ["*"], ["*"], expose_headers=["*"]
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif problem := self._foreign(scope):
            await problem_response(problem)(scope, receive, send)
        else:
            await self._behind_cors(scope, receive, send)

    def _foreign(self, scope: Scope) -> RequestError | None:
        """A page elsewhere can reach loopback, by its own name too if it controls that name."""
        headers, (address, _) = Headers(scope=scope), scope.get("server") or (None, None)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = _host_name(host)
        if name not in self._hosts and name != address and "*" not in self._hosts:
            option = "--allow-host, or allowed_hosts"
            return RequestError(
                403, f"The Host {host!r} is not allowed. The server's {option}, adds one."
            )
        if origin is None or origin in (f"http://{host}", f"https://{host}"):
            return None
        if origin in self._origins or "*" in self._origins:
            return None
        option = "--allow-origin, or allowed_origins"
        return RequestError(
            403, f"The Origin {origin!r} is not allowed. The server's {option}, adds one."
        )

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, size, has_replied = Headers(scope=scope), 0, False

        async def limited_receive() -> Message:
            nonlocal size
            message = await receive()
            self._check_size(size := size + len(message.get("body", b"")))
            return message

        async def noting_send(message: Message) -> None:
            nonlocal has_replied
            has_replied = True
            await send(message)

        try:
            self._check_key(scope, headers)
            self._check_size(int(headers.get("content-length", 0)))
            await self._app(scope, limited_receive, noting_send)
        except ClientDisconnect:
            await Response(status_code=400)(scope, receive, send)
        except Exception as error:
            response = problem_response(problem_of(error))
            if not has_replied:
                await response(scope, receive, send)

    def _check_key(self, scope: Scope, headers: Headers) -> None:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        key = self._access.api_key
        if key is None or (scope["method"] in ("GET", "HEAD") and self._needs_no_key(path)):
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(token.strip().encode("latin-1"), key.strip().encode())
        if scheme.lower() != "bearer" or not is_right:
            raise RequestError(401, "Unauthorized. Send the key as `Authorization: Bearer KEY`.")

    def _check_size(self, size: int) -> None:
        if size > (limit := self._access.max_body_bytes):
            raise RequestError(413, f"The body is larger than the limit of {limit:,} bytes.")


def _host_name(host: str) -> str:
    """Without its port, or the brackets of an IPv6 address."""
    name, _, port = host.lower().rpartition(":")
    has_port = port.isdecimal() and (name.endswith("]") or host.count(":") == 1)
    return (name if has_port else host.lower()).strip("[]")
