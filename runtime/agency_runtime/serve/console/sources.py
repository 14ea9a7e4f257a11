"""The Agency source around a place, where this machine has it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agency_runtime.builds import recorded_source
from agency_runtime.host import Node
from agency_runtime.serve.exports import Json

_LINES_AROUND = 3


class Sources:
    """Files are looked for in `folder`, where `nodes` were built from, and in `src` and here."""

    def __init__(self, nodes: Iterable[Node[..., Any]], folder: Path | None) -> None:
        roots = [folder, *map(_root_of, nodes), Path.cwd() / "src", Path.cwd()]
        self._roots = [root for root in dict.fromkeys(roots) if root]

    def excerpt(self, place: str | None, when: float) -> Json | None:
        """It is `edited` if the file is newer than `when`, so that the line may have moved."""
        if not (found := re.fullmatch(r"(.+\.agency):(\d+)", place or "")):
            return None
        name, line = found[1], int(found[2])
        for path in (root / name for root in self._roots):
            if path.is_file():
                first = max(1, line - _LINES_AROUND)
                lines = path.read_text("utf-8-sig", "replace").split("\n")
                return {
                    "place": place,
                    "line": line,
                    "first": first,
                    "lines": lines[first - 1 : line + _LINES_AROUND],
                    "edited": path.stat().st_mtime > when,
                }
        return {"place": place}


def _root_of(node: Node[..., Any]) -> Path:
    file = Path(node.signature.body.__code__.co_filename).absolute()
    root = file.parents[node.source.count("/")]
    return root if file.suffix == ".agency" else recorded_source(root) or root.with_name("src")
