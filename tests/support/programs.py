"""Building Agency source for a test, as `agencyc build` does."""

import atexit
import importlib
import sys
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

import pytest

from agency_runtime.builds import state_folder
from agency_runtime.shared_helpers import share_helpers
from agencyc.build import build
from agencyc.config import Config

_scratch = TemporaryDirectory()
_numbers = count()
_loaded = []
_importable = Path(_scratch.name, "importable")
_importable.mkdir()
atexit.register(_scratch.cleanup)
sys.path.append(str(_importable))


def write(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text), encoding="utf-8")


def load(source, files=None):
    """The module built from `source`, with statics and Python helpers of its own.

    `files` maps the paths of other sources, such as "helpers.py", to their text. The module's
    `sibling(name)` imports one of them. It lasts as long as the test, or the wider fixture, that
    loaded it.
    """
    package = f"program_{next(_numbers)}"
    sources = {"main.agency": source, **(files or {})}
    (_importable / package).symlink_to(_built(tuple(sources.items()), state_folder()))
    _loaded.append(package)
    sys.path_importer_cache.pop(str(_importable), None)
    module = importlib.import_module(f"{package}.main")
    module.sibling = lambda name: importlib.import_module(f"{package}.{name}")
    return module


@cache
def _built(sources, state):
    """`state` is the folder in which a build records where its sources are."""
    folder = Path(_scratch.name, str(next(_numbers)))
    write(folder / "src", dict(sources))
    result = build(folder / "src", folder / "out", Config())
    assert result.ok, "\n".join(f"{each.span.line}: {each.message}" for each in result.diagnostics)
    return folder / "out"


@pytest.fixture(autouse=True)
def unload_programs():
    """Forgets what the test loaded, as each new helper is compared with all of its namesakes."""
    earlier = len(_loaded)
    yield
    while len(_loaded) > earlier:
        package = _loaded.pop()
        share_helpers(package, [])
        (_importable / package).unlink()
        for name in [name for name in list(sys.modules) if name.startswith(f"{package}.")]:
            del sys.modules[name]
        sys.modules.pop(package, None)
