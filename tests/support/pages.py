"""The Markdown pages of the project, and the code blocks in them."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])
WALKTHROUGH = ROOT / "docs" / "durability.md"
"""Its examples follow on from each other and need servers, so they have a test of their own."""
TUTORIAL = ROOT / "docs" / "tutorial.md"
"""So do its examples."""


@dataclass(frozen=True)
class Block:
    """A fenced block. With `file="NAME"` on its fence, the page's other blocks can import it."""

    page: Path
    line: int
    language: str
    file: str | None
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    def siblings(self):
        return {each.file: each.text for each in blocks_of(self.page) if each.file}


@cache
def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks_of(page):
    for token in tokens_of(page):
        if token.type == "fence":
            file = re.search(r'file="(.+?)"', token.info)
            language = token.info.partition(" ")[0]
            yield Block(page, token.map[0] + 1, language, file and file[1], token.content)


def blocks_in(language):
    return [each for page in PAGES for each in blocks_of(page) if each.language == language]
