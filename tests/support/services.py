"""A server that answers as Wikipedia, Brave Search and Tavily do."""

from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer as Server

KEY = "key-0123456789abcdef"
SUMMARY = "/api/rest_v1/page/summary/"
RESULT = {"title": "Tea", "url": "https://tea.example", "description": "Hot & green"}


@asynccontextmanager
async def services(monkeypatch):
    """Points the library at the server, and gives each request's query or body."""
    requests = []

    async def answer(request):
        query, path = dict(request.query), request.raw_path.partition("?")[0]
        requests.append(await request.json() if request.can_read_body else query)
        if path == "/w/rest.php/v1/search/page":
            excerpt = '<span class="searchmatch">Tea</span> &amp; cake'
            return web.json_response(
                {"pages": [{"title": "Tea", "description": None, "excerpt": excerpt}]}
            )
        if path == SUMMARY + "AC%2FDC_band":
            return web.Response(status=302, headers={"Location": "Tea"})
        if path == SUMMARY + "Tea":
            urls = {"desktop": {"page": "u"}}
            return web.json_response({"title": "Tea", "extract": "Hot.", "content_urls": urls})
        if path == "/w/api.php":
            page = {"title": "Tea", "extract": "All.", "fullurl": "u"}
            pages = {"7": page} if query["titles"] == "Tea" else {"-1": {"missing": ""}}
            return web.json_response({"query": {"pages": pages}})
        if path == "/res/v1/web/search" and request.headers["X-Subscription-Token"] == KEY:
            found = RESULT | {"description": "<strong>Hot</strong> &amp; green"}
            return web.json_response({"web": {"results": [found]}} if query["q"] != "none" else {})
        if path == "/search" and request.headers["Authorization"] == f"Bearer {KEY}":
            return web.json_response({"results": [RESULT | {"content": RESULT["description"]}]})
        return web.Response(status=404 if SUMMARY in path else 401, text="No.")

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    async with Server(app) as server:
        for service in ("WIKIPEDIA", "BRAVE", "TAVILY"):
            monkeypatch.setenv(f"{service}_API_BASE", str(server.make_url("")))
            monkeypatch.delenv(f"{service}_API_KEY", raising=False)
        yield requests
