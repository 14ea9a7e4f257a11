"""Glob patterns: `*` stops at `/`, `**` does not, and `{a,b}` gives choices."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from agency_runtime.values import AgencyError

MAX_GLOB_SECONDS = 0.25
"""Of processor time, for one pattern and one text."""


class LimitedPattern:
    """One of Python's regexes that throws at `MAX_GLOB_SECONDS`, and lets other threads run."""

    def __init__(self, source: str, glob: str) -> None:
        import regex

        self._compiled = regex.compile(source)
        self._glob = glob

    def search(self, text: str) -> Any:
        try:
            return self._compiled.search(text, timeout=MAX_GLOB_SECONDS)
        except TimeoutError:
            raise AgencyError(
                f"The pattern '{self._glob[:200]}' was stopped at the limit of "
                f"{MAX_GLOB_SECONDS} seconds for a match. Use fewer wildcards."
            ) from None


@lru_cache(maxsize=1024)
def matcher(pattern: str, *, dot: bool = False, slash: bool = False) -> Callable[[str], Any]:
    """Give a test of paths.

    Unless `dot` is set, wildcards skip names that start with a dot. With `slash`, any takes `/`.
    """
    from wcmatch import fnmatch, glob

    flags = glob.BRACE | glob.EXTGLOB | glob.FORCEUNIX | (glob.DOTGLOB * dot)
    try:
        sources = glob.translate(pattern, flags=flags | glob.GLOBSTAR)[0]
        if slash:
            # There `a/**/b` needs both slashes, so the other reading stays.
            sources += fnmatch.translate(pattern, flags=flags)[0]
    except Exception as error:
        raise AgencyError(f"Invalid glob pattern '{pattern[:200]}': {error}") from None
    return LimitedPattern("|".join(sources) or "(?!)", pattern).search


def check_braces(pattern: str) -> None:
    """Throw if a brace is left open, which would quietly match nothing."""
    bare = re.sub(r"\\.|\[[^\]]*\]", "", pattern)
    if bare.count("{") != bare.count("}"):
        raise AgencyError(f"Invalid glob pattern '{pattern}': its braces do not pair up")


def escape(text: str) -> str:
    """Give a pattern that matches only this text, inside braces too."""
    return re.sub(r"[\\*?\[\]{}(),!|]", r"\\\g<0>", text)
