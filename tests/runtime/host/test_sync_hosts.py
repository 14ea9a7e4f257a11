"""`node.sync` in the kinds of process that are not async."""

import threading

import pytest

from agency_runtime import approve, run_sync
from tests.support.programs import load

SOURCES = {
    "src/agent.agency": """
import { count, ping } from "./tools.py"
import { bash } from "std::shell"

node main(): string {
  const status = ping()
  const shell = bash("printf hi") with approve
  raise shop::refund("Go on?", {})
  return "${status} ${shell.stdout} ${count()} ${ping()} ${llm("Hello")}"
}
""",
    "src/tools.py": """
import asyncio, os, httpx

client = httpx.AsyncClient(trust_env=False)

async def ping() -> int:
    body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": "ping"}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    return (await client.post(url, json=body, headers=headers)).status_code

def count() -> int:
    assert asyncio._get_running_loop() is None  # as Django's ORM demands
    return 1
""",
}
REQUEST = """
import asyncio
from agency_runtime import approve, run_sync
from out.agent import main

def request(_=None):
    node = main.with_options(model="gpt-4o-mini", store=STORE)
    paused = node.sync()
    assert asyncio._get_running_loop() is None
    return run_sync(node.resume(paused.checkpoint, [approve()])).data
"""
HOSTS = {
    "one thread": ("", "print(*(request() for _ in range(6)), sep='\\n')"),
    "many threads": (
        "from concurrent.futures import ThreadPoolExecutor",
        "print(*ThreadPoolExecutor(3).map(request, range(6)), sep='\\n')",
    ),
    "gevent": (
        "from gevent import monkey; monkey.patch_all(); import gevent.pool",
        "print(*gevent.pool.Pool(3).map(request, range(6)), sep='\\n')",
    ),
    "forked workers": (
        "import multiprocessing",
        "run_sync(asyncio.sleep(0))\n"
        "with multiprocessing.get_context('fork').Pool(2) as pool:\n"
        "    print(*pool.map(request, range(6)), sep='\\n')",
    ),
}


@pytest.mark.parametrize("host", HOSTS)
def test_it_works_again_and_again_with_a_helpers_async_client(project, model_server, host):
    project.write(SOURCES)
    assert project.agencyc("build", "src", "-o", "out").exit_code == 0
    before, after = HOSTS[host]
    printed = project.python(f"{before}\nSTORE = 'sqlite:///runs.db'\n{REQUEST}\n{after}")
    assert printed.splitlines() == ["200 hi 1 200 ok"] * 6


def test_the_hosts_plain_functions_run_on_the_thread_that_waits():
    threads = []

    def note(_):
        threads.append(threading.current_thread())
        return approve()

    main = load('node main() { print("a")\n raise shop::refund("Go on?", {}) }').main
    main.with_options(handler=note, output=note, callbacks={"onNodeStart": note}).sync()
    assert threads == [threading.current_thread()] * 3


def test_ctrl_c_ends_the_run_before_the_call():
    helpers = """
    import asyncio
    log = []
    async def wait():
        try:
            await asyncio.sleep(60)
        finally:
            log.append("cancelled")
    """
    source = """
    import { wait } from "./helpers.py"
    node main() {
      parallel {
        wait()
        print("ready")
      }
    }"""
    module = load(source, {"helpers.py": helpers})

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        module.main.with_options(output=interrupt).sync()
    assert module.wait.__globals__["log"] == ["cancelled"]
    assert run_sync(load("node main() { return 1 }").main()).data == 1
