"""Every Agency program in the documentation builds, but for those shown as mistakes."""

from dataclasses import replace

import pytest

from agencyc.build import SourceTree
from agencyc.diagnostics import render_all
from agencyc.pipeline import compile_program, compile_sources
from tests.support.pages import blocks_in
from tests.support.programs import load


def sources_of(block):
    return {**block.siblings(), "main.agency": block.text}


@pytest.mark.parametrize("block", blocks_in("agency"), ids=str)
def test_a_program_builds_without_warnings_and_imports(block, tmp_path):
    sources = sources_of(block)
    loader = replace(SourceTree(tmp_path).loader(), read=sources.get)
    entries = [path for path in sources if path.endswith(".agency")]
    assert render_all(compile_program(entries, loader).diagnostics, sources) == ""
    load(block.text, block.siblings())


@pytest.mark.parametrize("block", blocks_in("agency-error"), ids=str)
def test_a_mistake_does_not_build(block):
    assert not compile_sources(sources_of(block)).ok
