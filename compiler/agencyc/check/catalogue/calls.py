"""The codes about calls, tools and drafts."""

from agencyc.diagnostics import Explanation

ENTRIES = (
    Explanation(
        "AG6001",
        "`regex` in the output type of `llm()`",
        "A model replies in JSON, which has no regexes. Ask for a string, and pass it to `new "
        "RegExp(...)`.",
    ),
    Explanation(
        "AG6002",
        "A docstring interpolates a parameter",
        "A tool is described to the model before it is called, when its parameters have no "
        "values. Use a global, or plain text.",
    ),
    Explanation(
        "AG6003",
        "A positional argument to `.partial()`",
        'Name each parameter that is bound: `read.partial(dir: "/tmp")`.',
    ),
    Explanation(
        "AG6004",
        "`.partial()` names an unknown parameter",
        "The function has no such parameter, or an earlier `.partial()` has bound it.",
    ),
    Explanation(
        "AG6005",
        "A value given to `.partial()` has the wrong type",
        "It must fit the parameter that it binds.",
    ),
    Explanation(
        "AG6006",
        "Named arguments for a built-in method",
        "Methods of arrays, strings and the like take their arguments by position.",
    ),
    Explanation(
        "AG6007",
        "Wrong number of arguments for a method",
        "The method takes a fixed number. The hint shows its signature.",
    ),
    Explanation(
        "AG6008",
        "Too few arguments for a method",
        "The method takes any number of arguments after those that it requires. The hint shows "
        "its signature.",
    ),
    Explanation(
        "AG6009",
        "Too many or too few arguments for a method",
        "Some of the method's arguments are optional, but this call is outside the range. The "
        "hint shows its signature.",
    ),
    Explanation(
        "AG6010",
        "A method's argument has the wrong type",
        "For `push` and its kin, the type is that of the array's items: annotate the array to "
        "let it hold others. For globals such as `Math.floor`, which convert their arguments, "
        "this is a warning.",
    ),
    Explanation(
        "AG6011",
        "Named arguments for a built-in function",
        "Pass the values by position.",
    ),
    Explanation(
        "AG6012",
        "Unknown option",
        "`llm`, `guard`, `thread`, `fork` and `race` each take a fixed set of named arguments. "
        "Check the spelling.",
    ),
    Explanation(
        "AG6013",
        "A named argument is repeated",
        "Keep one.",
    ),
    Explanation(
        "AG6014",
        "An option has the wrong type",
        "Give the option a value of the type in the message. Times and costs are numbers, such "
        "as `30s` and `$0.50`.",
    ),
    Explanation(
        "AG6015",
        "A block for a function that takes none",
        "A trailing block fills the last parameter, so that parameter must be a function or "
        "untyped.",
    ),
    Explanation(
        "AG6016",
        "Wrong number of arguments",
        "Give one argument for each parameter, by position or by name.",
    ),
    Explanation(
        "AG6017",
        "Too few arguments",
        "The parameters before a `...rest` parameter all need values, unless they have defaults.",
    ),
    Explanation(
        "AG6018",
        "Too many or too few arguments",
        "Give every parameter that has no default, and no more arguments than there are "
        "parameters.",
    ),
    Explanation(
        "AG6019",
        "An argument has the wrong type",
        "It must fit its parameter. This is only a warning for a Result that may be a failure "
        "passing through, which skips the call, and for the result of a block. An argument of a "
        "Python function is reported only if no value of its type could fit the annotation.",
    ),
    Explanation(
        "AG6020",
        "A spread argument is not an array",
        "`...` turns an array's items into arguments. Pass any other value without it.",
    ),
    Explanation(
        "AG6021",
        "A spread array has items of the wrong type",
        "Each item becomes an argument, and must fit the parameter that it fills.",
    ),
    Explanation(
        "AG6022",
        "A pipe brings a value of the wrong type",
        "`|>` unwraps the Result on its left, and passes the value to the first unbound "
        "parameter on its right.",
    ),
    Explanation(
        "AG6023",
        "A spread argument follows a named one",
        "Put spread arguments before the named ones.",
    ),
    Explanation(
        "AG6024",
        "A positional argument follows a named one",
        "Put positional arguments first, or name this one too.",
    ),
    Explanation(
        "AG6025",
        "Unknown named argument",
        "The function has no parameter of this name. Check the spelling.",
    ),
    Explanation(
        "AG6026",
        "A parameter is given twice",
        "A positional argument already fills it. Remove that one or the named one.",
    ),
    Explanation(
        "AG6027",
        "A `...rest` parameter is given twice",
        "Give its items by position or give the whole array by name, but not both.",
    ),
    Explanation(
        "AG6028",
        "A tool needs a function as an argument",
        "A model can give only JSON. Bind the parameter with `.partial(...)`, and pass the "
        "result as the tool.",
    ),
    Explanation(
        "AG6029",
        "A tool needs an argument of a function type",
        "A model can give only JSON. Bind the parameter with `.partial(...)` to a function of "
        "the type shown.",
    ),
    Explanation(
        "AG6030",
        "A tool has an optional function parameter",
        "The model is not told of it, so the tool always runs with the default. Bind it with "
        "`.partial(...)` to use another. This is a warning.",
    ),
    Explanation(
        "AG6031",
        "`saveDraft` at the top level",
        "A draft is the partial result of a function or a block. Call it inside one.",
    ),
    Explanation(
        "AG6032",
        "Two `finalize` blocks in one scope",
        "A scope has one partial result. Join the blocks, and branch inside.",
    ),
    Explanation(
        "AG6033",
        "A `finalize` block is nested in another statement",
        "It applies to its whole function or block, so write it directly in that body.",
    ),
    Explanation(
        "AG6034",
        "`saveDraft` inside `finalize`",
        "What the block returns is the partial result. Return the value.",
    ),
    Explanation(
        "AG6035",
        "A `finalize` block in a node",
        "Only a `guard` receives partial results, and none is around a node. Move the block "
        "into a function or a guard.",
    ),
    Explanation(
        "AG6036",
        "A returned expression contains a call, in a scope with `finalize`",
        "Assign the call to a variable first. The `finalize` block can then read its partial "
        "result.",
    ),
    Explanation(
        "AG6037",
        "The name after `finalize as` is taken",
        "The block sees the scope's variables, so its draft needs a name of its own.",
    ),
    Explanation(
        "AG6038",
        "`finalize as` has several names",
        "The block receives one value, the saved draft.",
    ),
    Explanation(
        "AG6039",
        "A required parameter follows one with a default",
        "Positional arguments fill parameters from the left. Move those with defaults to the end.",
    ),
    Explanation(
        "AG6040",
        "A tool is not a function",
        "List the function itself, without calling it. A variable with the same name as a "
        "function hides it.",
    ),
)
