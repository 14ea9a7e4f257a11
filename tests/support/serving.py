"""A program to serve, and servers for it on real sockets."""

import json
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

DESK = '''
import { Order, Receipt, explode, note, receipt } from "./shop.py"

type Tree = { label: string, children: Tree[] }
effect shop::refund { amount: number }

export idempotent def add(a: number, b: number = 2): number {
  """
  Adds two numbers.
  @param a - The first
  """
  return a + b
}

export destructive def refund(amount: number): string {
  """Refunds an amount."""
  raise shop::refund("Refund ${amount}?", { amount: amount })
  note("refund ${amount}")
  return "refunded ${amount}"
}

export def find(id: string): Result<string> {
  if (id == "boom") { explode() }
  return failure("No order ${id}")
}

export def grow(tree: Tree): Tree { return { label: "root", children: [tree] } }
export def checkout(order: Order): Receipt { return receipt(order) }

def secret() { return explode() }
node internal() { return 1 }

export node crash() { return secret() }
export node chat(message: string): string { return llm(message, { tools: [refund] }) }

export node sort(message: string, queue: string = "general"): string {
  const urgent: boolean = llm("Urgent? ${message}")
  const first: string = llm("Greet.")
  const second: string = llm("Answer.")
  return "${queue}: ${urgent}"
}

export node pay(order: Order): Receipt {
  raise shop::refund("Pay?", { amount: 1 })
  note("paid")
  return receipt(order)
}

export node greet(): string {
  const name = interrupt("Who are you?")
  return "Hello, ${name}"
}

export node both(): string[] {
  return fork([1, 2]) as amount { return refund(amount) }
}

export node slow(ms: number): string {
  note("before ${ms}")
  sleep(ms)
  note("after ${ms}")
  return "rested"
}
'''
SHOP = """
from datetime import date, timedelta
from decimal import Decimal
from pydantic import BaseModel

class Line(BaseModel):
    price: Decimal

class Order(BaseModel):
    day: date
    lines: list[Line]

class Receipt(BaseModel):
    total: Decimal
    due: date

def receipt(order: Order) -> Receipt:
    return Receipt(total=sum(line.price for line in order.lines), due=order.day + timedelta(30))

def explode():
    raise RuntimeError("the password is hunter2")

def note(text: str) -> None:
    with open("effects.txt", "a") as file:
        file.write(text + "\\n")
"""
ORDER = {"day": "2030-01-01", "lines": [{"price": "0.10"}, {"price": 0.2}]}
RECEIPT = {"total": "0.30", "due": "2030-01-31"}


def effects():
    """What `note` has written."""
    try:
        with open("effects.txt") as file:  # noqa: PTH123
            return file.read().splitlines()
    except FileNotFoundError:
        return []


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Client(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, timeout=60, verify=False, trust_env=False)
        self.url = url

    def call(self, path, **arguments):
        return self.post(path, json=arguments).json()

    def resume(self, reply, *responses):
        body = {"interrupts": reply["value"]["interrupts"], "responses": responses}
        return self.post("/resume", json=body)

    def events(self, run_id, **request):
        """The id, name and data of each event."""
        text = self.get(f"/runs/{run_id}/events", **request).text
        blocks = [dict(re.findall(r"(?m)^(\w+): (.*)$", block)) for block in text.split("\n\n")]
        return [
            (each.get("id"), each["event"], json.loads(each["data"])) for each in blocks if each
        ]


@contextmanager
def on_a_thread(app):
    """A client of an ASGI application that uvicorn serves in this process."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with Client(f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def in_a_process(*arguments):
    """A client of `agencyc serve ...`, with its `process`, and `log()` for what that has said."""
    with open(f"server-{time.monotonic_ns()}.log", "a+") as file:  # noqa: PTH123
        port = () if "--port" in arguments else ("--port", "0")
        command = [sys.executable, "-m", "agencyc", "serve", *arguments, *port]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=file)

        def log():
            file.seek(0)
            return file.read()

        def address():
            assert process.poll() is None, log()
            return re.search(r"Serving .* at (\S+)\n", log())

        try:
            with Client(wait_until(address, 60)[1]) as client:
                client.process, client.log = process, log
                yield client
        finally:
            process.terminate()
            process.wait(60)
