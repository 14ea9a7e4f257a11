"""What to say about the name under the cursor: its type, its docstring and its effects."""

import ast
import re
from itertools import pairwise

from agency_runtime.methods import Row
from agencyc import resolve as r
from agencyc.check import fields_of, holder_of, library_type
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from .lookup import EffectName, InPython, Occurrence, Target, in_python
from .python_sources import find_in_python
from .references import effect_declarations
from .signatures import signature_called, signature_of
from .workspace import Analysis

_WIDTH = 80


def hover(analysis: Analysis, occurrence: Occurrence) -> str:
    """Markdown."""
    analysis = analysis.inside(*occurrence.span[:2])
    code, about = _describe(analysis, occurrence)
    about = re.sub(r"^@param (\w+)[ :-]*", r"- `\1`: ", about, flags=re.MULTILINE)
    parts = [code and f"```agency\n{code}\n```", about, _effects(analysis, occurrence)]
    return "\n\n".join(filter(None, parts))


def _describe(analysis: Analysis, occurrence: Occurrence) -> tuple[str, str]:
    target, node, name = occurrence.target, occurrence.node, occurrence.name
    if signature := signature_of(analysis, target):
        code = str(signature)
        if target == r.Builtin("llm"):
            code = f"llm(prompt, ...options): {t.show(_type_of_call(analysis, node))}"
        elif len(code) > _WIDTH:
            lines = "".join(f"  {each.label},\n" for each in signature.parameters)
            code = f"{signature.head}(\n{lines})" + f": {signature.result}" * bool(signature.result)
        return code, signature.docstring
    match target:
        case r.Variable():
            return _variable(analysis, target, node)
        case r.Alias() | r.EffectSetAlias():
            return _declaration(target.module, target.syntax)
        case r.StdType():
            return f"type {name} = {t.show(t.shape(library_type(target)))}", ""
        case r.StdEffectSet():
            return f"effectSet {name} = {t.show_effects(target.effects)}", ""
        case r.Namespace(target=module) | (r.Module() | r.StdModule() as module):
            return _module(module)
        case EffectName():
            return _effect(analysis, name)
        case Row():
            return f"{name}: {target.signature}", ""
        case r.PythonImport() | InPython():
            return _python(analysis, occurrence, target)
        case r.Builtin() | r.JsGlobal() | r.AliasParameter():
            return name, ""
    return _field(analysis, occurrence)


def _type_of_call(analysis: Analysis, callee: n.Node) -> t.Type:
    around = n.nodes_at(analysis.module.syntax, *callee.span[:2])
    return analysis.checked.apparent_type(around[-2])


def variable_type(analysis: Analysis, variable: r.Variable) -> t.Type:
    inferred = analysis.checked.inferred.get(variable.module)
    slot = inferred.slots.get(variable) if inferred else None
    return slot.accepts if slot else t.ANY


def _variable(analysis: Analysis, variable: r.Variable, node: n.Node) -> tuple[str, str]:
    type = analysis.checked.apparent_type(node) if isinstance(node, n.Name) else t.ANY
    type = variable_type(analysis, variable) if type is t.ANY else t.settle(type)
    code, owner = f"{variable.name}: {t.show(type)}", variable.scope.syntax
    if statement := variable.statement:
        keyword = "static " * statement.static + ("const" if statement.constant else "let")
        return f"{keyword} {code}", _comment_above(variable.module, statement)
    if variable.kind == "parameter" and isinstance(owner, n.Function):
        function = signature_of(analysis, variable.module.bindings[owner.name])
        for each in function.parameters if function else ():
            if function and each.name == variable.name:
                return code, function.about(each)
    return code, ""


def _declaration(module: r.Module, statement: n.Node) -> tuple[str, str]:
    return module.syntax.source_of(statement.span), _comment_above(module, statement)


def _comment_above(module: r.Module, statement: n.Node) -> str:
    body = module.syntax.body
    for before, each in pairwise(body):
        if each is statement and isinstance(before, n.Comment) and before.kind == "doc":
            return before.text
    return ""


def _module(module: r.Module | r.StdModule) -> tuple[str, str]:
    if isinstance(module, r.StdModule):
        return f'"{module.name}"', "It has " + ", ".join(f"`{each}`" for each in module.exports)
    comments = (each for each in module.syntax.body if isinstance(each, n.Comment))
    return f'"{module.path}"', "\n\n".join(each.text for each in comments if each.kind == "module")


def _effect(analysis: Analysis, name: str) -> tuple[str, str]:
    for module, declaration in effect_declarations(analysis, name):
        return _declaration(module, declaration)
    return f"effect {name}", ""


def _python(analysis: Analysis, occurrence: Occurrence, target: Target) -> tuple[str, str]:
    wanted = in_python(target) if isinstance(target, r.PythonImport) else target
    found = find_in_python(analysis.project, wanted) if isinstance(wanted, InPython) else None
    match found and found.node:
        case ast.FunctionDef(name, given) | ast.AsyncFunctionDef(name, given) as function if found:
            result = f": {ast.unparse(function.returns)}" if function.returns else ""
            return f"def {name}({ast.unparse(given)}){result}", found.docstring
        case ast.ClassDef(name) if found and name == occurrence.name:
            return f"class {name}", found.docstring
    return _field(analysis, occurrence)


def _field(analysis: Analysis, occurrence: Occurrence) -> tuple[str, str]:
    node, name, target = occurrence.node, occurrence.name, occurrence.target
    type = t.ANY if isinstance(node, n.Object) else analysis.checked.apparent_type(node)
    match node:
        case n.Call():
            signature = signature_called(analysis, node)
            for each in signature.parameters if signature else ():
                if signature and each.name == name:
                    return each.label, signature.about(each)
            return "", ""
        case n.TypeField():
            type = analysis.checked.written(node.type)
        case n.Object() | n.ObjectPattern():
            fields = fields_of(holder_of(analysis.checked, node))
            type = t.union(*(each.type for each in fields if each.name == name))
        case n.Import() | n.ReExport() | n.NamedType():
            return name, ""
    comments = target.comments if isinstance(target, n.TypeField) else ()
    return f"{name}: {t.show(t.settle(type))}", "\n".join(each.text for each in comments)


def _effects(analysis: Analysis, occurrence: Occurrence) -> str:
    """Those of the call that the name makes, with its arguments, or else of the function named."""
    summaries, target = analysis.checked.summaries, occurrence.target
    effects: frozenset[str] = frozenset()
    if isinstance(target, r.Definition | r.StdFunction):
        effects = summaries.of(target).effects
    if isinstance(target, r.StdFunction):
        effects |= frozenset(target.signature.raises)
    around = n.nodes_at(analysis.module.syntax, *occurrence.span[:2])
    calls = [e for e in around if isinstance(e, n.Call) and e.callee is occurrence.node]
    for each in around if calls else ():
        code = analysis.module.bindings.get(each.name) if isinstance(each, n.Function) else each
        if isinstance(code, r.Definition | n.Node):
            effects |= summaries.of_call(calls[0], code).effects
    if effects:
        return "**Raises** " + ", ".join(f"`{each}`" for each in sorted(effects))
    return "Raises no effects." if isinstance(target, r.Definition) else ""
