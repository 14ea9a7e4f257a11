"""The globals and statics whose first values need no code to run."""

from itertools import takewhile

from agencyc import resolve as r
from agencyc.syntax import nodes as n

_DATA = (n.Array, n.Object, n.Entry, n.String, n.Number, n.Boolean, n.Null)
_CHECKPOINT = r.Builtin("checkpoint")


class Constants:
    def __init__(self) -> None:
        self._first_values: dict[r.Module, dict[r.Variable, n.Expression]] = {}
        self._restores: dict[r.Module, bool] = {}
        self._with_children: dict[r.Module, bool] = {}

    def literal(self, variable: r.Variable) -> n.Expression | None:
        """The string, number or boolean that is all that a global or a static ever holds."""
        if variable.kind == "static" and not self._runs_programs(variable.module):
            value = _literal_data(variable.statement)
        elif variable.kind == "global" and variable.constant and not self._may_be_set(variable):
            value = self.first_value(variable)
        else:
            return None
        is_simple = value and r.is_literal(value) and not isinstance(value, n.Null)
        return value if is_simple and variable.writes == 1 else None

    def first_value(self, variable: r.Variable) -> n.Expression | None:
        """The data that a global is given before any code could have read it."""
        if (module := variable.module) not in self._first_values:
            needs_code = module.cycle or self._runs_programs(module)
            statements = () if needs_code else (step.statement for step in module.top_level)
            found = self._first_values[module] = {}
            for statement in takewhile(_literal_data, statements):
                assert isinstance(statement, n.Declaration)
                declared = module.bindings[statement.target]
                if isinstance(declared, r.Variable) and declared.statement is statement:
                    assert statement.value
                    found[declared] = statement.value
        return self._first_values[module].get(variable)

    def _runs_programs(self, module: r.Module) -> bool:
        """A child program counts as the author's only if a function of the module spells it."""
        if module not in self._with_children:
            library = (e for e in module.bindings.values() if isinstance(e, r.StdFunction))
            self._with_children[module] = any(e.module.name == "std::agency" for e in library)
        return self._with_children[module]

    def _may_be_set(self, variable: r.Variable) -> bool:
        """`restore` can set any global that is in sight of a checkpoint."""
        if (module := variable.module) not in self._restores:
            self._restores[module] = _CHECKPOINT in module.bindings.values()
        return self._restores[module] or variable.name in module.exports.values


def _literal_data(statement: n.Statement | None) -> n.Expression | None:
    match statement:
        case n.Declaration(n.NamePattern(), _, n.Node() as value, validated=False):
            parts = n.walk(value)
            if all(isinstance(each, _DATA) or _is_negative(each) for each in parts):
                return value
    return None


def _is_negative(node: n.Node) -> bool:
    return isinstance(node, n.Unary) and r.is_literal(node)
