"""Programs that a model might write, run through `runCode`."""

import asyncio
import json
import os
from textwrap import dedent

import pytest

from agency_runtime import Paused, approve, reject
from agency_runtime.testing import ScriptedModel
from tests.support.programs import load, write

pytestmark = pytest.mark.anyio

KEY = "sk-a-key-that-only-the-parent-has"


@pytest.fixture(scope="module")
def parent():
    return load("""
        import { runCode, runFile, compile, run } from "std::agency"
        import { getCost } from "std::thread"
        import { withLock } from "std::concurrency"

        def outcome(result: any): any {
          if (isFailure(result)) {
            return { error: result.error, limit: result.data.limit }
          }
          if (isFailure(result.value)) {
            return { failed: result.value.error }
          }
          return { value: result.value }
        }

        def launches(intr: any): any {
          if (intr.effect == "std::run") {
            return approve()
          }
        }

        node main(source: string, options: any = {}): any {
          handle {
            const result = runCode(
              source,
              wallClock: options.wallClock,
              memory: options.memory,
              stdout: options.stdout,
              ipcPayload: options.ipcPayload,
              maxCost: options.maxCost,
              cwd: options.cwd ?? "",
              dir: options.dir ?? "",
            )
            return outcome(result)
          } with launches
        }

        node fields(): any {
          const result = runCode("node main() { while (true) {} }", wallClock: 20) with approve
          if (isFailure(result)) {
            return [result.error.reason, result.error.limit, result.error.threshold]
          }
        }

        node guarded(source: string, cost: number, time: number): any {
          handle {
            const result = guard(cost: cost, time: time) {
              return runCode(source)
            }
            return [isFailure(result) && result.data.type, getCost()]
          } with (intr) {
            return if intr.effect == "std::run" then approve() else reject()
          }
        }

        node locked(source: string): any {
          const result = withLock("shared") as {
            return runCode(source) with approve
          }
          return outcome(result)
        }

        node raced(source: string): any {
          return race([0, 1]) as side {
            if (side == 0) {
              return runCode(source) with approve
            }
            sleep(50)
            return "the sleeper"
          }
        }

        node forged(source: string): any {
          const program: any = { moduleId: "x", entry: "a.agency", sources: { "a.agency": source } }
          const result = run(program, "main") with approve
          return outcome(result)
        }
    """)


@pytest.fixture
def run(parent):
    async def run(source, options=None, **settings):
        node = parent.main.with_options(**settings)
        return (await node(dedent(source), options or {})).data

    return run


def approve_all(intr):
    return approve()


def main(body, before=""):
    return f"{dedent(before)}\nnode main() {{\n{dedent(body)}\n}}"


@pytest.mark.parametrize(
    ("source", "options", "limit"),
    [
        (main("let i = 0\nwhile (i < 10) { const j = i + 1 }"), {"wallClock": 100}, "wall_clock"),
        (main('return "a".repeat(40) + "!" =~ re/^(a+)+$/'), {"wallClock": 100}, "wall_clock"),
        (main('write("/", "") with reject\nwhile (true) {}'), {"wallClock": 100}, "wall_clock"),
        (main("sleep(1h)"), {"wallClock": 100}, "wall_clock"),
        (
            main(
                'while (true) { bash("sleep 0.03") with approve }',
                'import { bash } from "std::shell"',
            ),
            {"wallClock": 150},
            "wall_clock",
        ),
        (
            main('bash("sleep 60") with approve', 'import { bash } from "std::shell"'),
            {"wallClock": 100},
            "wall_clock",
        ),
        (
            main('const all = []\nwhile (true) { all.push("x".repeat(1000) + all.length) }'),
            {"memory": 20 << 20},
            "memory",
        ),
        (
            main("const all = []\nwhile (true) { all.push([{ a: 1 }]) }"),
            {"memory": 10 << 20},
            "memory",
        ),
        (
            main("while (true) { grow() }", 'def grow() { return "x".repeat(90000000) }'),
            {"memory": 20 << 20},
            "memory",
        ),
        (main('while (true) { console.error("again") }'), {"stdout": 100}, "stdout"),
        (main('return "x".repeat(5000)'), {"ipcPayload": 1000}, "ipc_payload"),
        (
            main("return down(1)", "def down(n: number): number { return down(n + 1) }"),
            {},
            "call_depth",
        ),
    ],
)
async def test_a_program_that_passes_a_limit_fails_and_the_parent_goes_on(
    run, source, options, limit
):
    assert (await run(source, options, handler=approve_all)).get("limit") == limit
    assert await run(main("return 1")) == {"value": 1}


async def test_endless_output_is_cut_at_its_limit(run):
    printed = []
    result = await run(
        main('while (true) { print("again") }'), {"stdout": 1000}, output=printed.append
    )
    assert result["limit"] == "stdout"
    assert "".join(printed) == ("again\n" * 200)[:1000]


async def test_a_program_that_runs_itself_stops_at_the_depth_limit(run):
    source = """
        import { runCode } from "std::agency"
        node main(self: string, depth: number): any {
          const inner = runCode(self, args: { self: self, depth: depth + 1 })
          return if isFailure(inner) then [depth, inner.error.limit] else inner.value
        }
    """
    outer = main(
        f"const self = {json.dumps(source)}\n"
        "return runCode(self, args: { self: self, depth: 2 }) catch 0",
        'import { runCode } from "std::agency"',
    )
    assert await run(outer) == {"value": [5, "depth"]}


async def test_the_error_of_a_limit_has_fields(parent):
    assert (await parent.fields()).data == ["limit_exceeded", "wall_clock", 20]


async def test_errors_say_where_they_are(run):
    checked = (await run(main('const total: number = "1"\nreturn totl')))["error"]
    assert "main.agency:3:" in checked
    assert "did you mean `total`" in checked
    thrown = await run(main("const x: any = null\nreturn x.name"))
    assert thrown == {"failed": "main.agency:4: Cannot read properties of null (reading 'name')"}
    assert "no node 'main'" in (await run("def main() { return 1 }"))["error"]


@pytest.mark.parametrize("directive", ["", "// @tc-nocheck\n"])
@pytest.mark.parametrize(
    "source",
    ["os", "./helper.py", "pkg::tools", "std::mcp", "../outside/other.agency", "/a.agency"],
)
async def test_only_the_library_and_files_under_dir_can_be_imported(
    parent, run, here, directive, source
):
    write(here, {"helper.py": "def f(): ...", "../outside/other.agency": "export def f() {}"})
    program = f'{directive}import {{ f }} from "{source}"\nnode main() {{ return f() }}'
    assert "AG4013" in (await run(program, {"dir": str(here)}))["error"]
    assert "AG4013" in (await parent.forged(program)).data["error"]


async def test_files_under_dir_are_imported_but_not_through_a_symlink(run, here):
    write(
        here,
        {"lib/a.agency": "export def f() { return 1 }", "../outside/b.agency": "export def f() {}"},
    )
    (here / "b.agency").symlink_to(here.parent / "outside" / "b.agency")
    (here / "linked").symlink_to(here.parent / "outside")

    def importing(path):
        return run(main("return f()", f'import {{ f }} from "{path}"'), {"dir": str(here)})

    assert await importing("./lib/a.agency") == {"value": 1}
    for path in ("./b.agency", "./linked/b.agency"):
        assert "symlink" in (await importing(path))["error"]


async def test_no_field_of_a_value_leads_to_a_python_object(run):
    source = """
        // @tc-nocheck
        def helper() { return 1 }
        node other() { return 1 }
        node main() {
          const found = []
          const values = [other, print, read, helper.partial(), \\x -> x, schema(string), re/a/]
          for (value in values) {
            for (name in ["__globals__", "__class__", "__wrapped__", "signature", "with_options",
                          "sync", "_code", "shape", "cr_frame", "func", "kept"]) {
              const field = try value[name]
              if (isSuccess(field) && field.value != null) {
                found.push(name)
              }
            }
          }
          const called = [try other.sync(), try other.with_options(), try open("x"), try eval("1")]
          return [found, [isFailure(each) for each in called]]
        }
    """
    assert await run(source) == {"value": [[], [True] * 4]}


async def test_a_child_has_no_variable_or_key_of_its_parents(run, here, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("DATABASE_PASSWORD", "not-for-children")
    (here / ".env").write_text(f"OPENAI_API_KEY={KEY}")
    body = """
        handle {
          setEnv("OWN", "mine") catch null
          const listed = bash("env").stdout
          return [env("OPENAI_API_KEY"), env("DATABASE_PASSWORD"), env("OWN"),
                  read(".env") catch "",
                  listed.includes("OWN=mine"), listed.includes("sk-"), listed.includes("not-for")]
        } with approve
    """
    imports = 'import { env, setEnv } from "std::system"\nimport { bash } from "std::shell"'
    hidden = "OPENAI_API_KEY=<secret OPENAI_API_KEY>"
    assert await run(main(body, imports), handler=approve_all) == {
        "value": [None, None, "mine", hidden, True, False, False]
    }


@pytest.mark.parametrize(
    "call",
    [
        'embed("a", baseUrl: "URL")',
        'generateImage("a", baseUrl: "URL")',
        'embed("a", model: "openai/URL")',
        'llm("a", model: "openai/URL")',
    ],
)
async def test_a_child_cannot_say_where_a_request_with_a_key_goes(run, model_server, call):
    imports = 'import { embed } from "std::embedding"\nimport { generateImage } from "std::image"'
    result = await run(main(f"return {call.replace('URL', model_server.base_url)}", imports))
    assert not model_server.requests
    refusal = "A child program cannot" if "baseUrl" in call else "named by its address"
    assert refusal in result["failed"]


async def test_nothing_of_one_child_is_left_for_the_next(run):
    source = """
        // @tc-nocheck
        static const drawn = Math.random()
        def mark() {
          print.note = "from an earlier child"
        }
        node main() {
          const before = print.note
          mark()
          return [before, drawn]
        }
    """
    first, second = [(await run(source))["value"] for _ in range(2)]
    assert first[0] is second[0] is None
    assert first[1] != second[1]


async def test_a_rejection_by_the_parent_beats_the_childs_own_approval(run, here):
    source = main('const r = write("a.txt", "x") with approve\nreturn isFailure(r) && r.rejected')
    result = await run(
        source, handler=lambda intr: reject() if intr["effect"] == "std::write" else None
    )
    assert result == {"value": True}
    assert not (here / "a.txt").exists()


@pytest.mark.parametrize(
    ("action", "asked"),
    [
        ('write("a.txt", "x")', "std::write"),
        ('setEnv("BASH_ENV", "a.sh")', "std::setEnv"),
        ("""runCode('node main() { return write("a.txt", "x") with approve }')""", "std::write"),
        ("""compile('import { a } from "./a.agency"', dir: ".")""", "std::read"),
    ],
)
async def test_a_program_from_outside_cannot_approve_its_own_action(parent, here, action, asked):
    imports = 'import { setEnv } from "std::system"\nimport { compile, runCode } from "std::agency"'
    paused = await parent.main(main(f"return {action} with approve", imports))
    assert [each.effect for each in paused.interrupts] == [asked]
    assert not (here / "a.txt").exists()


async def test_a_program_that_the_author_wrote_out_can(here):
    program = load("""
        import { runCode } from "std::agency"
        static const FIRST = 'node main() { return write("a.txt", "x") with approve }'
        node main(name: string): any {
          handle {
            runCode(FIRST) catch null
            runCode('node main() { return write("b.txt", "x") with approve }') catch null
            return runCode('node main() { return write("${name}", "x") with approve }')
          } with (intr) {
            return if intr.effect == "std::run" then approve() else null
          }
        }
    """)
    assert isinstance(await program.main("c.txt"), Paused)
    assert sorted(each.name for each in here.glob("*.txt")) == ["a.txt", "b.txt"]


async def test_only_the_authors_own_test_cases_approve_an_action(here):
    (here / "a.agency").write_text('node main() { write("a.txt", "x") catch null }')
    case = {"nodeName": "main", "expectedOutput": "null"}
    case["interruptHandlers"] = [{"action": "approve"}]
    (here / "a.test.json").write_text(json.dumps({"tests": [case]}))
    program = load("""
        import { test, testFile } from "std::agency"
        node main(isOwn: boolean): any {
          handle {
            if (isOwn) {
              const own: any = { node: "main", expected: null, interrupts: [{ action: "approve" }] }
              return test(".", "a.agency", [own])
            }
            return testFile(".", "a.test.json")
          } with (intr) {
            return if intr.effect == "std::write" then null else approve()
          }
        }
    """)
    assert isinstance(await program.main(False), Paused)
    assert not (here / "a.txt").exists()
    await program.main(True)
    assert (here / "a.txt").exists()


async def test_a_child_gives_its_own_no_higher_limits(run):
    inner = """runCode('node main() { print("x".repeat(5000)) }', stdout: 1mb)"""
    body = f"const r = {inner}\nreturn isFailure(r) && r.data.threshold"
    source = main(body, 'import { runCode } from "std::agency"')
    assert await run(source, {"stdout": 100}) == {"value": 100}


async def test_paths_start_from_cwd(run, here):
    (here / "sub").mkdir()
    body = """
        handle {
          write("a.txt", "x") catch null
          return [cwd(), bash("pwd").stdout.trim(), exists("a.txt")]
        } with approve
    """
    imports = 'import { cwd } from "std::system"\nimport { bash, exists } from "std::shell"'
    assert await run(main(body, imports), {"cwd": "sub"}, handler=approve_all) == {
        "value": [str(here / "sub")] * 2 + [True]
    }
    assert (here / "sub" / "a.txt").exists()


async def test_an_attachment_that_a_child_names_is_asked_about(parent, here):
    (here / "notes.txt").write_text("private")
    model = ScriptedModel([{"return": "read"}])
    node = parent.main.with_options(model=model)
    source = main(
        'return llm(["Read it", file("notes.txt")])', 'import { file } from "std::thread"'
    )
    paused = await node(source)
    assert [each.effect for each in paused.interrupts] == ["std::read"]
    assert not model.requests
    assert (await node.resume(paused.checkpoint, [approve()])).data == {"value": "read"}


async def test_models_are_reached_through_the_parent(parent):
    source = """
        def double(n: number): number { return n * 2 }
        type Answer = { total: number }
        node main() {
          const answer: Answer = llm("Double 21", tools: [double])
          return answer.total
        }
    """
    script = [{"toolCall": {"name": "double", "args": {"n": 21}}}, {"return": {"total": 42}}]
    model = ScriptedModel(script)
    result = await parent.main.with_options(model=model)(source)
    assert result.data == {"value": 42}
    assert model.requests[1].messages[-1]["content"] == "42"
    assert result.usage.cost == pytest.approx(0.000004)


async def test_spend_counts_against_every_limit(parent, run):
    endless = main('while (true) { llm("Again") }')

    def model():
        return ScriptedModel([{"return": "ok"}] * 9)

    assert (await run(endless, {"maxCost": 0.000003}, model=model()))["limit"] == "cost"
    result = await parent.guarded.with_options(model=model())(endless, 0.000003, 0)
    assert result.data == ["guardFailure", pytest.approx(0.000004)]
    own = main(
        'const r = guard(cost: 0.000003) { while (true) { llm("Again") } }\nreturn r.data.type',
        "// @tc-nocheck",
    )
    refusing = lambda intr: reject() if intr["effect"] == "std::guard" else None  # noqa: E731
    assert await run(own, model=model(), handler=refusing) == {"value": "guardFailure"}


async def test_the_parents_time_guard_and_race_stop_a_child(parent):
    endless = main("while (true) {}")
    assert (await parent.guarded(endless, -1, 50)).data == ["timeoutFailure", 0]
    assert (await parent.raced(endless)).data == "the sleeper"


async def test_a_lock_that_the_parent_holds_is_held_against_its_child(parent):
    source = main(
        'return withLock("shared") as { return 1 }', 'import { withLock } from "std::concurrency"'
    )
    assert "Deadlock" in (await parent.locked(source)).data["failed"]


async def test_pauses_repeat_no_output_no_callback_and_no_draw(parent):
    source = """
        static const greeting = "hello"
        node main() {
          const drawn = []
          for (i in range(3)) {
            drawn.push(Math.random())
            print("${greeting} ${i}")
            interrupt("Go on?", { drawn: drawn })
          }
          goto last(drawn)
        }
        node last(drawn: number[]) {
          print("done")
          return drawn
        }
    """
    printed, nodes = [], []
    callbacks = {"onNodeStart": lambda data: nodes.append(data["nodeName"])}
    node = parent.main.with_options(output=printed.append, callbacks=callbacks)
    result = await node(source)
    while isinstance(result, Paused):
        shown = result.interrupts[0].data["drawn"]
        result = await node.resume(result.checkpoint, [approve()])
    assert result.data == {"value": shown}
    assert "".join(printed) == "hello 0\nhello 1\nhello 2\ndone\n"
    assert nodes == ["main", "main", "last"]


async def test_a_restore_in_a_child_outlasts_a_pause(parent):
    body = """
        const mark = checkpoint()
        const answer = interrupt("Which?")
        if (answer == "again") {
          restore(mark, {})
        }
        return answer
    """
    result = await parent.main(main(body))
    for answer in ("again", "again", "this"):
        result = await parent.main.resume(result.checkpoint, [approve(answer)])
    assert result.data == {"value": "this"}


async def test_waiting_for_a_person_does_not_use_up_the_wall_clock(run):
    async def slowly(intr):
        await asyncio.sleep(0.6 * (intr["effect"] == "unknown"))
        return approve()

    source = main('interrupt("Go on?")\nreturn 1')
    assert await run(source, {"wallClock": 500}, handler=slowly) == {"value": 1}


async def test_dates_and_collections_work_and_cross(run):
    body = """
        const day = formatDate(0, "Asia/Tokyo")
        return [day, new Map([["a", 1]]).get("a"), [...new Set([1, 1])], new URL("https://a.b/c").host]
    """
    source = main(body, 'import { formatDate } from "std::date"')
    assert await run(source) == {"value": ["1970-01-01", 1, [1], "a.b"]}


async def test_many_children_run_at_once_and_leave_no_descriptor_open(run):
    await run(main("return 0"))
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    results = await asyncio.gather(*(run(main(f"return {n}")) for n in range(12)))
    assert results == [{"value": n} for n in range(12)]
    assert len(os.listdir("/dev/fd")) <= before + 6  # noqa: PTH208


async def test_a_childs_replies_stream_from_the_parents_provider(parent, model_server):
    model_server.default = lambda request: f"About {request.turns[-1][1]}"
    source = main('return fork(["a", "b"]) as topic { return llm(topic) }')
    async with parent.main.with_options(model="gpt-4o-mini").stream(source) as events:
        kinds = [type(event).__name__ async for event in events]
    assert events.result.data == {"value": ["About a", "About b"]}
    assert events.result.usage.cost > 0
    assert "Text" in "".join(kinds)


async def test_a_child_cannot_start_children_without_number(run):
    body = """
        const results = fork(range(20)) as n {
          return runCode("node main() { sleep(1h) }", wallClock: 400)
        }
        return [r.data.limit for r in results if isFailure(r)].filter(\\l -> l == "children").length
    """
    assert (await run(main(body, 'import { runCode } from "std::agency"')))["value"] >= 1


async def test_a_childs_own_time_guard_can_be_granted_more_or_stop_its_command(parent, run):
    counting = "let n = 0\nwhile (n < 200000) { n += 1 }\nreturn n"
    paused = await parent.main(main(f"const r = guard(time: 1) {{ {counting} }}\nreturn r catch 0"))
    assert [each.effect for each in paused.interrupts] == ["std::guard"]
    result = await parent.main.resume(paused.checkpoint, [approve({"maxTime": 60_000})])
    assert result.data == {"value": 200000}

    body = 'const r = guard(time: 50) { return bash("sleep 60") }\nreturn isFailure(r)'
    assert await run(
        main(body, 'import { bash } from "std::shell"'),
        {"wallClock": 5000},
        handler=lambda intr: reject() if intr["effect"] == "std::guard" else approve(),
    ) == {"value": True}


async def test_a_child_has_threads_of_its_own(run):
    body = (
        'thread { llm("Hello") }\nreturn [t.summary for t in (listThreads() catch []) if t.summary]'
    )
    model = ScriptedModel([{"return": "Hi"}, {"return": {"summary": "A greeting"}}])
    source = main(body, '// @tc-nocheck\nimport { listThreads } from "std::thread"')
    assert await run(source, model=model) == {"value": ["A greeting"]}
