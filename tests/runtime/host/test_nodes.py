import asyncio
from dataclasses import dataclass

import anyio
import pytest

from agency_runtime import RunFailed, approve
from agency_runtime.schemas.arguments import InvalidArguments
from agency_runtime.testing import ScriptedModel
from tests.support.programs import load

SOURCE = """
type Person = { name: string }
node greet(person: Person, from: string = "us"): string { return "${person.name} ${from}" }
node typed(): string { return broken() }
node admitting(): Result<string> { return failure("declined") }
node throwing(): Result<string> { throw("broke") }
node hop() { goto greet({ name: "Ada" }, from: "hop") }
node chat(text: string): string { return llm(text) }
def broken(): string { throw("inner") }
"""


@pytest.fixture(scope="module")
def program():
    return load(SOURCE)


def test_arguments_are_validated_and_converted(program):
    @dataclass
    class Person:
        name: str

    assert program.greet.sync(Person("Ada"), from_="me").data == "Ada me"


@pytest.mark.parametrize(
    ("arguments", "named", "problem"),
    [
        ((), {}, "needs the argument 'person'"),
        (({"name": 1},), {}, "person"),
        (({"name": "a"}, "b", "c"), {}, "got 3 arguments"),
        (({"name": "a"},), {"to": "b"}, "no parameter 'to'"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(program, arguments, named, problem):
    with pytest.raises(InvalidArguments, match=problem):
        program.greet.sync(*arguments, **named)


def test_data_always_has_the_declared_type(program):
    assert program.admitting.sync().data.error == "declined"
    with pytest.raises(RunFailed, match="inner") as raised:
        program.typed.sync()
    assert raised.value.failure.function_name == "broken"


def test_an_uncaught_error_raises_whatever_the_type(program):
    with pytest.raises(RunFailed, match=r"main\.agency:6: broke"):
        program.throwing.sync()


def test_callbacks_follow_a_goto(program):
    heard = []
    events = ("onAgentStart", "onNodeStart", "onNodeEnd", "onAgentEnd")
    callbacks = {e: lambda data, e=e: heard.append(f"{e} {data['nodeName']}") for e in events}
    assert program.hop.with_options(callbacks=callbacks).sync().data == "Ada hop"
    assert heard == [
        "onAgentStart hop",
        "onNodeStart hop",
        "onNodeEnd hop",
        "onNodeStart greet",
        "onNodeEnd greet",
        "onAgentEnd hop",
    ]


def test_on_agent_start_can_cancel(program):
    cancelling = {"onAgentStart": lambda data: data["cancel"]("closed today")}
    with pytest.raises(RunFailed, match="cancelled: closed today"):
        program.hop.with_options(callbacks=cancelling).sync()


def test_a_run_starts_with_no_threads_unless_given_a_conversation(program):
    model = ScriptedModel([{"return": "ok"}] * 3)
    chat = program.chat.with_options(model=model)
    first = chat.sync("one")
    chat.sync("two")
    chat.with_options(conversation=first.conversation).sync("three")
    sent = [[message["content"] for message in request.messages] for request in model.requests]
    assert sent == [["one"], ["two"], ["one", "ok", "three"]]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"max_costs": 1}, "Unknown option 'max_costs'"),
        ({"max_cost": "1"}, "must be a number"),
        ({"max_cost": -0.01}, "0 or more"),
        ({"max_time": 0}, "above 0"),
        ({"model": print}, "a model's name"),
        ({"conversation": {}}, "or a list of messages, not dict"),
        ({"handler": {"type": "approve"}}, "must be a function"),
        ({"callbacks": {"onStart": print}}, "Unknown callback"),
    ],
)
def test_a_wrong_option_is_refused_at_once(program, options, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        program.hop.with_options(**options)


@pytest.mark.anyio
async def test_an_infinite_limit_is_none_and_survives_a_pause():
    main = load('node main() {\nraise interrupt("?")\nreturn 1\n}').main
    paused = await main.with_options(max_cost=float("inf"), max_time=float("inf"))()
    assert (await main.resume(paused.checkpoint, [approve()])).data == 1


@pytest.mark.parametrize(
    ("body", "place"),
    [
        ('throw("broke")', "main.agency:2"),
        ('return llm("a")', "main.agency:2"),
        ('const old = try throw("handled")\nreturn failure("mine")', None),
    ],
)
def test_a_failure_that_a_node_passes_on_names_the_line_that_it_came_from(body, place):
    source = f"""// @tc-nocheck\ndef inner(): number {{ {body} }}
        node main(): number {{ return inner() }}"""
    with pytest.raises(RunFailed) as raised:
        load(source).main.with_options(model=ScriptedModel([{"return": "no"}])).sync()
    assert raised.value.place == place
    assert (raised.value.__cause__ is not None) == body.startswith("throw")


@pytest.mark.anyio
async def test_a_cancellation_that_escapes_a_callback_is_no_result(program):
    async def wait_for_what_was_cancelled(_):
        (cancelled := asyncio.Future()).cancel()
        await cancelled

    with pytest.raises(asyncio.CancelledError):
        await program.hop.with_options(callbacks={"onNodeStart": wait_for_what_was_cancelled})()


@pytest.mark.anyio
@pytest.mark.parametrize("by", ["task", "scope"])
async def test_a_run_that_is_cancelled_again_and_again_tidies_up_first(program, by):
    scope, tidied = anyio.CancelScope(), []

    async def hang(_):
        cancel = scope.cancel if by == "scope" else task.cancel
        cancel()
        try:
            await anyio.sleep_forever()
        finally:
            with anyio.CancelScope(shield=True):
                cancel()
                await anyio.sleep(0.01)
                tidied.append(task.done())

    async def call():
        with scope:
            await program.hop.with_options(callbacks={"onNodeStart": hang})()

    await asyncio.wait([task := asyncio.create_task(call())])
    assert tidied == [False]
    assert scope.cancelled_caught if by == "scope" else task.cancelled()
