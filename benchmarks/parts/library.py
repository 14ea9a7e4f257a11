"""The library's modules, at a usual size and at ten times that."""

import json
import subprocess
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from benchmarks.environments import Contestant
from benchmarks.figures import OURS, Row, Table, Target, interleave
from benchmarks.processes import worker

_USUAL, _LARGE = "Usual", "Ten times"
_WORK = {
    "skills": ("`skillsDir` over 30 skills", 30),
    "git": ("`gitLog`, `gitStatus` and `gitDiff` of 100 files (less git's own time)", 100),
    "tags": ("100 values tagged, and 100 redacted", 100),
    "todos": ("20 todos added", 20),
    "markdown": ("Markdown of 100 sections, parsed and written twice", 100),
    "syntax": ("300 lines highlighted and compared", 300),
    "searches": ("5 Wikipedia articles and 5 web searches", 5),
}
_RESULT = {"title": "Tea", "url": "https://tea.example", "description": "Hot. " * 40}
_PAGE = {"title": "Tea", "extract": "Tea is a drink. " * 3000}


def measure(repeats):
    with TemporaryDirectory() as folder, _services() as url:
        variables = {"WIKIPEDIA_API_BASE": url, "BRAVE_API_BASE": url, "BRAVE_API_KEY": "none"}
        with worker(
            Contestant(OURS, "compiled", variables={"PROGRAM": "library", **variables})
        ) as ours:
            rows = [_row(ours, node, Path(folder), repeats) for node in _WORK]
    return [Table("CPU time", rows)]


def _row(ours, node, folder, repeats):
    def milliseconds(argument, size):
        return ours.time(node, argument, expect=size).cpu * 1000

    work, usual = _WORK[node]
    measures = {}
    for name, size in {_USUAL: usual, _LARGE: usual * 10}.items():
        argument = _files(folder / f"{node}{size}", size) if node in ("skills", "git") else size
        measures[name] = partial(milliseconds, argument, size)
    measures[_USUAL]()  # for the imports
    return Row(work, "ms", interleave(measures, repeats), [Target([_USUAL], 15, contestant=_LARGE)])


def _files(folder, count):
    """A repository in which that many skills are staged."""
    for number in range(count):
        skill = folder / f"skill{number}" / "SKILL.md"
        skill.parent.mkdir(parents=True)
        skill.write_text(
            f"---\nname: skill{number}\ndescription: Does it.\n---\n" + "A step.\n" * 50
        )
    for arguments in (["init"], ["add", "."]):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
    return str(folder)


class _Service(BaseHTTPRequestHandler):
    def do_GET(self):
        is_article = self.path.startswith("/w/")
        reply = (
            {"query": {"pages": {1: _PAGE}}} if is_article else {"web": {"results": [_RESULT] * 5}}
        )
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def _services():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Service) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
