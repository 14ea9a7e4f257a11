"""The nodes of a Markdown document."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Alignment: TypeAlias = Literal["left", "right", "center"] | None


class InlineText(TypedDict):
    type: Literal["inline-text"]
    content: str


class InlineSoftBreak(TypedDict):
    type: Literal["inline-soft-break"]


class InlineHardBreak(TypedDict):
    type: Literal["inline-hard-break"]


class InlineBold(TypedDict):
    type: Literal["inline-bold"]
    content: list[Any]


class InlineItalic(TypedDict):
    type: Literal["inline-italic"]
    content: list[Any]


class InlineBoldItalic(TypedDict):
    type: Literal["inline-bold-italic"]
    content: list[Any]


class InlineStrike(TypedDict):
    type: Literal["inline-strike"]
    content: list[Any]


class InlineCode(TypedDict):
    type: Literal["inline-code"]
    content: str


class InlineLink(TypedDict):
    type: Literal["inline-link"]
    content: list[Any]
    url: str
    title: NotRequired[str]


class Image(TypedDict):
    type: Literal["image"]
    url: str
    alt: str
    title: NotRequired[str]


class InlineRefLink(TypedDict):
    """`[text][id]` where nothing defines `id`."""

    type: Literal["inline-ref-link"]
    text: str
    id: str


class InlineRefImage(TypedDict):
    type: Literal["inline-ref-image"]
    alt: str
    id: str


class InlineFootnoteRef(TypedDict):
    type: Literal["inline-footnote-ref"]
    id: str
    content: NotRequired[str]


class InlineHTML(TypedDict):
    type: Literal["inline-html"]
    content: str


class Paragraph(TypedDict):
    type: Literal["paragraph"]
    content: list[Any]


class Heading(TypedDict):
    type: Literal["heading"]
    level: float
    content: list[Any]


class CodeBlock(TypedDict):
    type: Literal["code-block"]
    content: str
    language: NotRequired[str | None]


class BlockQuote(TypedDict):
    """Its paragraphs are given as their inline nodes, with two soft breaks between them."""

    type: Literal["block-quote"]
    content: list[Any]


class ListItem(TypedDict):
    """`content` holds blocks. Only an item of a task list has `checked`."""

    content: list[Any]
    checked: NotRequired[bool]


class List(TypedDict):
    type: Literal["list"]
    ordered: bool
    start: float
    items: list[ListItem]


class HorizontalRule(TypedDict):
    type: Literal["horizontal-rule"]


class Table(TypedDict):
    """Each cell is Markdown, as it was written."""

    type: Literal["table"]
    headers: list[str]
    alignments: list[Alignment]
    rows: list[list[str]]


class LinkDef(TypedDict):
    type: Literal["link-definition"]
    id: str
    url: str
    title: NotRequired[str]


class FootnoteDef(TypedDict):
    type: Literal["footnote-definition"]
    id: str
    content: str


class HTMLBlock(TypedDict):
    type: Literal["html-block"]
    content: str


class Frontmatter(TypedDict):
    type: Literal["frontmatter"]
    data: dict[str, Any]


class ParseResult(TypedDict):
    success: bool
    blocks: list[Any]
    error: str
    rest: str
