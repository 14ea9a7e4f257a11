"""An answer that is refused, missing or incomplete is never taken for a good one."""

import pytest

from agency_runtime import Failure
from tests.support.agents import run
from tests.support.model_server import Call, Say, calls

pytestmark = pytest.mark.anyio

QUERIES = """
    let runs = 0
    def readOnly(sql: string): Result<string> {
      runs += 1
      return if sql.startsWith("SELECT") then success(sql) else failure("only SELECT")
    }
    @validate(readOnly)
    type Query = string
"""
DROP, SELECT = '{"response": "DROP TABLE t"}', '{"response": "SELECT 1"}'


@pytest.mark.parametrize("bang", ["", "!"])
@pytest.mark.parametrize("retries", [0, 2])
async def test_a_value_refused_on_the_last_try_is_a_failure(server, bang, retries):
    server.script(*[DROP] * (retries + 1))
    error, runs = await run(f"""{QUERIES}
        node main() {{
          const query: Query{bang} = llm("a", validationRetries: {retries})
          return [match (query) {{ failure(error) => error, _ => null }}, runs]
        }}
    """)
    assert "only SELECT" in error
    assert runs == len(server.requests) == retries + 1


@pytest.mark.parametrize("retries", [1, 3])
async def test_validators_run_once_a_reply(server, retries):
    server.script(DROP, SELECT)
    assert await run(f"""{QUERIES}
        def ask(): Query! {{ return llm("a", validationRetries: {retries}) }}
        node main() {{ return [ask() catch null, runs] }}
    """) == ["SELECT 1", 2]


async def test_a_tools_value_that_ends_the_turn_is_validated(server):
    server.script(calls(Call("draft", "{}")))
    assert await run(f"""{QUERIES}
        def draft(): string {{
          endTurn()
          return "DROP TABLE t"
        }}
        node main() {{
          const query: Query = llm("a", tools: [draft])
          return [isFailure(query), runs]
        }}
    """) == [True, 1]


@pytest.mark.parametrize(
    ("keywords", "type", "good", "bad"),
    [
        ("maximum: 10", "number", "10", "10.5"),
        ("minimum: 1", "number | null", "null", "0"),
        ("exclusiveMaximum: 10", "number", "9", "10"),
        ("exclusiveMinimum: 0", "number | string", '"a"', "0"),
        ("multipleOf: 0.01", "number", "19.99", "19.999"),
        ("minLength: 2", "string", '"ab"', '"😀"'),
        ("maxLength: 2", "string", '"😀😀"', '"abc"'),
        ('pattern: "^a+$"', "string", '"aa"', '"ab"'),
        ("minItems: 1", "number[]", "[1]", "[]"),
        ("maxItems: 1", "number[]", "[1]", "[1, 2]"),
        ("uniqueItems: true", "any[]", "[1, true]", "[{ a: 1, b: 2 }, { b: 2, a: 1 }]"),
        ("maxProperties: 1", "Record<string, number>", "{ a: 1 }", "{ a: 1, b: 2 }"),
        ('enum: ["a", "b"]', "string", '"a"', '"c"'),
    ],
)
async def test_a_bound_is_enforced(keywords, type, good, bad):
    assert await run(f"""
        @jsonSchema({{ {keywords} }})
        type Bounded = {type}
        def check(value: any) {{
          const checked: {{ items: Bounded[] }}! = {{ items: [value] }}
          return [isSuccess(checked), value is Bounded]
        }}
        node main() {{ return [check({good}), check({bad})] }}
    """) == [[True, True], [False, False]]


async def test_a_field_replaces_the_bound_of_its_alias_and_the_model_is_corrected(server):
    server.script(*(f'{{"response": {{"n": {n}}}}}' for n in (21, 0, 20)))
    assert await run("""
        @jsonSchema({ minimum: 1, maximum: 10 })
        type Small = number
        type Order = {
          @jsonSchema({ maximum: 20 })
          n: Small
        }
        node main() {
          const order: Order! = llm("a", validationRetries: 2)
          return order catch null
        }
    """) == {"n": 20}
    assert "expected 21 to be <= 20 (maximum)" in server.requests[1].turns[-1][1]


@pytest.mark.parametrize("type", ["boolean", "number!", "string[]", '"a" | "b"', "string | null"])
async def test_a_blank_prompt_is_a_failure_unless_text_is_wanted(server, type):
    assert await run(f'const answer: {type} = llm(" ")\nreturn isFailure(answer)') is True
    assert server.requests == []


@pytest.mark.parametrize("stream", ["false", "true"])
@pytest.mark.parametrize(
    ("reason", "text", "limit", "problem"),
    [
        ("length", "Once upon", "", "token limit"),
        ("length", " ", ", maxTokens: 5", "token limit"),
        ("length", "Once upon", ", maxTokens: 5", None),
        ("content_filter", "Once upon", "", "content filter"),
        ("content_filter", "", ", maxTokens: 5", "content filter"),
        ("stop", "", "", None),
    ],
)
async def test_text_that_was_cut(server, stream, reason, text, limit, problem):
    server.script(Say(text, finish_reason=reason))
    answer, why = await run(
        f'const answer = llm("a", stream: {stream}{limit})\n'
        "return [answer, lastReply()?.finishReason]"
    )
    assert why == reason
    if problem:
        assert isinstance(answer, Failure) and problem in answer.error
    else:
        assert answer == text


async def test_a_number_that_a_filter_cut_is_a_failure(server):
    server.script(Say("12", finish_reason="content_filter"))
    assert await run('const n: number = llm("a")\nreturn isFailure(n)') is True
