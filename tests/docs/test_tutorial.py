"""The tutorial, followed step by step."""

import json
import socket
import urllib.request

import tenacity

from tests.support.model_server import Call, calls
from tests.support.pages import TUTORIAL, blocks_of


def test_the_tutorial_ends_in_a_served_agent_that_asks(project, model_server):
    tools, agent, test = (each.text for each in blocks_of(TUTORIAL) if each.language != "sh")
    project.agencyc("init")
    project.write(
        {"src/orders.py": tools, "src/support.agency": agent, "tests/test_support.py": test}
    )
    assert "3 passed" in project.python("import pytest; pytest.main(['-q'])")

    model_server.script(calls(Call("refund", {"number": "A-1"})))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])

    @tenacity.retry(stop=tenacity.stop_after_delay(60), wait=tenacity.wait_fixed(0.2), reraise=True)
    def ask():
        url = f"http://127.0.0.1:{port}/node/support"
        with urllib.request.urlopen(url, b'{"message": "It broke"}') as reply:
            return json.load(reply)

    with project.start("serve", "http", "src", "--max-cost", "0.10", "--port", port) as server:
        try:
            [waiting] = ask()["value"]["interrupts"]
        finally:
            server.terminate()
            server.communicate()
    assert waiting["message"] == "Refund $19.90 for A-1?"
