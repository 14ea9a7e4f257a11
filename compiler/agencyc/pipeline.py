"""The pure core: from sources to Python modules and diagnostics. It touches no file."""

import ast
import base64
import marshal
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace

from agencyc.check import Checked, Inferred, as_configured, check
from agencyc.diagnostics import Diagnostic, Severity
from agencyc.lower.limits import may_be_refused
from agencyc.resolve import Definition, Loader, Module, Program, reachable, resolve
from agencyc.syntax import blame_deepest, room_to_recurse
from agencyc.syntax import nodes as n

# The resolver's errors after which a program can still be lowered and run.
_SILENCEABLE = frozenset(
    {
        *("AG1001", "AG1006", "AG1009", "AG1013", "AG4001", "AG4002", "AG4003", "AG4004"),
        *("AG4005", "AG4007", "AG4012", "AG6034", "AG6037", "AG6039", "AG8015"),
    }
)

# What a statement that a repair took out of the same function may have prevented.
_OF_FLOW = frozenset({"AG2008", "AG2009", "AG2012", "AG3024", "AG5002"})


@dataclass(frozen=True, slots=True)
class CompiledModule:
    """`line_map` gives the Agency line of each Python line that has one."""

    path: str
    name: str
    code: str
    line_map: Mapping[int, int]
    prompts: str = ""
    """The table by which a paused run recognizes its `llm()` calls after an edit."""


@dataclass(slots=True)
class Compilation:
    """A program on its way through the passes. `options` is `typechecker` from `agency.json`."""

    program: Program
    options: Mapping[str, object]
    diagnostics: list[Diagnostic] = field(default_factory=list)
    checked: Checked = field(default_factory=Checked)
    modules: dict[str, CompiledModule] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return not any(diagnostic.is_error for diagnostic in self.diagnostics)


def compile_sources(
    sources: Mapping[str, str], *, options: Mapping[str, object] | None = None
) -> Compilation:
    """Compile the `.agency` files among `sources`, which maps paths to texts."""
    entries = [path for path in sources if path.endswith(".agency")]
    return compile_program(entries, Loader(sources.get), options=options)


def compile_program(
    entries: Iterable[str],
    loader: Loader,
    *,
    options: Mapping[str, object] | None = None,
    testing: bool = False,
) -> Compilation:
    """Compile `entries` and all that they import. There are modules only if there is no error."""
    compilation = resolve_program(entries, loader, options=options, testing=testing)
    modules = list(compilation.program.modules.values())
    check_modules(compilation, modules)
    lower_modules(compilation, modules)
    return compilation


def resolve_program(
    entries: Iterable[str],
    loader: Loader,
    *,
    options: Mapping[str, object] | None = None,
    testing: bool = False,
) -> Compilation:
    """The first step: parse the files and resolve their names."""
    program, diagnostics = resolve(entries, loader, testing=testing)
    return as_resolved(program, diagnostics, options or {})


def as_resolved(
    program: Program, diagnostics: Iterable[Diagnostic], options: Mapping[str, object]
) -> Compilation:
    """The compilation of a resolved program, with those of its diagnostics that are to be shown."""
    compilation = Compilation(program, options)
    diagnostics = [_placed(program, each) for each in diagnostics]
    for module in program.modules.values():
        if module.syntax.staging.holes or module.syntax.staging.expansions:
            from agencyc.templates import staging_errors

            diagnostics += staging_errors(module)
    for diagnostic in dict.fromkeys(diagnostics):
        if diagnostic.code in _SILENCEABLE:
            if kept := as_configured(diagnostic, options):
                _report(compilation, kept)
        elif not _may_follow_from_damage(program, diagnostic):
            compilation.diagnostics.append(diagnostic)
    return compilation


def check_modules(
    compilation: Compilation,
    modules: Iterable[Module],
    earlier: Mapping[Module, Inferred] | None = None,
    *,
    effects: bool = True,
) -> None:
    """The second step: check `modules` and those they import, as far as each can be checked."""
    program = compilation.program
    needed = set(reachable(modules, lambda module: module.dependencies))
    subset = {path: module for path, module in program.modules.items() if module in needed}
    try:
        with room_to_recurse():
            compilation.checked = check(
                replace(program, modules=subset), compilation.options, earlier, effects=effects
            )
            for module in subset.values():
                if any(module.syntax.staging) and module not in (earlier or ()):
                    from agencyc.templates import check_templates

                    found = check_templates(module, compilation.options)
                    compilation.checked.diagnostics += found
    except RecursionError:
        compilation.diagnostics.append(blame_deepest(each.syntax for each in subset.values()))
    for diagnostic in compilation.checked.diagnostics:
        _report(compilation, _placed(program, diagnostic))


def set_aside_templates(compilation: Compilation, named: Container[str] = ()) -> None:
    """Leave out each file with holes that was only found in a folder, and that nothing imports.

    A warning says so, since a mistyped comment can read as a hole.
    """
    modules = compilation.program.modules
    imported = {other for module in modules.values() for other in module.dependencies}
    aside = {
        path: modules.pop(path)
        for path, module in list(modules.items())
        if module.syntax.staging.holes and module not in imported and path not in named
    }
    diagnostics, compilation.diagnostics = compilation.diagnostics, []
    for each in diagnostics:
        if each.path not in aside or each.code != "AG8001":
            compilation.diagnostics.append(each)
        elif not aside[each.path].syntax.silences(each.span.line, each.code):
            message = f"{each.message}, so it is left out"
            hint = "for a comment write `//`; to say that it is meant, write `// @tc-ignore AG8001`"
            compilation.diagnostics.append(
                replace(each, severity=Severity.WARNING, message=message, hint=hint)
            )


def check_limits(compilation: Compilation, modules: Iterable[Module]) -> None:
    """In place of the last step: find what Python could not compile, in a program with no error.

    Only a module that is nested deeply, or computes in a tag or a description, has to be lowered.
    """
    for module in filter(may_be_refused, modules if compilation.ok else ()):
        compilation.diagnostics += lower_module(compilation, module)[1]


def lower_modules(compilation: Compilation, modules: Iterable[Module]) -> None:
    """The last step: fill `compilation.modules`, unless there is an error."""
    for module in modules if compilation.ok else ():
        compilation.modules[module.path], diagnostics = lower_module(compilation, module)
        compilation.diagnostics += diagnostics
    if not compilation.ok:
        compilation.modules.clear()


def lower_module(
    compilation: Compilation, module: Module
) -> tuple[CompiledModule, list[Diagnostic]]:
    """The Python for one checked module of a program with no error."""
    # A program with errors does not need this, and is answered sooner without it.
    from agencyc.lower.lowering import lower

    try:
        lowered = lower(module, compilation.checked)
    except RecursionError:
        return CompiledModule(module.path, module.name, "", {}), [blame_deepest([module.syntax])]
    compiled = CompiledModule(
        module.path, module.name, lowered.code, lowered.line_map, lowered.prompts
    )
    return compiled, [_placed(compilation.program, each) for each in lowered.diagnostics]


def _placed(program: Program, diagnostic: Diagnostic) -> Diagnostic:
    module = program.modules.get(diagnostic.path)
    if module is None or not any(module.syntax.staging):
        return diagnostic
    from agencyc.templates import in_authors_terms

    return in_authors_terms(diagnostic, module.syntax)


def _report(compilation: Compilation, diagnostic: Diagnostic) -> None:
    """Add a diagnostic, unless a directive in its file silences it."""
    module = compilation.program.modules.get(diagnostic.path)
    if module and module.syntax.silences(diagnostic.span.line, diagnostic.code):
        return
    if not _may_follow_from_damage(compilation.program, diagnostic):
        compilation.diagnostics.append(diagnostic)


def _may_follow_from_damage(program: Program, diagnostic: Diagnostic) -> bool:
    """Whether mending a syntax error, here or in an imported file, may be all that it takes."""
    module, span = program.modules.get(diagnostic.path), diagnostic.span
    if module is None or not module.damage_in_reach:
        return False
    syntax = module.syntax
    if syntax.damage and diagnostic in syntax.damage.errors:
        return False
    if diagnostic.code in _OF_FLOW:
        span = n.nodes_at(syntax, span.line, span.column)[:2][-1].span
    word = syntax.source_of(diagnostic.span).partition("<")[0].rpartition(".")[2]
    return syntax.is_damaged_at(span) or any(word in d.lost_words for d in module.damage_in_reach)


def code_for_child(compilation: Compilation, entry: str) -> str:
    """A compiled program's modules and the nodes of its file `entry`, as a child loads them."""
    helpers = compilation.program.python_files.values()
    units = {
        **{each.name: compile(each.text, each.path, "exec", dont_inherit=True) for each in helpers},
        **{
            each.name: compile(with_agency_lines(each), each.path, "exec", dont_inherit=True)
            for each in compilation.modules.values()
        },
    }
    module = compilation.program.modules[entry]
    nodes = {
        name: (found.module.name, found.name)
        for name, found in (module.imported.values | module.exports.values).items()
        if isinstance(found, Definition) and found.is_node
    }
    return base64.b64encode(marshal.dumps((units, nodes))).decode()


def with_agency_lines(module: CompiledModule) -> ast.Module:
    """The module's Python, numbered so that tracebacks name the lines of the `.agency` file.

    It holds its own table of prompts, since no file lies beside it.
    """
    agency_lines = [1]
    for python_line in range(1, module.code.count("\n") + 2):
        agency_lines.append(module.line_map.get(python_line, agency_lines[-1]))
    tree = ast.parse(module.code, f"<Python for {module.path}>")
    for node in ast.walk(tree):
        if "lineno" in node._attributes:
            line = agency_lines[vars(node)["lineno"]]
            # A negative column means that there is none.
            vars(node).update(lineno=line, end_lineno=line, col_offset=-1, end_col_offset=-1)
    if module.prompts:
        tree.body += ast.parse(f"__prompts__ = {module.prompts!r}").body
    return tree
