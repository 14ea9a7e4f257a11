"""Every diagnostic code that the compiler gives, with what it means."""

import textwrap

from agencyc.diagnostics import Explanation

from . import calls, effects, names, templates, values, written_types

__all__ = ["CATALOGUE", "explain", "reference_page"]

_SECTIONS = {
    "Types": written_types.ENTRIES,
    "Values": values.ENTRIES,
    "Interrupts and effects": effects.ENTRIES,
    "Names, imports and statics": names.ENTRIES,
    "Calls, tools and drafts": calls.ENTRIES,
    "Templates and splices": templates.ENTRIES,
    "Lint": names.LINT_ENTRIES,
}

CATALOGUE = {entry.code: entry for entries in _SECTIONS.values() for entry in entries}

_INTRODUCTION = """\
# Diagnostics

An error stops the build, and a warning does not. `agencyc explain CODE` prints an entry of this
page. [Types](types.md) says how to silence a diagnostic or change its level. Syntax errors and a
few others have no code.

`fixtures/diagnostics/` has a small program for each `AG` code, beside its message.
"""


def explain(code: str) -> str | None:
    """What `code` means and what to do about it, or None if there is no such code."""
    entry = CATALOGUE.get(code.upper())
    return f"{entry.code}: {entry.title}\n\n{_wrapped(entry)}" if entry else None


def reference_page() -> str:
    """The text of `docs/diagnostics.md`."""
    parts = [_INTRODUCTION]
    for heading, entries in _SECTIONS.items():
        parts.append(f"## {heading}\n")
        parts += [f"### {each.code}: {each.title}\n\n{_wrapped(each)}\n" for each in entries]
    return "\n".join(parts)


def _wrapped(entry: Explanation) -> str:
    return textwrap.fill(entry.explanation, 100, break_on_hyphens=False)
