"""Recognizes the forms in `habit_table` around the place where the parser stopped."""

import re
from collections.abc import Iterable

from .habit_table import HEADER_HABITS, LINE_HABITS, Habit
from .scene import Edit, Mistake, Scene
from .skipping import skip
from .tokens import Token

_LONGEST_LINE = 500


def habit(scene: Scene) -> Mistake | None:
    culprit, previous = scene.culprit, scene.culprit.previous
    if (header := _header(scene)) and (found := _first(scene, HEADER_HABITS, header, None)):
        return found
    if found := _first(scene, LINE_HABITS, culprit, culprit.start):
        return found
    if previous and culprit.leads and not scene.between_statements:
        return _first(scene, LINE_HABITS, previous, previous.end)
    return None


def _header(scene: Scene) -> Token | None:
    """The token that opens the body around the culprit, or the one before a stray `else`."""
    token: Token | None = scene.culprit
    if scene.culprit.text == "else" and scene.culprit.previous:
        return scene.culprit.previous.parent
    if scene.culprit.parent and scene.culprit.parent.text == "{":
        return scene.culprit.parent
    while token and (token.indent or token.kind == "end"):
        token = token.leader.previous
    return token


def _first(scene: Scene, habits: Iterable[Habit], token: Token, at: int | None) -> Mistake | None:
    """The first habit on the line of `token` whose match reaches `at`, if that is given."""
    line, base = scene.code_on_line(token)[:_LONGEST_LINE], token.line_start
    opener = token.leader.parent
    is_in_literal = opener is not None and opener.text == "[|"  # Its top level is a file's.
    for each in habits:
        if each.is_about_nesting and is_in_literal:
            continue
        for match in re.finditer(each.pattern, line):
            if at is None or match.start() <= at - base <= match.end():
                start, end = base + match.start(1), base + match.end(1)
                repair = (
                    Edit(start, scene.line_end(start)) if each.is_comment else skip(scene, token)
                )
                message, hint = (text.replace("%s", match[1]) for text in (each.message, each.hint))
                return Mistake(start, end, message, repair, hint, each.code)
    return None
