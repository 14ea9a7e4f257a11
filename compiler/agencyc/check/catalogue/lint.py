"""The findings of `agencyc lint`."""

from .entry import Explanation

ENTRIES = (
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
