"""Building the libcst nodes of statements, and the map from their lines to Agency's."""

from collections.abc import Callable, Sequence
from typing import Any

import libcst as cst

from . import shared
from . import statements as py
from .expressions import Expr
from .layout import INDENT, TIGHT, UNLIMITED, Layout, room_at
from .module import Module, TooDeepError, Written
from .text import comment_lines, docstring

MAX_LEVEL = 98
"""Python's tokenizer refuses 100 levels of indentation."""
MAX_BLOCKS = 20
"""Python's compiler allows 20 loops, `with` and `try` blocks around each other in a function."""
MAX_NESTING = 98
"""Python's tokenizer allows 200 open brackets, and each level of an expression can open two."""

_BLANK = cst.EmptyLine(indent=False)
_LINE_END = cst.TrailingWhitespace()
_AUGMENTS = {
    "+": cst.AddAssign(),
    "-": cst.SubtractAssign(),
    "*": cst.MultiplyAssign(),
    "/": cst.DivideAssign(),
    "%": cst.ModuloAssign(),
}
_JUMPS = {"break": cst.Break(), "continue": cst.Continue(), "raise": cst.Raise()}

Leading = Sequence[cst.EmptyLine]


def write(module: Module) -> Written:
    writer, top = _Writer(), _Writer()
    body, footer = writer.sequence(module.body)
    head, comments = top.sequence(module.opening(writer.layout.names))
    gap = [*comments, _BLANK] if head or comments else []
    body[0] = body[0].with_changes(leading_lines=[*gap, *body[0].leading_lines])
    code = cst.Module([*head, *body], footer=footer).code
    return Written(code, [*top.origins, *[0] * bool(gap), *writer.origins])


class _Writer:
    def __init__(self) -> None:
        self.layout = Layout()
        self.origins: list[int] = []
        self.level = 0
        self.blocks = 0

    def sequence(self, statements: Sequence[py.Statement]) -> tuple[list[Any], Leading]:
        """Build statements. Comments that no statement follows come back separately."""
        built: list[Any] = []
        leading: list[cst.EmptyLine] = []
        for statement, gap in zip(statements, _gaps(statements, self.level), strict=True):
            leading += [_BLANK] * gap
            self.origins += [0] * gap
            if isinstance(statement, py.Comment):
                text = statement.text
                lines = [f"# {text}"] if statement.directive else comment_lines(text)
                leading += [cst.EmptyLine(comment=cst.Comment(line)) for line in lines]
                self.origins += [statement.line] * len(lines)
                continue
            if isinstance(statement, py.Compound):
                built.append(_COMPOUND[type(statement)](self, statement, leading))
            else:
                small = _SIMPLE[type(statement)](self, statement)
                built.append(cst.SimpleStatementLine([small], leading, self.end_line(statement)))
            leading = []
        return built, leading

    def end_line(self, statement: py.Statement) -> cst.TrailingWhitespace:
        if self.layout.deepest > MAX_NESTING:
            raise TooDeepError(statement.line)
        self.origins += [statement.line] * (1 + self.layout.lines)
        self.layout.lines = 0
        remark = " ".join(comment_lines(statement.remark)) if statement.remark else ""
        if not remark:
            return _LINE_END
        return cst.TrailingWhitespace(cst.SimpleWhitespace("  "), cst.Comment(remark))

    def suite(
        self, owner: py.Statement, statements: Sequence[py.Statement], blocks: int = 0
    ) -> cst.IndentedBlock:
        header = self.end_line(owner)
        self.level += 1
        self.blocks += blocks
        if self.level > MAX_LEVEL or self.blocks > MAX_BLOCKS:
            raise TooDeepError(owner.line)
        body, footer = self.sequence(statements)
        if not body:
            self.origins.append(owner.line)
        self.level -= 1
        self.blocks -= blocks
        return cst.IndentedBlock(body, header, footer=footer)

    def build(self, value: Expr, used: int = 0) -> Any:
        return self.layout.build(value, self.level, room_at(self.level) - used)

    def flat(self, value: Expr) -> Any:
        return self.layout.build(value, self.level, UNLIMITED)

    def docstring(self, statement: py.Docstring) -> cst.Expr:
        literal = docstring(statement.text, " " * (INDENT * self.level))
        self.layout.lines += literal.count("\n")
        return cst.Expr(cst.SimpleString(literal))

    def evaluate(self, statement: py.Evaluate) -> cst.Expr:
        return cst.Expr(self.build(statement.value))

    def assign(self, statement: py.Assign) -> cst.Assign | cst.AnnAssign:
        target, used = self.flat(statement.target), statement.target.width + 3
        if statement.annotation is None:
            assert statement.value is not None
            return cst.Assign([shared.AssignTarget(target)], self.build(statement.value, used))
        annotation = shared.Annotation(self.build(statement.annotation, used))
        used += statement.annotation.width + 2
        value = self.build(statement.value, used) if statement.value else None
        return cst.AnnAssign(target, annotation, value)

    def augment(self, statement: py.Augment) -> cst.AugAssign:
        value = self.build(statement.value, statement.target.width + 4)
        return cst.AugAssign(self.flat(statement.target), _AUGMENTS[statement.operator], value)

    def give(self, statement: py.Return) -> cst.Return:
        return cst.Return(self.build(statement.value, 7) if statement.value else None)

    def jump(self, statement: py.Jump) -> cst.BaseSmallStatement:
        return _JUMPS[statement.keyword]

    def share(self, statement: py.Nonlocal) -> cst.Nonlocal:
        return cst.Nonlocal([cst.NameItem(shared.Name(name)) for name in statement.names])

    def bring_in(self, statement: py.Import) -> cst.Import | cst.ImportFrom:
        module, names = statement.module, statement.names
        width = sum(len(name) + 2 + (len(alias) + 4) * (alias != name) for name, alias in names)
        room = UNLIMITED if module is None else room_at(0) - len(module) - 11
        opening, commas, closing = self.layout.separators(len(names), width, 0, room)
        aliases = [
            cst.ImportAlias(
                _dotted(name), None if alias == name else cst.AsName(shared.Name(alias)), comma
            )
            for (name, alias), comma in zip(names, commas, strict=True)
        ]
        if module is None:
            return cst.Import(aliases)
        path = module.lstrip(".")
        return shared.ImportFrom(
            _dotted(path) if path else None,
            aliases,
            relative=[cst.Dot()] * (len(module) - len(path)),
            lpar=shared.LeftParen(opening) if width > room else None,
            rpar=shared.RightParen(closing) if width > room else None,
        )

    def branch(self, statement: py.If, leading: Leading, used: int = 4) -> cst.If:
        test = self.build(statement.test, used)
        body = self.suite(statement, statement.body)
        otherwise: cst.If | cst.Else | None = None
        match statement.otherwise:
            case []:
                pass
            case [py.If() as chained]:
                otherwise = self.branch(chained, (), 6)
            case rest:
                otherwise = cst.Else(self.suite(py.Statement(line=statement.line), rest))
        return shared.If(test, body, otherwise, leading_lines=leading)

    def select(self, statement: py.Match, leading: Leading) -> cst.Match:
        subject = self.build(statement.subject, 7)
        self.end_line(statement)
        self.level += 1
        cases = []
        for arm in statement.body:
            assert isinstance(arm, py.Arm)
            pattern = cst.MatchValue(self.flat(arm.pattern)) if arm.pattern else cst.MatchAs()
            cases.append(cst.MatchCase(pattern, self.suite(arm, arm.body)))
        self.level -= 1
        return cst.Match(subject, cases, leading_lines=leading)

    def repeat(self, statement: py.While, leading: Leading) -> cst.While:
        test = self.build(statement.test, 7)
        return cst.While(test, self.suite(statement, statement.body, 1), leading_lines=leading)

    def loop(self, statement: py.For, leading: Leading) -> cst.For:
        iterable = self.build(statement.iterable, statement.target.width + 9)
        body = self.suite(statement, statement.body, 1)
        return shared.For(self.flat(statement.target), iterable, body, leading_lines=leading)

    def enter(self, statement: py.With, leading: Leading) -> cst.With:
        items = [
            cst.WithItem(
                self.build(value, 12 + (name.width + 4 if name else 0)),
                cst.AsName(self.flat(name)) if name else None,
            )
            for value, name in statement.items
        ]
        return cst.With(
            items,
            self.suite(statement, statement.body, len(items)),
            shared.Asynchronous() if statement.asynchronous else None,
            leading_lines=leading,
        )

    def attempt(self, statement: py.Try, leading: Leading) -> cst.Try:
        body = self.suite(statement, statement.body, 1)
        handler = cst.ExceptHandler(
            self.suite(py.Statement(line=statement.line), statement.handler, 2),
            self.flat(statement.caught),
            cst.AsName(shared.Name(statement.name)),
            whitespace_after_except=cst.SimpleWhitespace(" "),
        )
        return cst.Try(body, [handler], leading_lines=leading)

    def define(self, statement: py.Function, leading: Leading) -> cst.FunctionDef:
        decorators = []
        for decorator in statement.decorators:
            decorators.append(cst.Decorator(self.build(decorator, 1), (), TIGHT, _LINE_END))
            self.layout.lines += 1
        room = room_at(self.level) - len(statement.name) - statement.returns.width - 15
        opening, parameters = self.parameters(statement.parameters, room)
        returns = shared.Annotation(self.flat(statement.returns))
        outer, self.blocks = self.blocks, 0
        body = self.suite(statement, statement.body)
        self.blocks = outer
        return shared.FunctionDef(
            shared.Name(statement.name),
            parameters,
            body,
            decorators,
            returns,
            shared.Asynchronous() if statement.asynchronous else None,
            leading_lines=leading,
            whitespace_before_params=opening,
        )

    def parameters(self, parameters: Sequence[py.Parameter], room: int) -> tuple[Any, Any]:
        kinds = [parameter.kind for parameter in parameters]
        marker = "keyword" in kinds and "variadic" not in kinds
        width = 3 * marker + sum(map(_width_of, parameters))
        opening, commas, closing = self.layout.separators(
            len(parameters) + marker, width, self.level, room, may_share=True
        )
        built: dict[str, list[Any]] = {"positional": [], "variadic": [], "keyword": []}
        if marker:
            built["variadic"].append(
                cst.ParamStar(*[c for c in commas[:1] if isinstance(c, cst.Comma)])
            )
        for each, comma in zip(parameters, commas[marker:], strict=True):
            built[each.kind].append(
                shared.Param(
                    shared.Name(each.name),
                    shared.Annotation(self.flat(each.annotation)),
                    default=self.flat(each.default) if each.default else None,
                    comma=comma,
                    star="*" * (each.kind == "variadic"),
                    whitespace_after_param=closing if each is parameters[-1] else TIGHT,
                )
            )
        star = built["variadic"][0] if built["variadic"] else cst.MaybeSentinel.DEFAULT
        return opening, cst.Parameters(built["positional"], star, built["keyword"])

    def declare(self, statement: py.Class, leading: Leading) -> cst.ClassDef:
        bases = [shared.Arg(self.flat(base)) for base in statement.bases]
        body = self.suite(statement, statement.body)
        return cst.ClassDef(shared.Name(statement.name), body, bases, leading_lines=leading)


def _width_of(parameter: py.Parameter) -> int:
    default = parameter.default.width + 3 if parameter.default else 0
    return len(parameter.name) + parameter.annotation.width + default + 4


def _dotted(path: str) -> cst.Name | cst.Attribute:
    parent, _, last = path.rpartition(".")
    return cst.Attribute(_dotted(parent), shared.Name(last)) if parent else shared.Name(last)


def _gaps(statements: Sequence[py.Statement], level: int) -> list[int]:
    """How many blank lines come before each statement. A definition's go above its comments."""
    around = 1 if level else 2
    gaps = [int(statement.spaced) for statement in statements] + [0]
    for position, statement in enumerate(statements):
        if isinstance(statement, (py.Function, py.Class)):
            gaps[position + 1] = around
            while position and not gaps[position] and type(statements[position - 1]) is py.Comment:
                position -= 1
            gaps[position] = around
    return [0, *gaps[1:-1]][: len(statements)]


_SIMPLE: dict[type[py.Statement], Callable[[_Writer, Any], cst.BaseSmallStatement]] = {
    py.Assign: _Writer.assign,
    py.Augment: _Writer.augment,
    py.Docstring: _Writer.docstring,
    py.Evaluate: _Writer.evaluate,
    py.Import: _Writer.bring_in,
    py.Jump: _Writer.jump,
    py.Nonlocal: _Writer.share,
    py.Return: _Writer.give,
}
_COMPOUND: dict[type[py.Statement], Callable[[_Writer, Any, Leading], cst.BaseStatement]] = {
    py.Class: _Writer.declare,
    py.For: _Writer.loop,
    py.Function: _Writer.define,
    py.If: _Writer.branch,
    py.Match: _Writer.select,
    py.Try: _Writer.attempt,
    py.While: _Writer.repeat,
    py.With: _Writer.enter,
}
