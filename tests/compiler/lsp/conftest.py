import pytest

from tests.support.editor import Editor

FILES = {
    "desk.agency": '''\
/** A customer's request. */
export type Ticket = {
  // What it is called
  title: string
  priority: "low" | "urgent"
}

effect desk::refund { dollars: number }

export def refund(ticket: Ticket, dollars: number = 5): Result<number> {
  """
  Pays money back.
  @param dollars - How much
  """
  raise desk::refund("Refund ${ticket.title}?", { dollars })
  return success(dollars)
}

def private() { return 1 }
''',
    "sub/again.agency": 'export { refund, refund as repay } from "../desk.agency"\n',
    "sub/user.agency": """\
import { refund, repay } from "./again.agency"
import * as desk from "../desk.agency"

def both(t: desk.Ticket) {
  return [refund(t, dollars: 1), repay(t), desk.refund({ title: "é", priority: "low" })]
}
""",
    "orders.py": '''\
from pydantic import BaseModel

from shipping import ship


class Order(BaseModel):
    """Something bought."""

    total: float


async def find_order(number: int, *, archived: bool = False) -> Order:
    """Look an order up."""
    return Order(total=number)
''',
    "shipping.py": "def ship(é):\n    return é\n",
}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("my project é")
    for name, text in FILES.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text, "utf-8")
    started = Editor(root)
    yield started
    assert started.stop() == 0


@pytest.fixture
def editor(server):
    """One server for all the tests, with no file open."""
    yield server
    for name in list(server.texts):
        server.close(name)


@pytest.fixture
def in_main():
    """A program with these lines in a node."""
    return lambda *lines: (
        'import { refund, Ticket } from "./desk.agency"\n'
        'import { find_order, ship } from "./orders.py"\n\n'
        "node main(ticket: Ticket) {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
    )
