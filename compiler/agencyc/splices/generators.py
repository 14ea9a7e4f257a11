"""The program that makes one splice's call, and the rules that it must meet before it runs."""

import json
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Protocol

from agencyc import resolve as r
from agencyc.check.summaries import Does
from agencyc.diagnostics import Diagnostic, Severity, error
from agencyc.pipeline import Compilation, check_modules, lower_modules, resolve_program
from agencyc.syntax import nodes as n

ENTRY_NODE = "generate_for_splice"

_ENTRY_FILE = "splice_call.generated.agency"


class GeneratorFailed(Exception):
    """The message says how."""


class Generators(Protocol):
    """The world outside the compiler's core, as one file's splices need it."""

    @property
    def allows_python(self) -> bool: ...

    def result(self, key: str, build: Callable[[], Compilation], entry: str) -> Any:
        """What `ENTRY_NODE` of the file `entry` returns. `key` holds all that this depends on."""


class GeneratorRefused(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


class GeneratorCall:
    """One splice of the file `host`. Its methods raise `GeneratorRefused`."""

    def __init__(self, host: n.Module, splice: n.Splice) -> None:
        self.host, self.splice = host, splice
        call = splice.value
        self.name = host.source_of((call.callee if isinstance(call, n.Call) else call).span)
        self._entry = posixpath.join(posixpath.dirname(host.path), _ENTRY_FILE)

    def refusal(
        self, code: str, message: str, hint: str | None = None, at: n.Node | None = None
    ) -> GeneratorRefused:
        span = (at or self.splice).span
        return GeneratorRefused(error(self.host.path, span, message, code=code, hint=hint))

    def result(self, loader: r.Loader, generators: Generators) -> Any:
        text = self._entry_text()
        # The host imports the generator's files, and reports their type errors as it is set to.
        compilation = resolve_program(
            [self._entry],
            replace(
                loader, read=lambda p: text if p == self._entry else loader.read(p), expand=None
            ),
            options={"strict": False},
        )
        program = compilation.program
        self._check_arguments(program.modules[self._entry])
        self._check_modules(program, generators.allows_python)
        self._refuse_errors(compilation)
        texts = {path: module.syntax.text for path, module in program.modules.items()}
        texts |= {path: file.original for path, file in program.python_files.items()}
        try:
            return generators.result(
                json.dumps(texts, sort_keys=True), lambda: self._built(compilation), self._entry
            )
        except GeneratorFailed as problem:
            message = f"the generator `{self.name}` failed: {problem}"
            raise self.refusal("AG8008", message, "to look into it, call it from a node") from None

    def _entry_text(self) -> str:
        """The call in a node of its own, beneath those of the host's imports that it uses."""
        call = self.splice.value
        if not isinstance(call, n.Call):
            hint = "write `$( generator(arguments) )`"
            raise self.refusal("AG8005", "a splice holds a call of a generator", hint)
        used = {each.text for each in n.walk(call) if isinstance(each, n.Name)}
        used |= {e.name.partition(".")[0] for e in n.walk(call) if isinstance(e, n.NamedType)}
        imports = [(name, line) for name, line in imports_of(self.host) if name in used]
        root = self.name.partition(".")[0]
        if root not in dict(imports) or root in top_level_names(self.host.body):
            message = f"the generator `{self.name}` must be imported from another file"
            hint = "it has to be compiled before this file is: move it to one of its own"
            raise self.refusal("AG8005", message, hint, call.callee)
        lines = [line for _, line in imports]
        node = f"node {ENTRY_NODE}() {{\n  return {self.host.source_of(call.span)}\n}}\n"
        return "\n".join([*lines, node])

    def _check_arguments(self, entry: r.Module) -> None:
        outside = {
            node.text
            for node, binding in entry.bindings.items()
            if isinstance(node, n.Name)
            if not isinstance(binding, r.Variable) or binding.module is not entry
        }
        here = top_level_names(self.host.body) | local_names(self.host, self.splice)
        for node in n.walk(self.splice.value):
            if isinstance(node, n.Name) and node.text in outside & here.keys():
                message = f"`{node.text}` is declared in this file, which has not run yet"
                hint = "a splice's arguments can use literals, code literals and imported names"
                raise self.refusal("AG8011", message, hint, node)

    def _check_modules(self, program: r.Program, allows_python: bool) -> None:
        for module in program.modules.values():
            if module.syntax.staging.splices:
                where = "its arguments" if module.path == self._entry else f"`{module.path}`"
                message = f"the generator `{self.name}` needs a splice of its own, in {where}"
                hint = "a generator, and every file that it imports, must have no splice"
                raise self.refusal("AG8009", message, hint)
            for each in () if allows_python else module.syntax.body:
                if isinstance(each, n.Import | n.ReExport) and not _is_agency(each.source.value):
                    message = f"the generator `{self.name}` reaches `{each.source.value}`"
                    hint = (
                        "keep it in a file that imports only `std::` modules and `.agency` files, "
                        "or set `allowNonAgencyGenerators` in agency.json"
                    )
                    raise self.refusal("AG8006", f"{message}, which is not Agency code", hint)

    def _built(self, compilation: Compilation) -> Compilation:
        modules = compilation.program.modules.values()
        check_modules(compilation, modules)
        self._refuse_errors(compilation)
        node = compilation.program.modules[self._entry].declared.values[ENTRY_NODE]
        assert isinstance(node, r.Definition)
        summary = compilation.checked.summaries.of_run(node)
        hint = "nobody can answer while compiling: pass data in, or generate code that fetches it"
        if summary.effects:
            effects = ", ".join(f"`{each}`" for each in sorted(summary.effects))
            raise self.refusal("AG8003", f"the generator `{self.name}` may raise {effects}", hint)
        if summary.does & Does.CALL_MODEL:
            hint = "ask the model when the program runs, and run its code with `runCode`"
            raise self.refusal("AG8003", f"the generator `{self.name}` may call a model", hint)
        if summary.does & Does.CALL_UNKNOWN:
            raise self._unchecked("it calls a function that cannot be traced")
        lower_modules(compilation, modules)
        self._refuse_errors(compilation)
        return compilation

    def _refuse_errors(self, compilation: Compilation) -> None:
        for each in compilation.diagnostics:
            if each.path != self._entry:
                if each.is_error:
                    raise self._unchecked(f"{each.path}:{each.span.line}: {each.message}")
            elif each.code != "AG8015":  # A code literal is checked where it is written.
                raise GeneratorRefused(
                    replace(
                        each,
                        severity=Severity.ERROR,
                        path=self.host.path,
                        span=self.splice.span,
                        related=(),
                    )
                )

    def _unchecked(self, reason: str) -> GeneratorRefused:
        message = f"the generator `{self.name}` cannot be checked, so it was not run: {reason}"
        return self.refusal("AG8004", message)


def _is_agency(source: str) -> bool:
    return source.startswith("std::") or (source.endswith(".agency") and "::" not in source)


def imports_of(module: n.Module) -> Iterator[tuple[str, str]]:
    """Each name that a file imports, with a statement that imports it alone."""
    for statement in module.body:
        if isinstance(statement, n.Import):
            source = module.source_of(statement.source.span)
            for each in statement.names:
                yield each.local.text, f"import {{ {module.source_of(each.span)} }} from {source}"
            if name := statement.default:
                yield name.text, f"import {name.text} from {source}"
            if name := statement.namespace:
                yield name.text, f"import * as {name.text} from {source}"


def top_level_names(body: n.Body) -> dict[str, n.Statement]:
    names: dict[str, n.Statement] = {}
    for statement in map(r.unwrapped, body):
        match statement:
            case n.Function(name) | n.TypeDeclaration(name) | n.EffectSetDeclaration(name):
                names[name.text] = statement
            case n.Declaration(target):
                names |= {each.text: statement for each in r.names_in(target)}
    return names


def local_names(host: n.Module, splice: n.Splice) -> dict[str, n.Node]:
    """The variables and parameters of the top-level statement that holds `splice`."""
    around = n.nodes_at(host, splice.span.line, splice.span.column)[1]
    names: dict[str, n.Node] = {}
    for node in n.walk(around):
        if isinstance(node, n.NamePattern):
            names[node.text] = node
        elif isinstance(node, n.Parameter):
            names[node.name.text] = node
    return names
