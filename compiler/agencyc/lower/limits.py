"""Tells the few modules that may meet a limit of Python's, without lowering any."""

from agencyc import resolve as r
from agencyc.syntax import nodes as n

# Both are well short of what lowering takes.
_MOST_LEVELS = 40
_MOST_BLOCKS = 5
_MAKING_BLOCKS = frozenset(
    {
        n.While,
        n.For,
        n.Comprehension,
        n.Handle,
        n.With,
        n.Thread,
        n.Guard,
        n.Parallel,
        n.Destructive,
    }
)
_HOLDING_CODE = frozenset(
    {n.Tag, n.NamedType, n.TypeDeclaration, n.Function, n.Is, n.MatchArm, n.Goto}
)
_PLAIN = (n.String, n.Number, n.Boolean, n.Null, n.Regex, n.Array, n.Object, n.Entry, n.Name)


def may_be_refused(module: r.Module) -> bool:
    """Whether it is nested deeply, or has work in a place where Python takes one expression."""
    level: list[tuple[n.Node, int]] = [(module.syntax, 0)]
    for _ in range(_MOST_LEVELS):
        below: list[tuple[n.Node, int]] = []
        for node, blocks in level:
            kind = type(node)
            blocks += kind in _MAKING_BLOCKS
            if blocks > _MOST_BLOCKS or (kind in _HOLDING_CODE and _is_demanding(module, node)):
                return True
            if inner := n.children(node):
                below += [(child, blocks) for child in inner]
        if not (level := below):
            return False
    return True


def _is_demanding(module: r.Module, node: n.Node) -> bool:
    deferred: tuple[n.Node, ...] = ()
    match node:
        case n.Is(pattern=pattern) | n.MatchArm(pattern=pattern):
            bound = (module.bindings.get(part) for part in n.walk(pattern))
            return any(isinstance(each, r.Variable) and each.writes > 1 for each in bound)
        case n.Goto(call):
            # A directive may have silenced the error for a node that is not defined.
            return not isinstance(module.bindings.get(call.callee), r.Definition)
        case n.Tag(arguments=values) | n.NamedType(values=tuple() as values):
            deferred = values
        case n.TypeDeclaration(value_parameters=parameters):
            deferred = tuple(each.default for each in parameters if each.default)
        case n.Function(docstring=n.InterpolatedString() as docstring):
            deferred = n.children(docstring)
    for part in (part for each in deferred for part in n.walk(each)):
        binding = module.bindings.get(part)
        if not isinstance(part, _PLAIN) or (
            isinstance(binding, r.Variable) and binding.scope.parent
        ):
            return True
    return False
