"""The grammar's own tree, with every token and comment as it was written."""

import re
from dataclasses import dataclass

from tree_sitter import Node

from .engine import encode, parse_tree

_WHOLE = frozenset({"string", "multiline_string", "null", "boolean"})
_CLOSERS = frozenset({",", ";", ")", "]", "}", ""})
# What a change of layout may add or drop, in tree-sitter's description of a tree.
_LAYOUT = re.compile(r"\((?:comment|union_type)\b|\w+: |[() ]")


@dataclass(slots=True)
class SourceComment:
    text: str
    newlines_before: int
    ends_line: bool = False


class Element:
    """A token, which has `text`, or a rule, which has `children`.

    A comment belongs to the largest element that starts just after it or ends just before it.
    """

    __slots__ = (
        "children",
        "end",
        "kind",
        "leading",
        "newlines_before",
        "start",
        "text",
        "trailing",
    )

    def __init__(self, kind: str, start: int, end: int, newlines_before: int) -> None:
        self.kind = kind
        self.start, self.end = start, end
        self.newlines_before = newlines_before
        self.text = ""
        self.children: tuple[Element, ...] = ()
        self.leading: tuple[SourceComment, ...] = ()
        self.trailing: tuple[SourceComment, ...] = ()


class _Reader:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._end = 0
        self._last: Element | None = None
        self._comments: list[SourceComment] = []

    def read_all(self, nodes: list[Node]) -> list[Element]:
        elements = []
        for node in nodes:
            kind = node.type
            if kind == "comment":
                newlines, text = self._take(node.start_byte, node.end_byte)
                self._comments.append(SourceComment(text.rstrip(), newlines))
            elif kind in _WHOLE or not (children := node.children):
                elements.append(self.token(kind, node.start_byte, node.end_byte))
            else:
                parts = tuple(self.read_all(children))
                rule = Element(kind, parts[0].start, parts[-1].end, parts[0].newlines_before)
                rule.children = parts
                elements.append(rule)
        return elements

    def token(self, kind: str, start: int, end: int) -> Element:
        newlines, text = self._take(start, end)
        token = Element(kind, start, end, newlines)
        token.text = text
        if self._comments:
            self._share_comments(token)
        self._last = token
        return token

    def _take(self, start: int, end: int) -> tuple[int, str]:
        newlines, self._end = self._source.count(b"\n", self._end, start), end
        return newlines, self._source[start:end].decode()

    def _share_comments(self, token: Element) -> None:
        """Divide those since the last token between that one and this."""
        comments, self._comments = self._comments, []
        following = [each.newlines_before for each in comments[1:]] + [token.newlines_before]
        for comment, newlines in zip(comments, following, strict=True):
            comment.ends_line = newlines > 0 or comment.text.startswith("//")
        count = 0
        if self._last is not None and (any(following) or token.text in _CLOSERS):
            while count < len(comments) and not comments[count].newlines_before:
                count += 1
            self._last.trailing = tuple(comments[:count])
        token.leading = tuple(comments[count:])


def _hoist_comments(root: Element) -> None:
    rules = list(root.children)
    for rule in rules:
        rules += [child for child in rule.children if child.children]
    for rule in reversed(rules):
        if rule.children:
            first, last = rule.children[0], rule.children[-1]
            rule.leading, first.leading = first.leading, ()
            rule.trailing, last.trailing = last.trailing, ()


def read_lossless(text: str) -> tuple[Element, str]:
    """The module of a text that parses, ending in an empty token, and its `outline`."""
    source = encode(text)
    tree = parse_tree(source)
    assert tree is not None
    reader, module = _Reader(source), Element("module", 0, len(source), 0)
    statements = reader.read_all(tree.root_node.children)
    module.children = (*statements, reader.token("", len(source), len(source)))
    _hoist_comments(module)
    return module, _LAYOUT.sub("", str(tree.root_node))


def outline(text: str) -> str | None:
    """The rules that a text uses, in order, which no change of layout may alter."""
    tree = parse_tree(encode(text))
    return tree and _LAYOUT.sub("", str(tree.root_node))
