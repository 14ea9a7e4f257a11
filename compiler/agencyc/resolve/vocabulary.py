"""The names that the language itself provides."""

VERDICTS = frozenset({"approve", "reject", "propagate", "pass"})

BUILTIN_VALUES = VERDICTS | {
    "__dirname",
    "checkpoint",
    "failure",
    "fork",
    "getCheckpoint",
    "isFailure",
    "isSuccess",
    "llm",
    "race",
    "restore",
    "success",
    "throw",
}

# A function with one of these names could not be called: the call would read as the construct.
CALL_LIKE_KEYWORDS = frozenset({"interrupt", "match", "raise", "schema", "subthread", "thread"})

PRIMITIVE_TYPES = frozenset(
    {"any", "boolean", "never", "null", "number", "object", "regex", "string", "unknown", "void"}
)

TYPE_TAGS = frozenset({"validate", "jsonSchema"})

# A program may not declare a type with one of these names.
RESERVED_TYPES = PRIMITIVE_TYPES | {"Result"}

BUILTIN_TYPES = RESERVED_TYPES | {
    *("Array", "Record", "Schema", "Success", "Failure", "Function", "function"),
    *("Partial", "Required", "Pick", "Omit", "NonNullable"),
    *("Set", "Map", "Date", "URL", "URLSearchParams", "Error", "RegExp"),
}

# What to write in place of a name from Python or JavaScript.
FOREIGN_VALUES = {
    "True": "write `true`",
    "False": "write `false`",
    "None": "write `null`",
    "len": "write `value.length`",
    "str": 'write `"${value}"`',
    "require": 'write `import { name } from "module"` at the top of the file',
    "bool": "write `Boolean(value)`, or for the type `boolean`",
    "process": "use `exit`, `env`, `args` or `cwd` from `std::system`",
    "path": 'import the function itself, as in `import { join } from "std::path"`',
    "os": 'for the home directory write `env("HOME")`, with `env` from `std::system`; '
    "the file functions also take a `dir` that starts with `~`",
    "fs": "use `read` and `write`, or the functions in `std::fs` and `std::shell`",
    "Promise": "calls are awaited for you; use `parallel` or `fork` to run several at once",
    "registerTools": "get the tools from `std::mcp`, and pass them to `llm()`",
    "setTimeout": "write `sleep(1s)`",
}
# What Node's `os` has. Python's adds names as it runs, so its source cannot show that it has none.
_NODE_OS = {
    "homedir": 'write `env("HOME")`, with `env` from `std::system`',
    "tmpdir": 'import `gettempdir` from "tempfile"',
    "hostname": 'import `gethostname` from "socket"',
    "platform": 'import `platform` from "sys"',
    "arch": 'import `machine` from "platform"',
    "cpus": "for their number write `os.cpu_count()`",
    "userInfo": 'import `getuser` from "getpass"',
    "EOL": "write `os.linesep`",
}


def foreign_member(module: object, name: str) -> str | None:
    """What to write for a name that only JavaScript's module of that name has."""
    return _NODE_OS.get(name) if module == "os" else None


FOREIGN_TYPES = {
    "str": "write `string`",
    "int": "write `number`",
    "float": "write `number`",
    "bool": "write `boolean`",
    "list": "write `Item[]`",
    "List": "write `Item[]`",
    "dict": "write `Record<string, Value>`",
    "None": "write `null`",
    "Promise": "calls are awaited for you, so write the type of the value itself",
}
