"""Fuzzes the formatter: `python -m fuzz.formatter [CORPUS] [libFuzzer's options]`."""

import atheris

with atheris.instrument_imports(include=["agencyc.format", "agencyc.syntax.concrete"]):
    from fuzz.editing import check_formatting

from fuzz.programs import fuzz_programs

if __name__ == "__main__":
    fuzz_programs(check_formatting)
