"""Starting the server, workers and commands, and checking what they answer."""

import json
import select
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace

from benchmarks.environments import HOME, ROOT, install, variables

LIMIT_SECONDS = 60


class WrongAnswer(Exception):
    """A contestant did not do the work, so its time means nothing."""


@contextmanager
def running(command, env):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def model_server(delay=0):
    """Gives the variables that point a client at a new server."""
    command = [install("agencyc") / "python", "-m", "benchmarks.server", str(delay)]
    with running(command, variables()) as process:
        origin = f"http://127.0.0.1:{int(process.stdout.readline())}"
        yield {"OPENAI_BASE_URL": f"{origin}/v1", "ANTHROPIC_BASE_URL": origin}


class Worker:
    def __init__(self, name, process):
        self.name = name
        self._process = process

    def time(self, function, *arguments, expect, times=1, at_once=False):
        """The `cpu` and `wall` seconds of `times` calls, and the process's peak `megabytes`.

        Each call must give `expect`, unless that is None. Raises `TimeoutError` past the limit.
        """
        order = {"function": function, "arguments": arguments, "times": times, "at_once": at_once}
        print(json.dumps(order), file=self._process.stdin, flush=True)
        if not select.select([self._process.stdout], [], [], LIMIT_SECONDS)[0]:
            raise TimeoutError(f"{self.name} took over {LIMIT_SECONDS} s for {function}")
        line = self._process.stdout.readline()
        if not line:
            raise WrongAnswer(f"{self.name} crashed in {function}")
        timing = SimpleNamespace(**json.loads(line))
        for answer in timing.answers:
            if expect is not None and answer != expect:
                raise WrongAnswer(f"{self.name} gave {answer!r:.200} for {function}")
        return timing


@contextmanager
def worker(contestant, *, basic=False, **added):
    _build_programs()
    command = [contestant.python, "-m", "benchmarks.worker", contestant.module_name(basic=basic)]
    with running(command, variables(**contestant.variables, **added)) as process:
        yield Worker(contestant.name, process)


def time_command(*command, expect="", cwd=None, **added):
    """The wall seconds of a command, which must succeed and print `expect`."""
    started = time.perf_counter()
    done = subprocess.run(
        command, cwd=cwd, env=variables(**added), capture_output=True, text=True, timeout=300
    )
    seconds = time.perf_counter() - started
    if done.returncode or expect not in done.stdout + done.stderr:
        raise WrongAnswer(f"{command} did not print {expect!r}:\n{done.stdout}{done.stderr}")
    return seconds


def time_agencyc(*arguments, **options):
    return time_command(install("agencyc") / "agencyc", *arguments, **options)


def time_python(contestant, code, **options):
    _build_programs()
    return time_command(contestant.python, "-c", code, **contestant.variables, **options)


@cache
def _build_programs():
    time_agencyc("build", ROOT / "benchmarks" / "programs", "-o", HOME / "built" / "programs")
