"""What people bring from Python and TypeScript, and how Agency says it."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Habit:
    """`pattern` sees one line, without its comments or the text of its strings.

    Its first group gets the carets, and takes the place of `%s` in the message and the hint.
    """

    pattern: str
    message: str
    hint: str
    code: str | None = None
    is_comment: bool = False
    is_about_nesting: bool = False


_NO = "Agency has no `%s`"
_DEF = "write `def name(a: number): number { ... }`"
_BLOCK = "pass a block: `map(items, \\x -> x * 2)`, or `map(items) as x { ... }`"
_FOR = "write `for (item in items) { ... }`"
_CONDITIONAL = "write `if condition then a else b`"
_IMPORT = 'write `import { name } from "./file.agency"`, or `from "package"` for Python'
_MATCH = 'write `match (value) { 1 => "one", _ => "other" }`'
_TRY = (
    "`const result = try risky()` gives a success or a failure,\n"
    "and `try risky() catch fallback` gives a value either way"
)
_NO_TRY = "Agency has no `try` blocks"
_BRACES = "a body goes in braces, not after a colon"
_ELIF = Habit(r"^\s*\}?\s*(elif|elsif|elseif)\b.*", _NO, "write `} else if (condition) { ... }`")
_INLINE_BODY = Habit(
    r"\\[^>]*> *(\{)(?:$| *return\b.*)", "an inline block is a single expression", _BLOCK
)

# First lines of constructs whose body is what stops the parser.
HEADER_HABITS = (
    _INLINE_BODY,
    _ELIF,
    Habit(r"^\s*(try)\s*\{", _NO_TRY, _TRY),
    Habit(r"^\s*(switch)\s*\(.*\{", _NO, _MATCH),
    Habit(r"^(?:export +)?(?:def|node) .*\)[^{]*(:)$", _BRACES, _DEF),
)

_HASH_COMMENT = Habit(r"(#)", "comments start with `//`", "write `// like this`", is_comment=True)

# Tried in order. A match counts if the parser stopped within it, or just after it.
LINE_HABITS = (
    _HASH_COMMENT,
    # Its first word reads as a hole.
    replace(_HASH_COMMENT, pattern=r"^\s*(#)\w.*"),
    Habit(r"([“”‘’])", "`%s` is a typographic quote", 'write strings in straight quotes: `"text"`'),
    # Declarations
    Habit(
        r"(?:^\s*(?:export +)?|[=(,] *|\b(?:return|await) +)(async)\b(?= *[\w(]).*",
        "Agency has no `async`: every call is awaited",
        "leave it out; to run calls at once, put them in `parallel { ... }`",
    ),
    Habit(r"^\s*(?:export +)?(function|fn|func) +\w.*", "functions start with `def`", _DEF),
    Habit(r"\b(function)\b *\w* *\(.*", "Agency has no function expressions", _BLOCK),
    Habit(r"^\s*(?:export +)?(var|val) +[\w\[{].*", _NO, "write `let` or `const`"),
    Habit(
        r"^\s*(?:export +)?(?:abstract +)?(class) +\w.*",
        "Agency has no classes",
        "describe the data with `type Name = { field: string }`, and work on it with `def`s",
    ),
    Habit(r"^\s*(?:export +)?(interface|struct) +\w.*", _NO, "write `type Name = { a: string }`"),
    Habit(r"^\s*(?:export +)?(?:const +)?(enum) +\w.*", _NO, 'write `type Color = "red" | "blue"`'),
    Habit(r"^\s*(export +default)\b.*", _NO, "export by name: `export def name() { ... }`"),
    Habit(r"^\s*(from) +[\w.]+ +import\b.*", "an import starts with `import`", _IMPORT),
    Habit(r"^\s*(import +[\w.]+)(?: +as +\w+)?;?$", "an import needs `from`", _IMPORT),
    Habit(
        r"^\s*(export) *\{[^}]*\};?$",
        "`export { ... }` needs `from`",
        "to export this file's own name, put `export` before its declaration",
    ),
    Habit(
        r"^\s+(?:(?:export|destructive|idempotent|handoff) +)*(def|node|import) +[\w{*].*",
        "`%s` belongs at the top level of a file",
        "move it out of the braces around it",
        is_about_nesting=True,
    ),
    Habit(
        r"\b(?:def|node|type) +\w+ *<[\w, ]*\b(extends)\b",
        "a type parameter cannot have a bound",
        "remove the bound, or use that type in place of the parameter",
    ),
    Habit(
        r"\b(?:def|node) +\w+ *\(.*?(\*\*?)\w", "`%s` does not gather arguments", "write `...rest`"
    ),
    Habit(
        r"^\s*\w+ *(:)=.*",
        "a new variable needs `let` or `const`",
        "write `const name: string = value`",
    ),
    # Control flow
    _ELIF,
    Habit(r"^\s*(try)\s*[:{].*", _NO_TRY, _TRY),
    Habit(r"^\s*\}?\s*(catch *(?:\(.*\))? *(?=\{)|except\b|finally\b).*", _NO_TRY, _TRY),
    Habit(r"^\s*(switch|case)\b.*[:{].*", _NO, _MATCH),
    Habit(r"^\s*(do)\s*\{", "Agency has no `do` loop", "write `while (true) { ... }` with `break`"),
    Habit(
        r"\b(for) *\([^;]*;.*",
        "Agency has no three-part `for`",
        "write `for (i in range(n)) { ... }`, or use `while`",
    ),
    Habit(r"\bfor *\(.*?\b(of)\b", "loops use `in`, not `of`", _FOR),
    Habit(r"\bfor *\( *(const|let|var)\b.*", "a loop variable needs no `%s`", _FOR),
    Habit(r"^\s*(for) +[^(].*[:{]$", "`for` needs parentheses, and braces for its body", _FOR),
    Habit(r"^\s*(match) +[^(=].*[:{]$", "`match` needs parentheses around its value", _MATCH),
    Habit(
        r"^\s*\}?\s*(?:else +)?(if|while) +(?!.*\bthen\b)[^(].*[:{]$",
        "`%s` needs parentheses, and braces for its body",
        "write `%s (condition) { ... }`",
    ),
    Habit(r"^\s*\}?\s*(?:if|while|for|else)\b.*(:)$", _BRACES, "write `if (condition) { ... }`"),
    Habit(
        r"^\s*(throw|raise)(?: +new\b| +[\"'`]| +\w+;?$).*",
        "`%s` is written like a call",
        'write `throw("message")`, or `return failure("message")`',
    ),
    Habit(
        r"\b(?:thread|subthread|parallel|seq|handle|destructive) *(?:\(.*\))? *(as)\b.*",
        "this block has nothing to bind with `as`",
        "leave out `as` and the name after it",
        code="AG4006",
    ),
    # Expressions
    _INLINE_BODY,
    Habit(r"\b(lambda)\b[^:]*:", _NO, _BLOCK),
    Habit(
        r"(?:[=(,:]|\breturn) *(?:\w+|\([^()]*\)(?:: *\w+)?) *(=>)",
        "Agency has no arrow functions",
        _BLOCK,
    ),
    Habit(r"(?<!\?)(\?)(?![?.:])", "Agency has no `? :` operator", _CONDITIONAL),
    Habit(r"[^\s=(] +(if)\b(?!.*\bthen\b).*\belse\b", "the condition comes first", _CONDITIONAL),
    Habit(r"\b(and)\b", _NO, "write `a && b`"),
    Habit(r"\b(or)\b", _NO, "write `a || b`"),
    Habit(r"\b(not +in)\b", _NO, "write `!(key in object)`, or `!items.includes(item)`"),
    Habit(r"\b(is +not)\b *", _NO, "write `a != b`, or `!(value is pattern)`"),
    Habit(r"\b(not)\b *", _NO, "write `!condition`"),
    Habit(r"\b(f)[\"']", "strings need no `f`", 'any string can interpolate: `"Hello, ${name}"`'),
    Habit(r"\b(r)[\"']", "Agency has no raw strings", 'write a regex as `re/\\d+/`, or use `"""`'),
    Habit(
        r"(?:[=(,~:]|\breturn) *(/)\S.*/", "a regex starts with `re`", "write `re/pattern/flags`"
    ),
    Habit(r"(\+\+|--)\w+", "`%s` goes after the variable", "write `count%s`"),
    Habit(r"\b(del|delete) +\w", _NO, "build a new object: `const { key, ...rest } = object`"),
    Habit(r"^\s*(assert) +\S", _NO, 'write `if (!condition) { throw("message") }`'),
    Habit(r"[(,\[{] *(\*\*?)\w", "`%s` does not spread", "write `...values`"),
    Habit(
        r"(<<|>>>?|(?<![&|=!\[])[&|^~](?![&|>\]]))",
        "Agency has no bitwise operators",
        "for logic, write `&&` or `||`; for a power, `**`",
    ),
    Habit(r"\b(?:if|while) *\([^=]*[^=!<>](=)(?![=~>])", "`=` assigns", "to compare, write `==`"),
    Habit(
        r"\w\((?:.*,)? *\w+ *(=)(?![=~>])", "a named argument takes a colon", "write `name: value`"
    ),
    Habit(
        r"[\w)\]](!)(?![=~]).?",
        "Agency has no `!` after a value",
        "leave it out, or use `?.` or `??`",
    ),
    Habit(
        r"[\w)\]>] *: *(\[)[^\]]*\]", "Agency has no tuple types", "write `T[]`, or an object type"
    ),
    Habit(
        r"(\[) *\w+ *: *(?:string|number) *\] *:",
        "Agency has no index signatures",
        "write `Record<string, T>`",
    ),
    Habit(
        r"(?:=>|->) *(\{) *[\w\"' ]+:.*",
        "after an arrow, `{` opens a body",
        "put an object in parentheses: `({ a: 1 })`",
    ),
    Habit(
        r"^\s*\}?\s*(?:else +)?(if|while|for) *\(.*\)(?!.*(?:\{|\bthen\b)).*",
        "the body of `%s` needs braces",
        "write `%s (...) { ... }`",
    ),
)
