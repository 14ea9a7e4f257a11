import json

import pytest

from agency_runtime import reject
from tests.support.agents import run, tool_results
from tests.support.model_server import Call, Say, calls

pytestmark = pytest.mark.anyio


def using(tool, options=""):
    """A program that offers the model the tool `t`."""
    return f'{tool}\nnode main() {{ return llm("go", tools: [t]{options}) }}'


async def test_the_model_sees_names_descriptions_and_parameters(server):
    await run('''
        def find(owner: string, query, limit: number = 5, ...tags: string[]) {
          """
          Find notes.
          @param owner - Whose notes
          @param query - What to look for
          """
          return owner
        }
        def bare() { return 1 }
        node main() {
          const again = bare.describe("Other.").rename("again")
          llm("go", tools: [find.partial(owner: "me"), bare, again])
        }
    ''')
    find, bare, again = (tool["function"] for tool in server.requests[0].body["tools"])
    assert find["description"] == "Find notes.\n@param query - What to look for"
    properties = find["parameters"]["properties"]
    assert list(properties) == ["query", "limit", "tags"]
    assert (properties["query"]["type"], properties["tags"]["type"]) == ("string", "array")
    assert properties["limit"]["description"] == "Default: 5"
    assert (bare["name"], bare["description"]) == ("bare", "No description provided.")
    assert (again["name"], again["description"]) == ("again", "Other.")


async def test_a_python_function_is_a_tool(server):
    server.script(calls(Call("t", {"times": 2})), calls(Call("t", {"times": -1})))
    helper = (
        "def t(times: int, text: str = 'ab') -> str:\n"
        "    'Repeat it.'\n"
        "    if times < 0: raise ValueError('negative')\n"
        "    return text * times\n"
    )
    await run(using('import { t } from "./helper.py"'), files={"helper.py": helper})
    assert server.requests[0].body["tools"][0]["function"]["description"] == "Repeat it."
    assert tool_results(server.requests[2]) == [
        "abab",
        "Error: negative. The call failed. You may call this tool again.",
    ]


@pytest.mark.parametrize(
    ("tools", "message"),
    [("[f, f]", 'Duplicate tool name "f"'), ("[g]", '"action"'), ("[1]", "must be a function")],
)
async def test_unfit_tools_throw_before_any_request(server, tools, message):
    failed = await run(f"""
        def f() {{ return 1 }}
        def g(action: () -> string) {{ return action() }}
        node main() {{
          const tools: any[] = {tools}
          llm("go", tools: tools)
        }}
    """)
    assert message in failed.error
    assert server.requests == []


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        ('def t() { return success("text") }', "text"),
        ("def t() { return { a: [1, 4 / 2] } }", '{"a":[1,2]}'),
        ("def t() { }", "t ran successfully but did not return a value"),
        ('def t() { throw("x") }', "Error: x. The call failed. You may call this tool again."),
        (
            'idempotent def t() { return failure("x") }',
            "Error: x. This tool is idempotent: calling it again is safe.",
        ),
        (
            'def t() { return "x".repeat(100001) }',
            "x" * 100_000 + "\n\n[tool result truncated: showing 100000 of 100001 chars]",
        ),
    ],
    ids=["success", "json", "null", "error", "idempotent", "long"],
)
async def test_what_the_model_reads_of_an_outcome(server, tool, result):
    server.script(calls(Call("t")))
    assert await run(using(tool)) == "ok"
    assert tool_results(server.requests[1]) == [result]


@pytest.mark.parametrize("arguments", [{}, {"n": "1"}, {"n": 1, "extra": 2}])
async def test_bad_arguments_run_nothing(server, capsys, arguments):
    server.script(calls(Call("t", arguments)))
    await run(using('destructive def t(n: number) { print("ran") }'))
    assert tool_results(server.requests[1])[0].endswith(
        ". Nothing was executed. Correct the arguments and call again."
    )
    assert server.requests[1].tool_names == ["t"]
    assert capsys.readouterr().out == ""


async def test_calls_run_together_share_globals_and_answer_in_order(server):
    server.script(calls(Call("t", {"ms": 50}), Call("t", {"ms": 0})))
    count = await run("""
        let count = 0
        def t(ms: number) {
          sleep(ms)
          count += 1
          return ms
        }
        node main() {
          llm("go", tools: [t])
          return count
        }
    """)
    assert (count, tool_results(server.requests[1])) == (2, ["50", "0"])


async def test_a_tool_talks_on_a_hidden_thread_and_its_cost_joins(server):
    server.script(calls(Call("t")), "inner answer")
    result = await run("""
        def t() { return "${threadIsNew()} ${llm("inner")} ${currentThreadId()}" }
        node main() {
          llm("outer", tools: [t])
          return [getTokens(), (listThreads() catch []).length]
        }
    """)
    assert server.requests[1].turns == [("user", "inner")]
    assert tool_results(server.requests[2]) == ["true inner answer t1"]
    assert result == [360, 1]


async def test_a_destructive_failure_removes_the_tool_for_the_calling_function(server):
    server.script(calls(Call("t")), calls(Call("t")), "done", "still removed", "offered")
    await run("""
        destructive def t() { return failure("half done") }
        def other() { return 1 }
        def twice() {
          llm("a", tools: [t, other])
          llm("b", tools: [t])
        }
        node main() {
          twice()
          llm("c", tools: [t])
        }
    """)
    offered = [request.tool_names for request in server.requests]
    assert offered == [["t", "other"], ["other"], ["other"], [], ["t"]]
    failed, refused = tool_results(server.requests[2])
    assert failed.endswith("can no longer be called in this conversation. Verify state manually.")
    assert refused.startswith("Error: Tool t has been removed from this conversation")


@pytest.mark.parametrize(
    ("body", "ending"),
    [
        (
            'return failure("no")',
            "This tool has failed too many times and can no longer be called.",
        ),
        (
            'raise interrupt("may I?")',
            "This tool has been rejected too many times and can no longer be called.",
        ),
    ],
)
async def test_five_bad_outcomes_remove_a_tool(server, body, ending):
    server.script(*(calls(Call("t", {"n": n})) for n in range(5)))
    await run(using(f"def t(n: number) {{ {body} }}"), handler=lambda _: reject("no"))
    assert [request.tool_names for request in server.requests] == [["t"]] * 5 + [[]]
    assert tool_results(server.requests[5])[4].endswith(ending)


async def test_rejected_and_unknown_calls_are_not_run(server):
    server.script(calls(Call("t")), calls(Call("t"), Call("other")))
    await run(using('def t() { raise interrupt("may I?") }'), handler=lambda _: reject("no"))
    rejected, again, unknown = tool_results(server.requests[2])
    assert rejected == (
        "Tool call rejected: no. Do not call this tool with the same arguments again; "
        "the call will not be executed."
    )
    assert again.startswith("This exact call to t was already rejected")
    assert unknown.startswith("Error: No handler found for tool call other")


@pytest.mark.parametrize(("option", "refused"), [("", [3]), (", maxRepeatedToolCalls: 0", [])])
async def test_a_fourth_identical_call_is_refused(server, option, refused):
    server.script(*[calls(Call("t"))] * 6)
    await run(using("def t() { return 1 }", option))
    start = "Error: this is call 4 to t with exactly these arguments"
    results = tool_results(server.requests[-1])
    assert [n for n, result in enumerate(results) if result.startswith(start)] == refused


async def test_tool_callbacks_may_write_to_the_calling_thread(server):
    server.script(calls(Call("t", {"n": 1}), Call("t", {"n": 0}), Call("t")))
    await run("""
        def t(n: number) { return if n > 0 then n else failure("zero") }
        node main() {
          callback("onToolCallStart") as data { userMessage("start ${data.args.n}") }
          callback("onToolCallEnd") as data { userMessage("${data.toolName} gave ${data.result}") }
          llm("go", tools: [t])
        }
    """)
    turns = server.requests[1].turns
    assert [role for role, _ in turns[2:5]] == ["tool"] * 3
    assert sorted(content for _, content in turns[5:]) == ["start 0", "start 1", "t gave 1"]


async def test_the_model_saves_drafts_of_the_calling_functions_type(server):
    server.script(calls(Call("saveDraft", {"value": [1]}), Call("saveDraft", {"value": [1, 2]})))
    salvaged = await run(
        """
        def count(): number[] { return llm("go", tools: [saveDraft]) }
        node main() { return guard(cost: 0.00001) { return count() } }
        """,
        handler=lambda _: reject(),
    )
    assert salvaged.value == [1, 2]
    parameters = server.requests[0].body["tools"][0]["function"]["parameters"]
    assert parameters["properties"]["value"]["type"] == "array"


def handoff(ending='return "found"'):
    return f"""
        handoff def t() {{
          ensureSystemMessage("persona")
          llm("inner")
          {ending}
        }}
    """


FINISHED = "[t finished. found]\nContinue with the user's request."


async def test_a_handoff_works_on_the_callers_thread_with_a_fresh_persona(server):
    server.script(calls(Call("t")), "notes", Say("Again.", calls=[Call("t")]), "more")
    await run(using(handoff()))
    first = [("user", "go"), ("user", "inner"), ("assistant", "notes"), ("user", FINISHED)]
    assert server.requests[1].turns == [("user", "go"), ("system", "persona"), ("user", "inner")]
    assert server.requests[2].turns == first
    assert server.requests[3].turns[4:6] == [("assistant", "Again."), ("system", "persona")]


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ('handBack("your turn")\nreturn "found"', "your turn"),
        ('handBack("your turn")\nreturn failure("x")', "your turn"),
        ('handBack("")\nreturn "found"', FINISHED),
        ('handBack("your turn")\nraise interrupt("?")', "[t finished. Tool call rejected: no."),
        ('return failure("x")', "[t stopped before finishing: x]\nIts work so far is in the"),
    ],
)
async def test_the_message_that_hands_back(server, ending, message):
    server.script(calls(Call("t")))
    await run(using(handoff(ending)), handler=lambda _: reject("no"))
    role, content = server.requests[2].turns[-1]
    assert role == "user"
    assert content.startswith(message)


async def test_handoffs_run_last_and_in_order(server):
    server.script(calls(Call("t"), Call("plain"), Call("second")))
    source = """
        def plain() {
          handBack("ignored")
          return "plain result"
        }
        node main() { llm("go", tools: [t, plain, t.rename("second")]) }
    """
    await run(handoff() + source)
    assert [content for _, content in server.requests[-1].turns] == [
        *("go", None, "plain result", "inner", "ok", FINISHED, "inner", "ok"),
        FINISHED.replace("[t", "[second"),
    ]


async def test_a_handoff_that_a_guard_stops_says_so(server):
    server.script(calls(Call("t")))
    source = """
        node main() {
          const stopped = guard(cost: 0.00004) { return llm("go", tools: [t]) }
          llm("next")
        }
    """
    await run(handoff() + source, handler=lambda _: reject())
    turns = server.requests[-1].turns
    assert "system" not in dict(turns)
    assert turns[-2][1].startswith("[t stopped before finishing: Guard exceeded its cost budget")


async def test_end_turn_makes_the_value_the_answer(server):
    server.script(calls(Call("t")))
    result = await run("""
        def t() {
          endTurn()
          return "direct"
        }
        node main() {
          endTurn()
          const answer = llm("go", tools: [t])
          return [answer, lastReply()?.content, llm("next")]
        }
    """)
    assert result == ["direct", "direct", "ok"]
    assert server.requests[1].turns[2:4] == [("tool", "direct"), ("assistant", "direct")]


@pytest.mark.parametrize(
    ("ending", "count"),
    [
        ('return failure("x")', 1),
        ("return 5", 1),
        ('return "direct"', 2),
        ('attachToReply(image("data:image/png;base64,aGk="))\nreturn "direct"', 1),
    ],
    ids=["failed", "not text", "not alone", "attachment"],
)
async def test_the_turn_goes_on_despite_end_turn(server, ending, count):
    server.script(calls(*[Call("t")] * count))
    assert await run(using(f"def t() {{\nendTurn()\n{ending}\n}}")) == "ok"


@pytest.mark.parametrize(("value", "answer"), [("{ n: 1 }", 1), ('"text"', 2)])
async def test_end_turn_needs_the_output_type(server, value, answer):
    server.script(calls(Call("t")), json.dumps({"response": {"n": 2}}))
    result = await run(f"""
        def t() {{
          endTurn()
          return {value}
        }}
        node main(): {{ n: number }} {{ return llm("go", tools: [t]) }}
    """)
    assert result == {"n": answer}


async def test_a_handoff_ends_the_turn_even_beside_other_calls(server):
    server.script(calls(Call("t"), Call("plain")), "notes")
    source = """
        def plain() { return 1 }
        node main() { return [llm("go", tools: [t, plain]), llm("next")] }
    """
    ending = 'handBack("ignored")\nendTurn()\nreturn "found"'
    assert await run(handoff(ending) + source) == ["found", "ok"]
    contents = [content for _, content in server.requests[-1].turns]
    assert contents == ["go", None, "1", "inner", "notes", "found", "next"]


@pytest.mark.parametrize(("scope", "answer"), [("llm", "ok"), ("turn", "<direct>")])
async def test_the_scope_of_end_turn(server, scope, answer):
    server.script(calls(Call("t")), calls(Call("leaf")))
    tools = f"""
        def leaf() {{
          endTurn("{scope}")
          return "direct"
        }}
        def t() {{ return "<${{llm("inner", tools: [leaf])}}>" }}
    """
    assert await run(using(tools)) == answer
