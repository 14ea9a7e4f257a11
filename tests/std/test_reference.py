import subprocess
import sys

from agencyc.resolve.std import std_module, std_module_names
from scripts import library_reference

HEAVY = {"aiohttp", "litellm", "markdownify", "pathspec", "pydantic_core", "regress", "wcmatch"}
HEAVY |= {"markdown_it", "pygments", "yaml"}


def test_the_library_reference_is_current():
    assert library_reference.PAGE.read_text(encoding="utf-8") == library_reference.render(), (
        "run python scripts/library_reference.py"
    )


def test_every_function_is_described_and_its_effects_are_declared():
    modules = [std_module(name) for name in std_module_names()]
    declared = {"std::guard", *(effect for module in modules for effect in module.effects)}
    for module in modules:
        for binding in module.exports.values.values():
            if signature := getattr(binding, "signature", None):
                assert signature.description, signature.name
                assert set(signature.raises) <= declared, signature.name


def test_importing_the_library_loads_nothing_heavy():
    modules = ", ".join(std_module(name).python_module for name in std_module_names())
    code = f"import sys, {modules}; print(*sorted({HEAVY} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
