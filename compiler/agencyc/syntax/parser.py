"""The one way into the syntax tree."""

from dataclasses import replace

from agencyc.diagnostics import FILE_START, Diagnostic, error, normalize

from . import nodes as n
from .concrete import read_module
from .limits import MAX_CHARACTERS, room_to_recurse


def parse(path: str, text: str, *, focus: int | None = None) -> tuple[n.Module, list[Diagnostic]]:
    """The syntax tree of `text`, and its syntax errors in order of position. Never raises.

    `path` only names the file in diagnostics. After an error the tree is that of the repaired
    text, at the author's positions: it has `damage`, and is fit to check but not to compile.
    With a `focus`, only as much of each function is read as the types on that line need.
    """
    text = normalize(text)
    if len(text) > MAX_CHARACTERS:
        message = f"this file has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}"
        refusal = error(path, FILE_START, message, hint="split it into several modules")
        return _nothing(path, text, [refusal]), [refusal]

    with room_to_recurse():
        module, diagnostics = read_module(path, text, focus)
        if module is None:
            return _parse_repaired(path, text, focus)
    diagnostics.sort(key=lambda diagnostic: diagnostic.span)
    if any(each.is_error for each in diagnostics):
        module = _damaged(module, diagnostics, set(), set())
    return module, diagnostics


def _parse_repaired(path: str, text: str, focus: int | None) -> tuple[n.Module, list[Diagnostic]]:
    from .mistakes import find_mistakes

    mistakes, repairs = find_mistakes(path, text)
    module, later = read_module(path, repairs.text, focus)
    reported = {mistake.span.line for mistake in mistakes}
    mistakes += [each for each in later if each.span.line not in reported]
    mistakes.sort(key=lambda diagnostic: diagnostic.span)
    if module is None:
        return _nothing(path, text, mistakes), mistakes
    pending: list[n.Node] = [module]
    for node in pending:
        if repairs.moves(node.span):
            node.span = repairs.original(node.span)  # type: ignore[misc]
            pending += n.children(node)
    module = replace(module, text=text)
    return _damaged(module, mistakes, repairs.lines, repairs.lost_words), mistakes


def _damaged(
    module: n.Module, diagnostics: list[Diagnostic], lines: set[int], lost_words: set[str]
) -> n.Module:
    if not module.body:
        return _nothing(module.path, module.text, diagnostics)
    lines = lines | {each.span.line for each in diagnostics if each.is_error}
    damage = n.Damage(frozenset(diagnostics), frozenset(lines), frozenset(lost_words))
    return replace(module, damage=damage)


def _nothing(path: str, text: str, diagnostics: list[Diagnostic]) -> n.Module:
    from .mistakes.search import WORD

    damage = n.Damage(frozenset(diagnostics), frozenset(), frozenset(WORD.findall(text)))
    return n.Module(path, text, (), False, {}, damage, span=FILE_START)
