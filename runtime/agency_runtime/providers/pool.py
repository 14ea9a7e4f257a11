"""One pool of connections for each event loop, shared by its runs and closed with it."""

import asyncio
import atexit
import os
from collections.abc import AsyncGenerator
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from .slots import on_sent

_CONNECT_SECONDS = 30


class _Connector(aiohttp.TCPConnector):
    async def connect(self, *arguments: Any, **named: Any) -> Any:
        connection = await super().connect(*arguments, **named)
        on_sent.get()(True)
        return connection


class Pool:
    def __init__(self) -> None:
        self.session = aiohttp.ClientSession(
            connector=_Connector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
        )
        self.lifetime = self._live(asyncio.get_running_loop())
        self._proxies: dict[URL, str | None] = {}

    def proxy_for(self, url: URL) -> str | None:
        """The environment's proxy. aiohttp's `trust_env` would hop to a thread on each request."""
        if url not in self._proxies:
            proxies = getproxies()
            proxy = proxies.get(url.scheme) or proxies.get("all")
            if not proxy or proxy_bypass(url.host_port_subcomponent or ""):
                self._proxies[url] = None
            elif proxy.startswith("socks"):
                raise ValueError("the proxy is SOCKS: set HTTPS_PROXY to an HTTP one, or NO_PROXY.")
            else:
                self._proxies[url] = proxy if "://" in proxy else f"http://{proxy}"
        return self._proxies[url]

    async def _live(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[None, None]:
        # A loop that shuts down closes its unfinished generators, and offers no other hook.
        try:
            yield
        finally:
            _pools.pop(loop, None)
            await self.session.close()


_pools: dict[asyncio.AbstractEventLoop, Pool] = {}


# A forked child leaves its parent's connections alone: it neither uses nor closes them.
_inherited: list[Pool] = []


def _forget_pools() -> None:
    _inherited.extend(_pools.values())
    _pools.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_pools)


async def current_pool() -> Pool:
    loop = asyncio.get_running_loop()
    if pool := _pools.get(loop):
        return pool
    pool = _pools[loop] = Pool()
    await anext(pool.lifetime)
    for other_loop, abandoned in list(_pools.items()):
        if other_loop.is_closed():
            await abandoned.lifetime.aclose()
    return pool


@atexit.register
def _close_remaining_pools() -> None:
    """Closes the pools of loops that their host never shut down."""
    for loop, pool in list(_pools.items()):
        if loop.is_closed():
            asyncio.run(pool.lifetime.aclose())
        elif not loop.is_running():
            loop.run_until_complete(pool.lifetime.aclose())
        else:
            asyncio.run_coroutine_threadsafe(pool.lifetime.aclose(), loop).result(timeout=5)
