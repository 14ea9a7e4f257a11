"""The codes about types."""

from agencyc.diagnostics import Explanation

ENTRIES = (
    Explanation(
        "AG1001",
        "A type parameter without a default follows one that has a default",
        "Type arguments are matched from the left, so only the last ones can be left out. Move "
        "the parameters with defaults to the end.",
    ),
    Explanation(
        "AG1002",
        "Value arguments for a type that takes none",
        "Only a type declared with parentheses, as in `type Above(low: number) = number`, takes "
        "values. Remove the arguments.",
    ),
    Explanation(
        "AG1003",
        "Too many value arguments for a type",
        "Give at most one value for each parameter in the type's declaration.",
    ),
    Explanation(
        "AG1004",
        "A type is used without its value arguments",
        "The type's validators need values for its parameters. Write them after its name: "
        "`Above(0)`.",
    ),
    Explanation(
        "AG1005",
        "Too few value arguments for a type",
        "Give a value for each parameter that has no default.",
    ),
    Explanation(
        "AG1006",
        "Unknown type",
        "No type of this name is declared, imported or built in. Check the spelling, or import it.",
    ),
    Explanation(
        "AG1007",
        "A generic type is used without type arguments",
        "Say what it holds, as in `Box<string>`. A generic type can stand alone only if all its "
        "parameters have defaults.",
    ),
    Explanation(
        "AG1008",
        "Wrong number of type arguments for a built-in type",
        "`Array`, `Partial`, `Required` and `NonNullable` take one. `Record`, `Pick` and `Omit` "
        "take two, and `Result` up to two.",
    ),
    Explanation(
        "AG1009",
        "Unknown generic type",
        "No generic type of this name is declared, imported or built in. Check the spelling, or "
        "import it.",
    ),
    Explanation(
        "AG1010",
        "Type arguments for a type that is not generic",
        "The type has no parameters to fill. Remove the angle brackets, or add parameters to "
        "its declaration.",
    ),
    Explanation(
        "AG1011",
        "Too many type arguments",
        "Give at most one for each parameter in the type's declaration.",
    ),
    Explanation(
        "AG1012",
        "Too few type arguments",
        "Give one for each type parameter that has no default.",
    ),
    Explanation(
        "AG1013",
        "A type pattern names something that is not a type",
        "The name after `is` must be a type. To compare with a variable, use `==`; to give the "
        "value a name, use `const`.",
    ),
    Explanation(
        "AG1014",
        "A cast between unrelated types",
        "`as` changes what the checker assumes and leaves the value alone, so one of the two "
        "types must fit the other. Convert the value, or write `as unknown as T` if the cast is "
        "meant.",
    ),
    Explanation(
        "AG1015",
        "A checked cast to a function type",
        "`as T!` tests the value against a schema, and a function has none. Remove the `!`.",
    ),
    Explanation(
        "AG1016",
        "A cast after an operator needs parentheses",
        "`a + b as T` can be read in two ways. Write `(a + b) as T` or `a + (b as T)`.",
    ),
    Explanation(
        "AG1018",
        "A cast does not unwrap a Result",
        "After the cast the value would still be a Result. Take the value out with `catch` or "
        "`match`.",
    ),
)
