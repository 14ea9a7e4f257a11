"""Builds again whenever something that a build reads has changed."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NoReturn

from agencyc.config import FILE_NAMES


def watch(root: Path, out: Path, rebuild: Callable[[], Iterable[Path]]) -> NoReturn:
    """Call `rebuild` now and after each change. It gives the files that it read."""
    root, out = root.resolve(), out.resolve()
    outside: set[Path] = set()
    inputs: set[Path] = set()
    while True:
        for changed in _changes(root, out, frozenset(outside), inputs):
            read = {file.resolve() for file in rebuild()}
            inputs |= read
            new = {file for file in read if not file.is_relative_to(root)} - outside
            outside |= new
            # An editor saves by replacing a file, which ends the watch on that file.
            if new or changed & outside:
                break


def _changes(
    root: Path, out: Path, outside: frozenset[Path], inputs: set[Path]
) -> Iterator[set[Path]]:
    """No paths once the watch is on, so that nothing slips by, and then those of each change."""
    import watchfiles

    def matters(_change: watchfiles.Change, name: str) -> bool:
        path = Path(name)
        is_output = path.is_relative_to(out) and not root.is_relative_to(out)
        may_be_read = path.suffix in (".agency", ".py", "") or path.name in FILE_NAMES
        return path in inputs or (may_be_read and not is_output and "__pycache__" not in name)

    paths = [root, *filter(Path.exists, outside)]
    batches = watchfiles.watch(
        *paths, watch_filter=matters, rust_timeout=100, yield_on_timeout=True
    )
    for position, batch in enumerate(batches):
        if batch or position == 0:
            yield {Path(name) for _, name in batch}
