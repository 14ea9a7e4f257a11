"""Fuzzes the grammar and the compiler: `python -m fuzz.compiler [CORPUS] [libFuzzer's options]`."""

import atheris

with atheris.instrument_imports(include=["agencyc"]):
    # The pipeline would import these too late to be instrumented.
    import agencyc.lower.lowering
    import agencyc.lower.python.writer  # noqa: F401
    from fuzz.outcomes import check_outcome

from fuzz.programs import fuzz_programs

if __name__ == "__main__":
    fuzz_programs(check_outcome)
