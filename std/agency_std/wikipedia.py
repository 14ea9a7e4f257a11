"""Searching and reading Wikipedia.

The environment variable `WIKIPEDIA_API_BASE` chooses another site than `https://en.wikipedia.org`.
"""

from functools import partial
from typing import Any, TypedDict
from urllib.parse import quote

from agency_runtime.core import interrupt, library
from agency_runtime.values import AgencyError

from ._services import address, ask_service, count_of, plain

__all__ = ["WikiArticle", "WikiSearchResult", "WikiSummary", "article", "search", "summary"]

_address = partial(address, "WIKIPEDIA_API_BASE", "https://en.wikipedia.org")


class WikiSearchResult(TypedDict):
    title: str
    description: str
    excerpt: str


class WikiSummary(TypedDict):
    title: str
    description: str
    extract: str
    url: str


class WikiArticle(TypedDict):
    title: str
    text: str
    url: str


class SearchPayload(TypedDict):
    query: str
    limit: float


class TitlePayload(TypedDict):
    title: str


EFFECTS = {
    "std::wikipedia::search": SearchPayload,
    "std::wikipedia::summary": TitlePayload,
    "std::wikipedia::article": TitlePayload,
}


@library(raises=["std::wikipedia::search"], idempotent=True)
async def search(query: str, limit: float = 5) -> list[WikiSearchResult]:
    """Find Wikipedia articles. Each has a title, a description and an excerpt.

    @param query - The words to look for
    @param limit - The most articles to give, up to 100
    """
    url = _address("/w/rest.php/v1/search/page", q=query, limit=count_of(limit, "limit", 100))
    data = {"query": query, "limit": limit}
    await interrupt("Allow searching Wikipedia?", data, effect="std::wikipedia::search")

    def read(reply: Any) -> list[WikiSearchResult]:
        return [
            {
                "title": page["title"],
                "description": page.get("description") or "",
                "excerpt": plain(page.get("excerpt")),
            }
            for page in reply["pages"]
        ]

    return await ask_service("Wikipedia", url, read)


@library(raises=["std::wikipedia::summary"], idempotent=True)
async def summary(title: str) -> WikiSummary:
    """Give the opening of a Wikipedia article.

    @param title - The article's title
    """
    url = _address("/api/rest_v1/page/summary/" + quote(_checked(title).replace(" ", "_"), safe=""))
    await interrupt(
        "Allow reading this summary?", {"title": title}, effect="std::wikipedia::summary"
    )

    def read(page: Any) -> WikiSummary:
        return {
            "title": page["title"],
            "description": page.get("description") or "",
            "extract": page["extract"],
            "url": page.get("content_urls", {}).get("desktop", {}).get("page", ""),
        }

    return await ask_service("Wikipedia", url, read)


@library(raises=["std::wikipedia::article"], idempotent=True)
async def article(title: str) -> WikiArticle:
    """Give the whole of a Wikipedia article, as plain text.

    @param title - The article's title
    """
    wanted = {"prop": "extracts|info", "explaintext": 1, "inprop": "url", "redirects": 1}
    url = _address("/w/api.php", action="query", format="json", titles=_checked(title), **wanted)
    await interrupt(
        "Allow reading this article?", {"title": title}, effect="std::wikipedia::article"
    )

    def read(reply: Any) -> WikiArticle:
        if "error" in reply:  # It comes with the status 200.
            raise AgencyError(f"Wikipedia refused the request: {reply['error']['info']}")
        page: Any = next(iter(reply["query"].get("pages", {}).values()), {})
        if "extract" not in page:
            raise AgencyError(f"Wikipedia has no article '{title}'")
        return {"title": page["title"], "text": page["extract"], "url": page.get("fullurl", "")}

    return await ask_service("Wikipedia", url, read)


def _checked(title: str) -> str:
    """A bar would ask for several articles, and dots for another path."""
    if not title.strip(". ") or "|" in title:
        raise AgencyError(f"'{title}' is not the title of an article")
    return title
