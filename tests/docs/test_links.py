"""Every relative link leads to a file, and to a heading if it names one."""

import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.pages import PAGES, ROOT, tokens_of


def links_of(page):
    for token in tokens_of(page):
        for child in token.children or ():
            if target := child.attrGet("href") or child.attrGet("src"):
                yield target


def anchors_of(page):
    """The headings, as GitHub names them."""
    titles = (b.content for a, b in pairwise(tokens_of(page)) if a.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def is_broken(link, page):
    address = urlsplit(link)
    if address.scheme:
        return False
    target = page.parent / unquote(address.path) if address.path else page
    if not target.exists():
        return True
    return bool(address.fragment) and address.fragment not in anchors_of(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_no_link_is_broken(page):
    assert [link for link in links_of(page) if is_broken(link, page)] == []


def test_every_path_that_the_architecture_names_exists():
    text = (ROOT / "docs/architecture.md").read_text()
    named = re.findall(r"`([\w./]+(?:/|\.(?:py|js|c|md|lock)))`", text)
    packages = re.findall(r"`(agency\w+(?:\.\w+)+)`", text)
    beneath = (ROOT / name for name in ("compiler", "runtime", "std", "tests", "fixtures"))
    paths = [*ROOT.glob("*"), *ROOT.glob("[de]*/*"), *(p for b in beneath for p in b.rglob("*"))]
    existing = "".join(f"{path.as_posix().removesuffix('.py')}\n" for path in paths)
    assert len(named) > 50
    for name in named + [package.replace(".", "/") for package in packages]:
        assert f"/{name.removesuffix('.py').rstrip('/')}\n" in existing, name
