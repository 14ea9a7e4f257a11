"""The codes about names, imports and statics, and the linter's."""

from agencyc.diagnostics import Explanation

ENTRIES = (
    Explanation(
        "AG4001",
        "A name hides an imported function",
        "The import cannot be reached where the new name is visible. Rename one of them. This "
        "is a warning.",
    ),
    Explanation(
        "AG4002",
        "A built-in function is redefined",
        "Names such as `success` and `llm` belong to the language. Choose another.",
    ),
    Explanation(
        "AG4003",
        "A built-in type is redefined",
        "Names such as `Result` and `string` belong to the language. Choose another.",
    ),
    Explanation(
        "AG4004",
        "Unknown function",
        "No function of this name is defined, imported or built in. Check the spelling, or "
        "import it.",
    ),
    Explanation(
        "AG4005",
        "A constant is assigned to",
        "A `const` keeps its first value. Declare it with `let` if it must change.",
    ),
    Explanation(
        "AG4006",
        "`as` on a block that binds nothing",
        "Blocks such as `thread` and `guard` take their braces directly. Remove the `as`.",
    ),
    Explanation(
        "AG4007",
        "Unknown variable",
        "Declare it with `let` or `const`, import it, or check the spelling. An assignment "
        "alone declares nothing.",
    ),
    Explanation(
        "AG4008",
        "An import names something that the module lacks",
        "Check the spelling, and that this is the module that defines it. A Python module is "
        "read without being run: if other code gives it the name, declare it there, as "
        "`name: int`.",
    ),
    Explanation(
        "AG4009",
        "A module cannot be found",
        "A relative path starts from the importing file. `std::` names a standard module, and "
        "`pkg::` an installed package. JavaScript files cannot be imported; write the helper in "
        "Python.",
    ),
    Explanation(
        "AG4010",
        "An import names something that is not exported",
        "Put `export` before its definition. Tests can use `import test` to reach private names.",
    ),
    Explanation(
        "AG4012",
        "A parameter is declared again",
        "Assign to the parameter, or give the variable another name.",
    ),
    Explanation(
        "AG4013",
        "A child program imports what it may not",
        "Code that `std::agency` runs may import `std::` modules other than `std::mcp`, and "
        "`.agency` files inside `dir`. Give it any other function in `tools`.",
    ),
    Explanation(
        "AG7001",
        "Something other than a `static const` is exported",
        "Other top-level variables belong to one run. Write `export static const`, or export a "
        "function that reads the variable.",
    ),
    Explanation(
        "AG7002",
        "A static calls something that needs a run",
        "Statics are computed once for the whole process, so they cannot use models, threads or "
        "checkpoints. Move the call into a node.",
    ),
    Explanation(
        "AG7003",
        "A static raises an interrupt",
        "There is no run to pause while statics are computed. Move the interrupt into a node.",
    ),
    Explanation(
        "AG7004",
        "A static is assigned to",
        "A static never changes. Remove `static` to get a variable that each run can set.",
    ),
    Explanation(
        "AG7005",
        "A static's contents are changed",
        "Everything inside a static is frozen. Change a copy, or remove `static`.",
    ),
    Explanation(
        "AG7006",
        "A function is both `destructive` and `idempotent`",
        "One says that running it again is dangerous, and the other that it is safe. Keep the "
        "one that is true.",
    ),
    Explanation(
        "AG7007",
        "A type's value argument is not a constant",
        "Types are shared by every run. Their arguments can be built from literals, statics, "
        "imports and the alias's own parameters.",
    ),
    Explanation(
        "AG7008",
        "A static calls a function that may interrupt",
        "There is no run to pause while statics are computed. End the statement with `with "
        "approve`, or move the call into a node.",
    ),
)

LINT_ENTRIES = (
    Explanation(
        "AL0001",
        "An import is never used",
        "Nothing in the file mentions this imported name. `--fix` removes it, and leaves "
        "`import {} from ...` if the module has top-level code or declares an effect that the "
        "file names. Names from "
        "`std::index` and `import test` are not reported.",
    ),
    Explanation(
        "AL0002",
        "An exported function has no docstring",
        "A function can be given to a model as a tool, and its docstring is all that the model is "
        "told of it. Begin the body with a triple-quoted string. A comment is never sent.",
    ),
    Explanation(
        "AL0003",
        "A function of the prelude is imported",
        "Every file has the functions of `std::index` already. `--fix` removes the import. One "
        "with another name or with a marker, such as `idempotent`, is not reported.",
    ),
    Explanation(
        "AL0004",
        "A variable is never read",
        "Remove it, or begin its name with `_` to say that this is meant. `--fix` removes a local "
        "whose value takes no work, and renames any other, so that its call still happens and its "
        "type still tells `llm()` what to ask for. It leaves globals alone, as a test may import "
        "them.",
    ),
)
