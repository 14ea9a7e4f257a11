"""Each code has an explanation and a snapshot. `pytest --snapshot-update` rewrites the files."""

import re
from pathlib import Path

import pytest

import agencyc
from agencyc.build import SourceTree
from agencyc.check import CATALOGUE, explain, reference_page
from agencyc.diagnostics import render_all
from agencyc.pipeline import check_modules, resolve_program
from agencyc.resolve import Loader
from agencyc.worker.sources import checked

ROOT = Path(__file__).parents[3]
FIXTURES = ROOT / "fixtures" / "diagnostics"
SOURCES = {path.name: path.read_text(encoding="utf-8") for path in FIXTURES.glob("*.agency")}
CASES = sorted({name.removesuffix(".agency") for name in SOURCES} - {"mail", "generators"})
OPTIONS = {"AG2004": {"strictTypes": True}, "AG3009": {"unhandledInterrupts": "warn"}}


@pytest.fixture
def assert_file_holds(request):
    def compare(path, text):
        if request.config.getoption("--snapshot-update"):
            path.write_text(text, encoding="utf-8")
        assert path.read_text(encoding="utf-8") == text

    return compare


@pytest.mark.parametrize("case", CASES)
def test_a_program_gives_its_diagnostic_and_no_other(case, assert_file_holds):
    loader = Loader(SOURCES.get) if case == "AG8016" else SourceTree(FIXTURES).loader()
    compilation = resolve_program([f"{case}.agency"], loader, options=OPTIONS.get(case))
    check_modules(compilation, compilation.program.modules.values())
    found = compilation.diagnostics
    if case == "AG4013":
        found = checked("AG4013.agency", SOURCES).diagnostics
    if case == "AG8004":  # It comes with the error in the generator's own file.
        found = [each for each in found if each.path == "AG8004.agency"]
    assert {each.code for each in found} == {case if case in CATALOGUE else None}
    assert_file_holds(FIXTURES / f"{case}.txt", render_all(found, SOURCES).rstrip() + "\n")


def test_every_catalogued_code_has_a_program():
    assert {code for code in CATALOGUE if code.startswith("AG")} <= set(CASES)


def test_every_code_in_the_compiler_is_catalogued():
    sources = Path(agencyc.__file__).parent.rglob("*.py")
    texts = (path.read_text(encoding="utf-8") for path in sources)
    assert {code for text in texts for code in re.findall(r'"(A[GL]\d{4})"', text)} == set(
        CATALOGUE
    )


def test_the_reference_page_is_up_to_date(assert_file_holds):
    assert_file_holds(ROOT / "docs" / "diagnostics.md", reference_page())


def test_explain_takes_either_case_and_knows_only_real_codes():
    assert explain("ag2009").startswith("AG2009: A Result is read before it is tested\n")
    assert explain("AG9999") is None
