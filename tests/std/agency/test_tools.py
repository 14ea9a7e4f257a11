"""A child's calls of its parent's functions."""

import re
from decimal import Decimal

import pytest

from agency_runtime import approve, reject
from agency_runtime.testing import ScriptedModel
from tests.support.programs import load

pytestmark = pytest.mark.anyio

SHOP = '''
    from decimal import Decimal
    from typing import Literal
    import sqlite3

    from pydantic import BaseModel

    refunds = []

    class Order(BaseModel):
        id: str
        total: float
        status: Literal["paid", "late"]
        note: str | None = None

    def orders(status: Literal["paid", "late"] | None = None, limit: int = 10) -> list[Order]:
        """List orders."""
        found = [Order(id=f"o{n}", total=n * 10, status=["paid", "late"][n % 2]) for n in range(6)]
        return [each for each in found if status in (None, each.status)][:limit]

    def pay_back(id: str, amount: Decimal, token: str) -> Decimal:
        if amount > 1000:
            raise ValueError("too much")
        refunds.append((id, amount))
        return amount

    def connection(new: bool):
        return sqlite3.connect(":memory:")
'''


@pytest.fixture(scope="module")
def loaded():
    source = '''
        import { runCode, codeTool } from "std::agency"
        import { orders, pay_back, connection } from "./shop.py"

        let calls = 0

        def refund(id: string, amount: number): Result<number> {
          """Give money back."""
          interrupt shop::refund("Refund?", { id: id })
          calls += 1
          pay_back(id, amount, "token")
          return success(amount)
        }

        def sum(label, ...values: number[]): string {
          return "${label}: ${values.reduce(\\(a, b) -> a + b, 0)}"
        }

        def tools(): any[] {
          return [orders, refund, sum, connection, pay_back.partial(token: "hidden-token")]
        }

        def launches(intr: any): any {
          return if intr.effect == "std::run" then approve() else null
        }

        node main(source: string): any {
          handle {
            const result = runCode(source, tools: tools())
            return [if isFailure(result) then result.error else result.value, calls]
          } with launches
        }

        node agent(): string {
          handle {
            return llm("Refund the late orders.", tools: [codeTool(tools())])
          } with launches
        }
    '''
    return load(source, {"shop.py": SHOP})


@pytest.fixture
def shop(loaded):
    loaded.refunds = loaded.sibling("shop").refunds
    loaded.refunds.clear()
    return loaded


async def value(shop, body, before=""):
    return (await shop.main(f"{before}\nnode main() {{\n{body}\n}}")).data[0]


async def test_tools_have_their_names_and_types(shop):
    assert await value(shop, 'return [o.total for o in orders(status: "late")]') == [10, 30, 50]
    assert await value(shop, "return [orders(limit: 1).length, sum(1, 2, 3)]") == [1, "1: 5"]
    assert "did you mean `total`" in await value(shop, "return [o.totl for o in orders()]")
    assert '"paid" | "late"' in await value(shop, 'return orders("lost")')


async def test_arguments_are_checked_and_converted_in_the_parent(shop):
    refused = await value(shop, "return orders(7).error", "// @tc-nocheck")
    assert refused.startswith("Invalid arguments")
    await value(shop, 'return pay_back("o1", "1.10")')
    assert shop.refunds == [("o1", Decimal("1.10"))]


async def test_no_live_object_or_bound_argument_reaches_the_child(shop):
    assert "live Python object" in await value(shop, "return connection(true).error")
    failed = await value(shop, 'return JSON.stringify(pay_back("o1", 5000))')
    assert "too much" in failed
    assert "hidden-token" not in failed


async def test_a_child_can_reject_an_action_but_not_approve_one(shop, here):
    assert await value(shop, 'const r = refund("o1", 1) with reject\nreturn isFailure(r)')
    nested = """runCode('node main() { return write("a", "x") with approve }')"""
    for action in ('refund("o1", 1) with approve', 'write("a", "x") with approve', nested):
        source = f'import {{ runCode }} from "std::agency"\nnode main() {{ return {action} }}'
        paused = await shop.main(source)
        assert [each.effect for each in paused.interrupts] in (["shop::refund"], ["std::write"])
    assert not shop.refunds
    assert not (here / "a").exists()


async def test_actions_pause_together_and_each_happens_once(shop):
    paused = await shop.main("""
        node main() {
          return fork(orders("late")) as order {
            return refund(order.id, order.total) catch 0
          }
        }
    """)
    assert [each.data["id"] for each in paused.interrupts] == ["o1", "o3", "o5"]
    result = await shop.main.resume(paused.checkpoint, [approve(), reject(), approve()])
    assert result.data == [[10, 0, 50], 2]
    assert sorted(shop.refunds) == [("o1", 10), ("o5", 50)]


async def test_a_model_mends_its_program_and_does_the_work_in_one_round(shop):
    def writes(source):
        return {"toolCall": {"name": "runCode", "args": {"source": source}}}

    program = 'node main() { return [refund(o.id, o.total) catch 0 for o in orders("late")] }'
    model = ScriptedModel(
        [writes(program.replace("o.id", "o.key")), writes(program), {"return": "Done"}]
    )
    heard = []
    agent = shop.agent.with_options(
        model=model, handler=lambda intr: heard.append(intr) or approve()
    )
    assert (await agent()).data == "Done"
    assert "has no `.key`" in model.requests[1].messages[-1]["content"]
    assert model.requests[2].messages[-1]["content"] == "[10,30,50]"
    assert [each["effect"] for each in heard] == ["std::run", *["shop::refund"] * 3]
    assert heard[0]["data"]["source"].startswith(program)

    [tool] = model.requests[0].tools
    assert (
        "// Give money back.\ndef refund(id: string, amount: number): Result<number>"
        in tool.description
    )
    assert "token" not in tool.description
    lesson = re.search(r"```\n(.*?)```", tool.description, re.DOTALL)[1]
    assert (await shop.main(lesson)).data[0]["labels"] == ["a: large", "b: small"]
