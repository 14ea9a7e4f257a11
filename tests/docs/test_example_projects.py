"""Every example builds without warnings, to Python that passes ruff and mypy."""

import shutil
import subprocess
import sys

import pytest

from agencyc.build import build
from agencyc.config import load_config
from tests.support.linters import assert_passes_mypy
from tests.support.pages import ROOT

EXAMPLES = sorted(path.name for path in (ROOT / "examples").iterdir() if path.is_dir())


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """A folder with a package for each example, and each build's diagnostics."""
    sources = shutil.copytree(ROOT / "examples", tmp_path_factory.mktemp("sources") / "examples")
    folder = tmp_path_factory.mktemp("built")
    diagnostics = {}
    for name in EXAMPLES:
        project = sources / name
        source = project / "src" if (project / "src").is_dir() else project
        diagnostics[name] = build(source, folder / name, load_config(project)).diagnostics
    return folder, diagnostics


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_builds_without_warnings(name, builds):
    folder, diagnostics = builds
    assert [each.message for each in diagnostics[name]] == []
    assert any((folder / name).glob("[a-z]*.py"))


def test_the_generated_python_passes_ruff(builds):
    command = [sys.executable, "-m", "ruff", "check", "--no-cache", *EXAMPLES]
    checked = subprocess.run(command, cwd=builds[0], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_the_generated_python_passes_mypy(builds):
    assert_passes_mypy(*EXAMPLES, cwd=builds[0])
