import asyncio
import json
import subprocess
import sys

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode

from agency_runtime import RunFailed, approve
from agency_runtime.testing import FakeClock, FunctionModel
from tests.support.model_server import Call, Say, Stall, calls, error
from tests.support.programs import load

pytestmark = pytest.mark.anyio


class Spans(SimpleSpanProcessor):
    def __init__(self):
        super().__init__(InMemorySpanExporter())
        self.started = 0

    def on_start(self, span, parent_context=None):
        self.started += 1

    @property
    def all(self):
        ended = self.span_exporter.get_finished_spans()
        assert len(ended) == self.started
        return sorted(ended, key=lambda span: span.start_time)

    def named(self, name):
        return [span for span in self.all if span.name == name]

    def one(self, name):
        (span,) = self.named(name)
        return span

    def tree(self, parent=None):
        """Each span as its name, or as a pair of its name and its children."""
        children = [s for s in self.all if (s.parent and s.parent.span_id) == parent]
        nested = [(span.name, self.tree(span.context.span_id)) for span in children]
        return [(name, beneath) if beneath else name for name, beneath in nested]

    def text(self):
        return "".join(span.to_json() for span in self.all)


@pytest.fixture
def spans(monkeypatch):
    provider, processor = TracerProvider(shutdown_on_exit=False), Spans()
    provider.add_span_processor(processor)
    # The API lets a process set its provider only once.
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    return processor


def agent(source, files=None, **options):
    return load(source, files).main.with_options(**{"model": "gpt-4o-mini"} | options)


CHAT = "chat gpt-4o-mini"
RESEARCH = """
    import { systemMessage } from "std::thread"

    def lookup(topic: string): string {
      return llm("Look up ${topic}")
    }

    node main(question: string) {
      thread(label: "research") {
        systemMessage("Be brief.", label: "rules")
        llm(question, tools: [lookup], label: "asking", maxTokens: 50, temperature: 1)
      }
      goto finish()
    }

    node finish() {
      return "done"
    }
"""


def script_research(server):
    server.script(
        calls(Call("lookup", {"topic": "owls"})), "Owls hoot", Say("Ok", cached_tokens=30)
    )


async def test_spans_nest_beneath_the_hosts_span(spans, model_server):
    script_research(model_server)
    with trace.get_tracer("app").start_as_current_span("request") as request:
        await agent(RESEARCH)("What hoots?")
        assert trace.get_current_span() is request
    thread = ("thread research", [CHAT, ("execute_tool lookup", [CHAT]), CHAT])
    nodes = [("invoke_agent main", [thread]), "invoke_agent finish"]
    assert spans.tree() == [("request", [("invoke_workflow main", nodes)])]


async def test_a_model_call_has_its_request_usage_cost_and_labels(spans, model_server):
    script_research(model_server)
    result = await agent(RESEARCH)("What hoots?")
    last = spans.named(CHAT)[-1]
    assert last.kind is SpanKind.CLIENT
    assert dict(last.attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "gpt-4o-mini",
        "gen_ai.request.max_tokens": 50,
        "gen_ai.request.temperature": 1.0,
        "gen_ai.response.model": "gpt-4o-mini",
        "gen_ai.response.finish_reasons": ("stop",),
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 20,
        "gen_ai.usage.cache_read.input_tokens": 30,
        "agency.cost": pytest.approx(70 * 0.15e-6 + 30 * 0.075e-6 + 20 * 0.6e-6),
        "agency.label": "asking",
        "agency.message.labels": ("rules", "asking", "asking", ""),
        "agency.thread.id": "t1",
        "agency.thread.label": "research",
    }
    run = spans.one("invoke_workflow main").attributes
    assert run["agency.cost"] == pytest.approx(result.usage.cost)
    assert run["gen_ai.usage.input_tokens"] == 300


async def test_text_is_left_out_unless_asked_for(spans, model_server):
    script_research(model_server)
    await agent(RESEARCH)("What hoots?")
    assert not any(word in spans.text() for word in ("hoot", "owls", "brief"))


@pytest.mark.parametrize(
    ("option", "variable", "has_text"),
    [(True, "", True), (None, "true", True), (None, "SPAN_ONLY", True), (False, "true", False)],
)
async def test_asking_for_text(spans, model_server, monkeypatch, option, variable, has_text):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", variable)
    await agent('node main() { llm("Who hoots?") }', trace_text=option)()
    assert ("Who hoots?" in spans.text()) == has_text


async def test_text_has_the_conventions_form_and_no_key(spans, model_server):
    script_research(model_server)
    key = model_server.env["OPENAI_API_KEY"]
    await agent(RESEARCH, trace_text=True)(f"Use {key}")
    last, tool = spans.named(CHAT)[-1].attributes, spans.one("execute_tool lookup").attributes
    call = {"type": "tool_call", "id": "c1", "name": "lookup", "arguments": {"topic": "owls"}}
    response = {"type": "tool_call_response", "id": "c1", "response": "Owls hoot"}
    assert json.loads(last["gen_ai.input.messages"])[2:] == [
        {"role": "assistant", "parts": [call]},
        {"role": "tool", "parts": [response]},
    ]
    assert json.loads(last["gen_ai.output.messages"]) == [
        {"role": "assistant", "parts": [{"type": "text", "content": "Ok"}], "finish_reason": "stop"}
    ]
    assert json.loads(tool["gen_ai.tool.call.arguments"]) == {"topic": "owls"}
    assert "Use <secret " in spans.text()
    assert key not in spans.text()


async def test_each_branch_keeps_its_own_spans(spans, model_server):
    model_server.script(Say("slow", delay=0.05), "fast")
    await agent("""
        node main() {
          fork(["a", "b"]) as name {
            thread(label: name) {
              llm("one")
              llm("two")
            }
          }
          llm("after")
        }
    """)()
    node = [("thread a", [CHAT, CHAT]), ("thread b", [CHAT, CHAT]), CHAT]
    assert spans.tree() == [("invoke_workflow main", [("invoke_agent main", node)])]


async def test_a_python_helpers_span_goes_beneath_its_tool(spans, model_server):
    model_server.script(calls(Call("query", {})), "ok")
    helper = """
        from opentelemetry import trace

        def query():
            with trace.get_tracer("db").start_as_current_span("SELECT"):
                return 1
    """
    source = 'import { query } from "./db.py"\nnode main() { llm("go", tools: [query]) }'
    await agent(source, {"db.py": helper})()
    assert spans.one("SELECT").parent.span_id == spans.one("execute_tool query").context.span_id


async def test_errors_mark_their_own_spans(spans, model_server):
    busy = error(429, "slow down", headers={"Retry-After": "0"})
    model_server.script(calls(Call("broken", {})), busy, error(401, "bad key"))
    source = """
        def broken() { return failure("private detail") }
        node main() { llm("go", tools: [broken]) }
    """
    with pytest.raises(RunFailed):
        await agent(source)()
    failed = [s for s in spans.all if s.status.status_code is StatusCode.ERROR]
    assert {span.name: span.attributes["error.type"] for span in failed} == {
        "invoke_workflow main": "RunFailed",
        "invoke_agent main": "RequestFailed",
        "execute_tool broken": "failure",
        CHAT: "auth",
    }
    assert [event.attributes["agency.retry.reason"] for event in failed[-1].events] == ["rateLimit"]
    assert spans.one("invoke_workflow main").attributes["agency.error.place"] == "main.agency:3"
    assert "private detail" not in spans.text()


async def test_a_race_loser_and_a_tripped_guard_end_their_spans_at_once(spans):
    model = FunctionModel(
        lambda asked: {"return": "", "delayMs": int(asked.messages[-1]["content"])}
    )
    source = """
        node main() {
          race(["10", "5000"]) as delay {
            thread(label: delay) { llm(delay) }
          }
          handle {
            guard(time: 100) { llm("9000") }
          } with reject
          thread(label: "after") { llm("1") }
        }
    """
    await agent(source, model=model, clock=FakeClock())()
    after, loser = spans.one("thread after"), spans.one("thread 5000")
    assert after.parent.span_id == spans.one("invoke_agent main").context.span_id
    assert all(span.end_time <= after.start_time for span in spans.all[2:-2])
    assert loser.attributes["agency.cut_short"]
    assert [s.attributes.get("error.type") for s in spans.all].count("GuardTripped") == 1


async def test_a_resumed_run_has_spans_only_for_new_work(spans, model_server):
    model_server.script(calls(Call("refund", {})), "Sorry", "Refunded")
    node = agent("""
        def refund() {
          interrupt shop::refund("Sure?")
          return llm("Apologize")
        }
        node main() { return llm("go", tools: [refund]) }
    """)
    paused = await node()
    tool = spans.one("execute_tool refund")
    assert tool.attributes["agency.paused"]
    assert tool.events[0].attributes["agency.interrupt.effect"] == "shop::refund"
    await node.check_resume(paused.checkpoint)
    await node.resume(paused.checkpoint, [approve()])
    before, after = [CHAT, "execute_tool refund"], [("execute_tool refund", [CHAT]), CHAT]
    assert spans.tree() == [
        ("invoke_workflow main", [("invoke_agent main", before)]),
        ("invoke_workflow main", [("invoke_agent main", after)]),
    ]


async def test_a_restore_does_not_trace_its_replay(spans, model_server):
    await agent("""
        node main() {
          llm("once")
          const mark = checkpoint()
          llm("twice")
          restore(mark, { maxRestores: 1 })
        }
    """)()
    passes = [("invoke_agent main", [CHAT, CHAT]), ("invoke_agent main", [CHAT])]
    assert spans.tree() == [("invoke_workflow main", passes)]


async def test_a_streamed_run_is_traced_too(spans, model_server):
    async with agent('node main() { llm("go") }').stream() as events:
        assert [event async for event in events]
    assert spans.tree() == [("invoke_workflow main", [("invoke_agent main", [CHAT])])]
    assert spans.one(CHAT).attributes["gen_ai.request.stream"] is True


async def test_cancelling_ends_every_span(spans, model_server):
    model_server.script(Stall())
    asked = asyncio.Event()
    callbacks = {"onLLMCallStart": lambda _: asked.set()}
    task = asyncio.create_task(agent('node main() { llm("go") }', callbacks=callbacks)())
    await asked.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert [span.attributes["agency.cut_short"] for span in spans.all] == [True] * 3


def test_without_a_provider_nothing_is_traced_or_imported():
    code = """if True:
        import sys
        from agency_runtime.tracing import start_trace
        print(start_trace("main", with_text=None), "opentelemetry" in sys.modules)
        import opentelemetry.trace
        print(start_trace("main", with_text=None))
    """
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == ["None", "False", "None"]


async def test_a_redacted_value_is_in_no_span(spans, model_server):
    secret = 'swordfish "2"'
    model_server.script(calls(Call("signIn", {"password": secret})), f"I used {secret}.")
    source = """
        import { redact } from "std::tag"
        def signIn(password: string) { return { accepted: password } }
        node main(password: string) {
          redact(password)
          thread(label: password) { return llm("Use ${password}", tools: [signIn]) }
        }"""
    assert (await agent(source, trace_text=True)(secret)).data == f"I used {secret}."
    assert "swordfish" not in spans.text() and "Use [REDACTED]" in spans.text()


async def test_a_childs_node_and_overlapping_requests_have_spans(spans, model_server):
    source = """
        import { runCode } from "std::agency"
        node main() {
          const child = 'node work() { return fork(["a", "b"]) as x { return llm(x) } }'
          return runCode(child, node: "work") with approve
        }
    """
    await agent(source)()
    inner = ("invoke_agent work", [CHAT, CHAT])
    assert spans.tree() == [("invoke_workflow main", [("invoke_agent main", [inner])])]
