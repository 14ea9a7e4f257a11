"""Fuzzes the language server's engine: `python -m fuzz.language_server [CORPUS] [OPTIONS]`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import atheris

with atheris.instrument_imports(include=["agencyc"]):
    from agencyc.diagnostics import normalize
    from agencyc.lsp.workspace import Workspace
    from fuzz.editing import check_questions

from fuzz.programs import fuzz_programs

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        workspace = Workspace([Path(folder)])

        def check(given: str) -> None:
            text = normalize(given)
            offset = crc32(text.encode()) % (len(text) + 1)
            check_questions(workspace, Path(folder, "main.agency"), text, offset)

        fuzz_programs(check)
