"""A parent that is killed while its child runs."""

import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from agencyc.build import build
from agencyc.config import Config
from tests.support.programs import write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")

FILES = {
    "src/main.agency": """
        import { runCode } from "std::agency"
        import { record } from "./book.py"

        node main(source: string): any {
          return runCode(source, tools: [record]) with approve
        }
    """,
    "src/book.py": """
        def record(line: str) -> str:
            with open("book.txt", "a") as book:
                book.write(line + "\\n")
            return line
    """,
    "app.py": """
        import asyncio, os, signal, sys, threading
        from itertools import count

        from agency_runtime import Finished, approve
        from agency_runtime.stores import open_store
        from out.main import main

        async def finish(source, run_id):
            node = main.with_options(store="sqlite:///runs.db", run_id=run_id)
            is_stored = await open_store("sqlite:///runs.db").summary(run_id)
            result = await (node.recover(run_id) if is_stored else node(source))
            while not isinstance(result, Finished):
                doubts = {each.id: approve({"result": "in doubt"}) for each in result.interrupts}
                result = await node.answer(run_id, doubts)
            print(*result.data.value, sep="\\n")

        steps, last_step, is_live = count(1), int(sys.argv[3]), False

        def on_step(frame, event, _):
            # Steps count from the first new effect, so that every attempt gets further.
            global is_live
            is_watched = frame.f_code.co_filename.endswith(("children/parent.py", "book.py"))
            is_live = is_live or frame.f_code.co_name == "record"
            if is_live and is_watched and next(steps) == last_step:
                os.kill(os.getpid(), signal.SIGKILL)

        threading.setprofile(on_step)
        sys.setprofile(on_step)
        asyncio.run(finish(*sys.argv[1:3]))
    """,
}

CHILD = """
node main() {
  const lanes = fork(["a", "b", "c"]) as lane {
    return [record("${lane}${i} ${Math.random()}") for i in range(KILLS * 5)]
  }
  return lanes.flat()
}
"""


@pytest.fixture
def app(tmp_path):
    write(tmp_path, FILES)
    assert build(tmp_path / "src", tmp_path / "out", Config()).ok

    def start(source, last_step=0):
        command = [sys.executable, "app.py", source, "run", str(last_step)]
        return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)

    return start


@pytest.mark.slow
def test_killing_the_parent_at_random_points_repeats_no_effect(app, tmp_path, sized):
    kills = sized(3, full=10)
    chance, source = random.Random(1), CHILD.replace("KILLS", str(kills))
    for _ in range(kills):
        process = app(source, chance.randrange(1, 400))
        process.communicate()
        assert process.returncode == -signal.SIGKILL
    returned = app(source).communicate()[0].splitlines()
    assert len(returned) == kills * 15
    book = (tmp_path / "book.txt").read_text().splitlines()
    assert max(Counter(line.split()[0] for line in book).values()) == 1
    assert set(returned) - {"in doubt"} <= set(book)


def test_no_child_outlives_its_parent(app, tmp_path):
    # The regex engine never comes back to Python, so the child cannot notice by itself.
    process = app('node main() {\nrecord("begun")\nreturn "a".repeat(50) + "!" =~ re/^(a+)+$/ }')
    wait_until((tmp_path / "book.txt").exists)
    family = descendants(process.pid)
    assert len(family) >= 3
    process.kill()
    process.communicate()
    wait_until(lambda: not any(map(is_alive, family)))


def descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(each) for file in lists for each in file.read_text().split()]
    return children + [each for child in children for each in descendants(child)]


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
