"""Each fixture runs, and matches its snapshot. `pytest --snapshot-update` rewrites those."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from agencyc.lower.python import layout
from agencyc.pipeline import compile_sources
from tests.support.linters import assert_passes_mypy

ROOT = Path(__file__).parents[3]
PROGRAMS = ROOT / "fixtures" / "programs"
SOURCES = {path.name: path.read_text("utf-8") for path in sorted(PROGRAMS.glob("*.agency"))}


@pytest.fixture(scope="module")
def compiled():
    compilation = compile_sources(SOURCES)
    assert compilation.diagnostics == []
    return compilation.modules


def run_tool(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("name", SOURCES)
def test_the_snapshot_is_current(name, compiled, request):
    snapshot = (PROGRAMS / name).with_suffix(".py")
    if request.config.getoption("--snapshot-update"):
        snapshot.write_text(compiled[name].code, "utf-8")
    assert compiled[name].code == snapshot.read_text("utf-8")


def test_every_fixture_gives_its_results():
    assert " 0 failed" in run_tool("agencyc", "test", str(PROGRAMS))


def test_the_snapshots_pass_ruff():
    run_tool("ruff", "check", "--isolated", "--no-cache", str(PROGRAMS))


def test_the_snapshots_pass_mypy():
    assert_passes_mypy(PROGRAMS, cwd=ROOT)


def test_a_short_program_stays_short(compiled):
    assert SOURCES["hello.agency"].count("\n") == 5
    assert compiled["hello.agency"].code.count("\n") <= 15


@pytest.mark.parametrize("name", SOURCES)
def test_the_line_map_leads_each_definition_back_to_its_source(name, compiled):
    module, source = compiled[name], SOURCES[name].splitlines()
    lines = module.code.splitlines()
    assert max(module.line_map) <= len(lines)
    for number, line in enumerate(lines, 1):
        if line.startswith("async def ") and not line.startswith("async def _"):
            defined = line.removeprefix("async def ").partition("(")[0].rstrip("_")
            assert defined in source[module.line_map[number] - 1]


@pytest.mark.parametrize("line_length", [40, 60, 10_000])
def test_breaking_lines_never_changes_the_meaning(line_length, compiled, monkeypatch):
    monkeypatch.setattr(layout, "LINE_LENGTH", line_length)
    for name, module in compile_sources(SOURCES).modules.items():
        assert ast.dump(ast.parse(module.code)) == ast.dump(ast.parse(compiled[name].code))
