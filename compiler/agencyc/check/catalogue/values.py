"""The codes about values."""

from agencyc.diagnostics import Explanation

ENTRIES = (
    Explanation(
        "AG2001",
        "A value does not fit its annotation",
        "An initial value, a default, a returned value or a draft must fit the type written for "
        "it. Change the value, or widen the type to a union.",
    ),
    Explanation(
        "AG2002",
        "A condition is not a boolean",
        "An empty array and a failure both count as true, which is seldom what is meant. "
        'Compare explicitly: `count > 0`, `name != ""`, `isSuccess(result)`. A value that may '
        "be null can be tested directly. "
        "For an object or an array this is a warning.",
    ),
    Explanation(
        "AG2003",
        "An object literal has a field that its type lacks",
        "This usually means a misspelt key. Correct it, remove it, or add the field to the type.",
    ),
    Explanation(
        "AG2004",
        "A variable has no annotation",
        "With `typechecker.strictTypes` set, every `let` and `const` states its type. Add one, "
        "or turn the setting off.",
    ),
    Explanation(
        "AG2005",
        "An assigned value does not fit its target",
        "A variable keeps the type of its annotation, or else of its first value. To let it "
        "hold several kinds of value, declare it with a union or `any`.",
    ),
    Explanation(
        "AG2006",
        "A `for` loop over something that has no items",
        "`for` visits the items of an array or the keys of an object; over anything else it "
        "would do nothing. Use `range(n)` to count, and unwrap a Result first.",
    ),
    Explanation(
        "AG2007",
        "A function with a `!` parameter does not return a Result",
        "The function fails when an argument is invalid, so its return type must allow for "
        "that. Declare `Result<T>`, or remove the `!`.",
    ),
    Explanation(
        "AG2008",
        "A field is read from a value that may not have it",
        "The value may be null, or a member of a union that lacks the field. Narrow it first "
        "with `!= null`, `is`, `match` or a test of a literal field, or read it with `?.`.",
    ),
    Explanation(
        "AG2009",
        "A Result is read before it is tested",
        "Only a success has `value`, and only a failure has `error` and `data`. Test it with "
        "`isSuccess` or `isFailure`, take it apart with `match`, or give a fallback with "
        "`catch`.",
    ),
    Explanation(
        "AG2010",
        "Units of different kinds are combined",
        "A time, a cost and a size cannot be added to or compared with each other. Correct the "
        "unit on one side.",
    ),
    Explanation(
        "AG2011",
        "Unknown field or method",
        "The value's type has nothing of this name. Check the spelling, or add the field to the "
        "type.",
    ),
    Explanation(
        "AG2012",
        "A function can end without returning a value",
        "It would give null, which its return type does not allow. End every path with "
        "`return`. A `return` inside a `match` arm leaves only the match, and `return "
        "interrupt(...)` goes on once it is approved.",
    ),
    Explanation(
        "AG2013",
        "A failure's message is not a string",
        "People and models read the message as text. Pass a sentence first, and an object with "
        "the details second.",
    ),
    Explanation(
        "AG2014",
        "A failure's data is not an object",
        "Callers read the data by field, as `result.data.line`. Wrap the value in an object.",
    ),
    Explanation(
        "AG2015",
        "A failure lacks the data that its type promises",
        "`Result<T, D>` says that every failure carries a `D`. Pass one as the second argument, "
        "or declare `Result<T, D | null>`.",
    ),
    Explanation(
        "AG2016",
        "A Result's second type argument is not an object type",
        "It describes the failure's data, not its message, which is always a string. Write "
        "`Result<T>`, or name an object type.",
    ),
    Explanation(
        "AG2017",
        "A spread argument in a call of `failure`",
        "Pass the message and the data as separate arguments.",
    ),
    Explanation(
        "AG5002",
        "A `match` misses a case",
        "The subject has a fixed set of cases, and no arm without a guard fits those listed. "
        "Add arms for them, or end with `_`. For a `string` or a `number` this is a warning.",
    ),
    Explanation(
        "AG5003",
        "A match arm binds a name that looks like a type",
        "A bare name fits every value. Write `is Person` to test for the type, or `p: Person` "
        "to test and bind. This is a warning.",
    ),
)
