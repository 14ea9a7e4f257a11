"""What a run costs through `agencyc serve http`, beside the same node called directly."""

import socket
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.contestants import PROMPT, WORDS
from benchmarks.environments import AGENCYC, HOME, install, variables
from benchmarks.figures import OURS, Row, Table, interleave
from benchmarks.processes import model_server, running, worker

_RUNS = 100
_WORK = {
    "A node that only returns": ("call", "echo", PROMPT),
    "One model call": ("call", "ask", "Messages read: 1."),
    f"A reply streamed in {len(WORDS)} pieces": ("stream", "ask", "".join(WORDS)),
}


def measure(repeats):
    with ExitStack() as stack:
        # Not in the system's temporary folder, which may be in memory, where a commit is free.
        HOME.mkdir(parents=True, exist_ok=True)
        folder = stack.enter_context(TemporaryDirectory(dir=HOME))
        models = stack.enter_context(model_server())
        client = stack.enter_context(worker(replace(AGENCYC, module="agencyc.serving"), **models))
        url = _serve(stack, f"sqlite:///{folder}/served.db", models)

        def direct(function, node, expect, store):
            return client.time(function, node, store, expect=expect, times=_RUNS)

        def served(function, node, expect):
            [before] = client.time("server_cpu", url, expect=None).answers
            timing = direct(f"{function}_served", node, expect, url)
            [after] = client.time("server_cpu", url, expect=None).answers
            timing.cpu = after - before
            return timing

        timed = {}
        for name, work in _WORK.items():
            measures = {
                "Called directly": partial(direct, *work, None),
                "Directly, with a store": partial(direct, *work, f"sqlite:///{folder}/own.db"),
                "Served": partial(served, *work),
            }
            interleave(measures, 1)  # to connect and warm up
            timed[name] = interleave(measures, repeats)
    return [
        Table(f"{title} for each run", [_row(name, timed[name], clock) for name in timed])
        for title, clock in (("Wall time", "wall"), ("CPU time", "cpu"))
    ]


def _row(work, timed, clock):
    samples = {
        name: [getattr(each, clock) / _RUNS * 1000 for each in timed[name]] for name in timed
    }
    return Row(work, "ms", samples)


def _serve(stack, store, models):
    """Gives the server's URL, once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    command = [install(OURS) / "agencyc", "serve", "http", HOME / "built" / "programs"]
    command += ["--port", str(address[1]), "--store", store]
    server = stack.enter_context(running(command, variables(**models)))
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(address) == 0:
                break
        time.sleep(0.1)
    return f"http://127.0.0.1:{address[1]}"
