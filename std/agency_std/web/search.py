"""Searching the web, with Brave or Tavily.

The keys are `BRAVE_API_KEY` and `TAVILY_API_KEY`, and a model is never offered `apiKey`.
`BRAVE_API_BASE` and `TAVILY_API_BASE` in the environment choose other hosts.
"""

import os
from typing import Any, TypedDict

from agency_runtime.core import environment_overlay, interrupt, library, observe
from agency_runtime.models import keep_secret
from agency_runtime.values import AgencyError
from agency_std._services import address, ask_service, count_of, plain

__all__ = ["SearchResult", "search", "tavily_search"]

_MOST_RESULTS = 20


class SearchResult(TypedDict):
    title: str
    url: str
    description: str


class BravePayload(TypedDict):
    query: str
    count: float
    country: str
    searchLang: str
    safesearch: str
    freshness: str


class TavilyPayload(TypedDict):
    query: str
    count: float
    searchDepth: str
    topic: str


EFFECTS = {"std::search": BravePayload, "std::tavilySearch": TavilyPayload}


@library(raises=["std::search"], idempotent=True, withheld=["apiKey"])
async def search(
    query: str,
    count: float = 5,
    api_key: str = "",
    country: str = "",
    search_lang: str = "",
    safesearch: str = "",
    freshness: str = "",
) -> list[SearchResult]:
    """Search the web with Brave. Each result has a title, a url and a description.

    @param query - The words to look for
    @param count - The most results to give, up to 20
    @param apiKey - A key to use instead of BRAVE_API_KEY
    @param country - The country to favour, such as "US"
    @param searchLang - The language of the results, such as "en"
    @param safesearch - "off", "moderate" or "strict"
    @param freshness - Only the past day, week, month or year: "pd", "pw", "pm" or "py"
    """
    keep_secret(api_key)
    filters = {"country": country, "safesearch": safesearch, "freshness": freshness}
    url = address(
        "BRAVE_API_BASE",
        "https://api.search.brave.com",
        "/res/v1/web/search",
        q=query,
        count=count_of(count, "count", _MOST_RESULTS),
        search_lang=search_lang,
        **filters,
    )
    data = {"query": query, "count": count, "searchLang": search_lang, **filters}
    await interrupt("Allow this web search?", data, effect="std::search")

    def read(reply: Any) -> list[SearchResult]:
        # With nothing found, the reply has no `web`.
        return [
            _result(plain(each["title"]), each["url"], plain(each.get("description")))
            for each in (reply.get("web") or {}).get("results", ())
        ]

    headers = {"X-Subscription-Token": _key(api_key, "BRAVE_API_KEY")}
    return await ask_service("Brave Search", url, read, headers=headers)


@library(raises=["std::tavilySearch"], idempotent=True, withheld=["apiKey"])
async def tavily_search(
    query: str, count: float = 5, api_key: str = "", search_depth: str = "", topic: str = ""
) -> list[SearchResult]:
    """Search the web with Tavily. Each result has a title, a url and a description.

    @param query - The words to look for
    @param count - The most results to give, up to 20
    @param apiKey - A key to use instead of TAVILY_API_KEY
    @param searchDepth - "basic", or "advanced", which is slower and finds more
    @param topic - "general" or "news"
    """
    keep_secret(api_key)
    body = {"query": query, "max_results": count_of(count, "count", _MOST_RESULTS)}
    body |= {name: v for name, v in (("search_depth", search_depth), ("topic", topic)) if v}
    data = {"query": query, "count": count, "searchDepth": search_depth, "topic": topic}
    await interrupt("Allow this web search?", data, effect="std::tavilySearch")

    def read(reply: Any) -> list[SearchResult]:
        return [_result(r["title"], r["url"], r.get("content") or "") for r in reply["results"]]

    url = address("TAVILY_API_BASE", "https://api.tavily.com", "/search")
    headers = {"Authorization": f"Bearer {_key(api_key, 'TAVILY_API_KEY')}"}
    return await ask_service("Tavily", url, read, headers=headers, body=body)


def _result(title: str, url: str, description: str) -> SearchResult:
    return {"title": title, "url": url, "description": description}


def _key(given: str, variable: str) -> str:
    key = (given or environment_overlay().get(variable) or os.environ.get(variable, "")).strip()
    # Journaled, since the process that replays a search need not have the key.
    if not observe("hasKey", variable, lambda: bool(key)):
        raise AgencyError(f"This search needs a key: set {variable}, or pass apiKey")
    return key
