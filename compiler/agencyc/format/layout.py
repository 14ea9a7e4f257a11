"""Where each rule of the grammar has spaces, and where it may break."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from agencyc.syntax import Element, SourceComment

from .printer import (
    BLANK_LINE,
    BREAK,
    NOTHING_OR_BREAK,
    SPACE_OR_BREAK,
    Doc,
    Flat,
    Group,
    IfBroken,
    Indent,
    LineComment,
    always_breaks,
)

_NO_SPACE_AFTER = frozenset({"(", "[", "<", "...", "@", ".", "\\", "schema"})
_NO_SPACE_BEFORE = frozenset({",", ")", "]", "<", ">", ":", "?", "!", ".", "arguments"})
_SEPARATORS = frozenset({",", ";"})
_IMPORTS = frozenset({"import_declaration", "reexport_declaration"})
_CHAIN_LINKS = frozenset({"member_expression", "call_expression", "index_expression"})
_BRACKETED = frozenset({"object", "array", "comprehension", "multiline_string", "code_literal"})
_LEVELS = {
    operator: level
    for level, operators in enumerate(
        ["|>", "catch", "|| ??", "&&", "== != === !== =~ !~", "< <= > >= in instanceof", "+ -"]
    )
    for operator in operators.split()
}
# A line that starts like this carries on the one before, so the separator between them stays.
_CONTINUES = re.compile(
    rb"-(?!-|[\d.][\w.]*\s*(=>|->|if\b))|\+(?!\+)|(as|catch|in|instanceof|raises|with)\b(?!\s*[:?])"
)
_IGNORE = re.compile(r"//\s*@tc-ignore")


class Formatter:
    """Turns the elements of one file into a `Doc`."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._has_met_ignore = False

    def module(self, module: Element) -> Doc:
        *statements, end = module.children
        return self._lines(None, statements, end)

    def doc(self, element: Element) -> Doc:
        bare = self._bare(element) if element.children else element.text
        if element.leading or element.trailing:
            return [self._leading(element), bare, self._trailing(element.trailing)]
        return bare

    def _bare(self, element: Element) -> Doc:
        if not element.children:
            return element.text
        return _RULES.get(element.kind, Formatter._words)(self, element.children)

    # Comments

    def _leading(self, element: Element) -> Doc:
        """The comments before an element, and what parts them from it."""
        parts: list[Doc] = []
        for comment in element.leading:
            if comment.newlines_before and (parts or comment.ends_line):
                parts.append(BLANK_LINE if parts and comment.newlines_before > 1 else BREAK)
            parts += [self._comment(comment), " "]
        return [parts, BLANK_LINE] if parts and element.newlines_before > 1 else parts

    def _trailing(self, comments: Sequence[SourceComment]) -> Doc:
        return [[" ", self._comment(comment)] for comment in comments]

    def _comment(self, comment: SourceComment) -> Doc:
        self._has_met_ignore |= bool(_IGNORE.match(comment.text))
        first, *others = comment.text.split("\n")
        if others and all(line.lstrip().startswith("*") for line in others):
            starred: list[Doc] = [[BREAK, f" {line.strip()}"] for line in others]
            return [first.rstrip(), starred, BREAK if comment.ends_line else ""]
        return LineComment(comment.text) if comment.ends_line else comment.text

    def _closing_comments(self, closer: Element, *, follows_item: bool) -> Doc:
        """Those before a closing bracket stand with what is inside it."""
        parts: list[Doc] = []
        for comment in closer.leading:
            is_apart = comment.newlines_before > 1 and (follows_item or bool(parts))
            gap = BLANK_LINE if is_apart else BREAK if comment.newlines_before else " "
            parts += [gap, self._comment(comment)]
        return parts

    # Statements

    def _lines(self, opener: Element | None, parts: Sequence[Element], closer: Element) -> Doc:
        """Statements or arms, one to a line. Without an `opener` they are a file's."""
        outer, self._has_met_ignore = self._has_met_ignore, False
        items = _without_separators(opener, parts, closer)
        lines: list[Doc] = []
        previous, is_ignored = None, False
        for item, following in zip(items, [*items[1:], None], strict=False):
            if is_ignored and not item.leading and not item.newlines_before:
                lines[-1] = [lines[-1], ";", " "]
            else:
                lines.append(BLANK_LINE if previous and _stand_apart(previous, item) else BREAK)
                self._has_met_ignore = False
            lines.append(self._leading(item))
            bare = self._bare(item)
            # `@tc-ignore` covers one line, so what follows it keeps its lines.
            if is_ignored := self._has_met_ignore:
                bare = self._source[item.start : item.end].decode()
            needs_end = following and _CONTINUES.match(self._source, following.start)
            end = "," if item.kind == "match_arm" else ";"
            lines += [bare, end if needs_end else "", self._trailing(item.trailing)]
            previous = item
        lines.append(self._closing_comments(closer, follows_item=bool(items)))
        self._has_met_ignore = outer
        return lines

    def _body(self, parts: Sequence[Element]) -> Doc:
        opener, *statements, closer = parts
        lines = self._lines(opener, statements, closer)
        if not (opener.trailing or always_breaks(lines)):
            return [self._leading(opener), "{", lines, "}"]
        return Group([self.doc(opener), Indent(lines), BREAK, "}"], broken=True)

    def _code_literal(self, parts: Sequence[Element]) -> Doc:
        """Like a body, but one short statement stays on its line if it was written so."""
        opener, *statements, closer = parts
        items = _without_separators(opener, statements, closer)
        if not any(e.leading or e.trailing for e in items) and not (
            opener.trailing or closer.leading
        ):
            if not items:
                return [self._leading(opener), "[|", " ", "|]"]
            if len(items) == 1 and not items[0].newlines_before:
                inside = Indent([SPACE_OR_BREAK, self._bare(items[0])])
                return Group([self.doc(opener), inside, SPACE_OR_BREAK, "|]"])
        lines = self._lines(opener, items, closer)
        return Group([self.doc(opener), Indent(lines), BREAK, "|]"], broken=True)

    def _match(self, parts: Sequence[Element]) -> Doc:
        return [self._words(parts[:2]), " ", self._body(parts[2:])]

    def _words(self, parts: Sequence[Element]) -> Doc:
        """The rule for most things: parts with spaces between, as punctuation allows."""
        docs = [self.doc(parts[0])]
        for before, part in pairwise(parts):
            if before.kind == "tag":
                docs += [BREAK, self.doc(part)]
            elif before.kind in ("=", "=>", "->") and _starts_on_a_new_line(before, part):
                docs.append(Indent([BREAK, self.doc(part)]))
            elif part.kind == "union_type" and before.kind in ("=", ":"):
                docs.append(self._alternatives(part))
            else:
                docs += [" " if _is_spaced(before, part) else "", self.doc(part)]
        return docs

    def _tight(self, parts: Sequence[Element]) -> Doc:
        return [self.doc(part) for part in parts]

    # Lists

    def _list(self, parts: Sequence[Element], *, kind: str = "") -> Doc:
        opener, *inside, closer = parts
        has_last_comma = bool(inside) and inside[-1].kind in _SEPARATORS
        items = _without_separators(opener, inside, closer)
        if not items:
            comments = [
                self._trailing(opener.trailing),
                self._closing_comments(closer, follows_item=False),
            ]
            return (
                Group([opener.text, Indent(comments), NOTHING_OR_BREAK, closer.text])
                if opener.trailing or closer.leading
                else opener.text + closer.text
            )
        edge = SPACE_OR_BREAK if opener.text == "{" else NOTHING_OR_BREAK
        is_filled = len(items) > 2 and all(item.kind == "number" for item in items)
        docs = [self._bare(item) for item in items]
        lines: list[Doc] = []
        for item, doc in zip(items, docs, strict=True):
            gap: Doc = Group(SPACE_OR_BREAK) if is_filled else SPACE_OR_BREAK
            if item is items[0]:
                gap = edge
            elif _newlines_before(item) > 1:
                gap = BLANK_LINE
            is_last = item is items[-1]
            comma = IfBroken("" if kind == "fields" else ",", "" if is_last else ",")
            within = [each for each in item.trailing if not each.ends_line]
            after = self._trailing(item.trailing[len(within) :])
            before = self._trailing(item.trailing[: len(within)])
            lines += [gap, self._leading(item), doc, before, comma, after]
        lines.append(self._closing_comments(closer, follows_item=True))
        # The author keeps a list open with a last comma, and an object with a first line break.
        is_open = _newlines_before(items[0]) > 0 if opener.text == "{" else False
        is_open |= has_last_comma and closer.newlines_before > 0
        compact = None
        has_comments = any(each.leading or each.trailing for each in (opener, *items, closer))
        if kind == "arguments" and not (is_open or has_comments):
            if len(items) == 1 and items[0].kind == "string":  # a line of its own would gain little
                return ["(", docs[0], ")"]
            compact = _hugging(items, docs)
        content = [self.doc(opener), Indent(lines), edge, closer.text]
        return Group(content, broken=is_open, compact=compact)

    # Expressions

    def _unary(self, parts: Sequence[Element]) -> Doc:
        operator, operand = parts
        would_join = operator.text[0] in "+-" and self._source[operand.start] in b"+-"
        is_spaced = operator.text.isalpha() or would_join
        return [self.doc(operator), " " if is_spaced else "", self.doc(operand)]

    def _binary(self, parts: Sequence[Element], *, indents: bool = True) -> Doc:
        """A run of operators of one level breaks before each of them."""
        level = _LEVELS.get(parts[1].kind)
        steps = [(parts[1], parts[2])]
        left = parts[0]
        while left.kind == "binary_expression" and _LEVELS.get(left.children[1].kind) == level:
            steps.append((left.children[1], left.children[2]))
            left.children[2].trailing += left.trailing
            left = left.children[0]
        steps.reverse()
        operands = [self.doc(left), *(self.doc(operand) for _, operand in steps)]
        has_comments = any(
            each.leading or each.trailing for step in steps for each in (left, *step)
        )
        is_comparison = len(steps) == 1 and level in (_LEVELS["=="], _LEVELS["<"], _LEVELS["catch"])
        stays = not has_comments and (is_comparison or always_breaks(operands))
        rest: list[Doc] = [
            [" " if stays else SPACE_OR_BREAK, self.doc(operator), " ", operand]
            for (operator, _), operand in zip(steps, operands[1:], strict=True)
        ]
        return Group([operands[0], Indent(rest) if indents and not stays else rest])

    def _parenthesized(self, parts: Sequence[Element]) -> Doc:
        opener, value, closer = parts
        has_comments = opener.trailing or value.leading or value.trailing or closer.leading
        is_run = value.kind == "binary_expression" and value.children[1].kind in ("&&", "||")
        if not (is_run or has_comments):
            return self._tight(parts)
        bare = self._binary(value.children, indents=False) if is_run else self._bare(value)
        inside = [self._leading(value), bare, self._trailing(value.trailing)]
        inside.append(self._closing_comments(closer, follows_item=True))
        return Group([self.doc(opener), Indent([NOTHING_OR_BREAK, inside]), NOTHING_OR_BREAK, ")"])

    def _clauses(self, parts: Sequence[Element], starts: tuple[str, ...]) -> list[Doc]:
        cuts = [at for at, part in enumerate(parts) if at and part.kind in starts]
        bounds = pairwise([0, *cuts, len(parts)])
        return [self._words(parts[start:end]) for start, end in bounds]

    def _conditional(self, parts: Sequence[Element]) -> Doc:
        condition, *branches = self._clauses(parts, ("then", "else"))
        return Group([condition, Indent([[SPACE_OR_BREAK, each] for each in branches])])

    def _comprehension(self, parts: Sequence[Element]) -> Doc:
        start = 1 if parts[0].kind == "[" else 2
        first, *others = self._clauses(parts[start:-1], ("for", "if"))
        inside = [NOTHING_OR_BREAK, first, *([SPACE_OR_BREAK, each] for each in others)]
        inside.append(self._closing_comments(parts[-1], follows_item=True))
        return Group([self._words(parts[:start]), Indent(inside), NOTHING_OR_BREAK, "]"])

    def _chain(self, parts: Sequence[Element]) -> Doc:
        """Fields, indexes and calls. Several method calls that do not fit get a line each."""
        steps = list(reversed(parts[1:]))
        head = parts[0]
        while head.kind in _CHAIN_LINKS:
            head.children[-1].trailing += head.trailing
            steps += reversed(head.children[1:])
            head = head.children[0]
        steps.reverse()
        docs: list[Doc] = [[" " if step.kind == "block" else "", self.doc(step)] for step in steps]
        calls = [
            at
            for at, step in enumerate(steps[:-2])
            if step.kind in (".", "?.") and steps[at + 2].kind == "arguments"
        ]
        first = self.doc(head)
        has_comments = head.trailing or any(step.leading or step.trailing for step in steps)
        if not has_comments and (len(calls) < 2 or always_breaks([first, docs])):
            return [first, docs]
        for at in calls:
            # `Object.keys(...)` and the like are one thought.
            if at or not head.text[:1].isupper() or has_comments:
                docs[at] = [NOTHING_OR_BREAK, docs[at]]
        return Group([first, Indent(docs)])

    # Types

    def _alternatives(self, union: Element) -> Doc:
        """After `=` or `:`, a union that does not fit has each member on a line, behind a bar."""
        parts: list[Element] = []
        left = union
        while left.kind == "union_type":
            if left is not union:
                left.children[-1].trailing += left.trailing
            parts += reversed(left.children[1:])
            left = left.children[0]
        parts = [left, *reversed(parts)]
        if any(part.leading or part.trailing for part in (union, *parts)):
            lines = [[BREAK if part.kind == "|" else " ", self.doc(part)] for part in parts]
            return [Indent([" ", self._leading(union), *lines]), self._trailing(union.trailing)]
        first, *others = [self.doc(part) for part in parts if part.kind != "|"]
        rest: list[Doc] = [[SPACE_OR_BREAK, "|", " ", Indent(each)] for each in others]
        if len(others) == 1 and parts[-1].text in ("null", "undefined"):
            return [" ", first, " ", "|", " ", others]
        return Group(Indent([SPACE_OR_BREAK, IfBroken("| "), Indent(first), rest]))


def _is_spaced(before: Element, part: Element) -> bool:
    if part.kind == "parameters":
        return before.kind in ("as", "with")
    if before.kind == "\\":
        return part.kind in ("->", "=>")
    return before.kind not in _NO_SPACE_AFTER and part.kind not in _NO_SPACE_BEFORE


def _starts_on_a_new_line(before: Element, part: Element) -> bool:
    return part.kind != "body" and any(each.ends_line for each in before.trailing + part.leading)


def _newlines_before(item: Element) -> int:
    return (item.leading[0] if item.leading else item).newlines_before


def _stand_apart(first: Element, second: Element) -> bool:
    return (
        _newlines_before(second) > 1
        or "function_declaration" in (first.kind, second.kind)
        or (first.kind in _IMPORTS and second.kind not in _IMPORTS)
    )


def _without_separators(
    opener: Element | None, parts: Sequence[Element], closer: Element
) -> list[Element]:
    """The items among `parts`. A separator's comments go to its neighbours."""
    items: list[Element] = []
    carried: tuple[SourceComment, ...] = ()
    for part in parts:
        if part.kind in _SEPARATORS:
            before = items[-1] if items else opener
            if before is None or carried or part.leading:
                carried += part.leading + part.trailing
            else:
                before.trailing += part.trailing
            continue
        if part.kind == "match_arm" and (end := part.children[-1]).kind in _SEPARATORS:
            part.children = part.children[:-1]
            last = part.children[-1]
            part.trailing, last.trailing = last.trailing + end.leading + part.trailing, ()
            part.end = last.end
        part.leading, carried = carried + part.leading, ()
        items.append(part)
    closer.leading = carried + closer.leading
    return items


def _hugging(items: Sequence[Element], docs: Sequence[Doc]) -> Doc | None:
    """Arguments with no breaks of their own, if the last of them can break instead."""
    last = items[-1].children[-1] if items[-1].kind == "named_argument" else items[-1]
    if always_breaks(list(docs[:-1])) or not (last.kind in _BRACKETED or always_breaks(docs[-1])):
        return None
    earlier: list[Doc] = [[doc, ",", " "] for doc in docs[:-1]]
    return ["(", Flat(earlier), docs[-1], ")"]


_RULES: dict[str, Callable[[Formatter, Sequence[Element]], Doc]] = {
    "body": Formatter._body,
    "code_literal": Formatter._code_literal,
    "splice": lambda layout, parts: [layout._words(parts[:2]), " ", layout.doc(parts[2])],
    "match_expression": Formatter._match,
    "arguments": lambda layout, parts: layout._list(parts, kind="arguments"),
    "object_type": lambda layout, parts: layout._list(parts, kind="fields"),
    "unary_expression": Formatter._unary,
    "binary_expression": Formatter._binary,
    "parenthesized_expression": Formatter._parenthesized,
    "conditional_expression": Formatter._conditional,
    "comprehension": Formatter._comprehension,
    **dict.fromkeys(_CHAIN_LINKS, Formatter._chain),
    **dict.fromkeys(
        ("array", "object", "parameters", "import_list", "array_pattern", "object_pattern"),
        Formatter._list,
    ),
    **dict.fromkeys(
        (
            *("slice_expression", "update_expression", "negative_number"),
            *("array_type", "indexed_type", "result_pattern", "effect_pattern"),
        ),
        Formatter._tight,
    ),
}
