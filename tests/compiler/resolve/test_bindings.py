from agencyc import resolve as r
from agencyc.syntax import nodes as n


def resolved(main, **others):
    sources = {"main.agency": main} | {f"{name}.agency": text for name, text in others.items()}
    program, diagnostics = r.resolve(["main.agency"], r.Loader(sources.get))
    assert [d.message for d in diagnostics if d.is_error] == []
    return program.modules["main.agency"]


def uses(module, name):
    return [
        module.bindings[node]
        for node in n.walk(module.syntax)
        if isinstance(node, n.Name) and node.text == name
    ]


def test_a_variable_belongs_to_its_whole_function():
    module = resolved("def f(a) { if (a) { let x = 1 } else { let x = 2 }\n return x }")
    (x,) = uses(module, "x")
    assert (x.kind, x.writes, x.scope.kind) == ("local", 2, "def")


def test_a_block_has_its_own_locals_and_reaches_the_enclosing_ones():
    module = resolved("""
        def f(step) {
          let total = 0
          const inner = 1
          map([1]) as item { const inner = item\n total = inner + step }
          return inner
        }""")
    in_block, outside = uses(module, "inner")
    assert in_block is not outside
    assert [v.name for v in in_block.scope.writes] == ["total"]
    assert [v.name for v in in_block.scope.reads] == ["step"]


def test_binders_of_arms_and_comprehensions_do_not_leak():
    module = resolved("""
        def f(x) {
          const doubled = [x * 2 for x in [1]]
          match (doubled) { [x] => print(x)\n _ => print(0) }
          return x
        }""")
    assert [use.kind for use in uses(module, "x")] == ["binder", "binder", "parameter"]


def test_a_callback_sees_the_global_and_not_the_local():
    module = resolved("""
        const seen = []
        node main() {
          const seen = 1
          callback("onNodeEnd") as data { print(seen) }
        }""")
    assert [use.kind for use in uses(module, "seen")] == ["global"]


def test_a_variable_named_after_the_function_that_sets_it():
    module = resolved('node main() { const input = input("?")\n return input }')
    assert [type(use) for use in uses(module, "input")] == [r.StdFunction, r.Variable]


def test_arms_of_a_parallel_that_declare_one_name_do_not_share_it():
    module = resolved("""
        node main() {
          parallel {
            seq { for (i in [1]) { print(i) } }
            seq { for (i in [2]) { print(i) } }
          }
        }""")
    first, second = uses(module, "i")
    assert first is not second


def test_imports_are_followed_through_aliases_and_re_exports():
    module = resolved(
        'import { b as c } from "./mid.agency"\nimport * as all from "./mid.agency"\n'
        "node main() { c()\n all.b() }",
        mid='export * from "./low.agency"',
        low='export { a as b } from "./deep.agency"',
        deep="export def a() { return 1 }",
    )
    (definition,) = uses(module, "c")
    assert (definition.name, definition.module.path) == ("a", "deep.agency")
    (member,) = [node for node in n.walk(module.syntax) if isinstance(node, n.Member)]
    assert module.bindings[member] is definition


def test_a_default_import_is_the_export_of_that_name_or_else_the_module():
    module = resolved(
        'import greet from "./a.agency"\nimport other from "./a.agency"',
        a="export def greet() { return 1 }",
    )
    assert [type(b) for b in module.imported.values.values()] == [r.Definition, r.Namespace]


def test_modules_that_import_each_other_are_a_cycle():
    module = resolved(
        'import { b } from "./b.agency"\nexport def a() { return b() }',
        b='import { a } from "./main.agency"\nexport def b() { return a() }',
    )
    assert {member.path for member in module.cycle} == {"main.agency", "b.agency"}


def names(steps):
    return [variable.name for step in steps for variable in step.variables]


def test_start_up_follows_calls_to_any_depth():
    module = resolved("""
        static const excited = outer() + "!"
        static const viaValue = held()
        static const held = last
        def outer() { return inner() }
        def inner() { return greeting }
        def last() { return ending }
        static const greeting = "hi"
        static const ending = "."
        const b = a + 1
        const a = 1""")
    assert names(module.statics) == ["greeting", "excited", "held", "ending", "viaValue"]
    assert names(module.top_level) == ["a", "b"]


def test_a_function_that_is_only_stored_does_not_reorder_globals():
    module = resolved("const tools = [f]\nconst x = 1\ndef f() { return [x, tools] }")
    assert names(module.top_level) == ["tools", "x"]


def test_start_up_work_is_inherited_through_imports():
    module = resolved(
        'import { f } from "./mid.agency"\nimport { g } from "./idle.agency"',
        mid='export { f } from "./deep.agency"',
        deep="let count = 0\nexport def f() { return count }",
        idle="export def g() { return 1 }",
    )
    assert [other.path for other in module.start_up_dependencies] == ["mid.agency"]


def test_a_long_chain_of_imports_needs_no_recursion():
    others = {f"m{i}": f'export {{ f }} from "./m{i + 1}.agency"' for i in range(1500)}
    module = resolved('import { f } from "./m0.agency"', **others, m1500="export def f() { }")
    assert module.imported.values["f"].module.path == "m1500.agency"
