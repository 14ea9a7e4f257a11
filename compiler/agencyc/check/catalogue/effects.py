"""The codes about interrupts and effects."""

from agencyc.diagnostics import Explanation

ENTRIES = (
    Explanation(
        "AG3001",
        "A handler's parameter has a `!`",
        "A handler has no caller to return a failure to. Remove the `!`, and validate inside "
        "the handler.",
    ),
    Explanation(
        "AG3002",
        "An effect is declared twice in one file",
        "Keep one declaration.",
    ),
    Explanation(
        "AG3003",
        "Two modules declare an effect with different payloads",
        "A handler cannot tell which module raised the effect, so both must promise the same "
        "data. Make them agree, or keep one.",
    ),
    Explanation(
        "AG3004",
        "Named arguments in an interrupt",
        'An interrupt takes a message and then an object of data: `raise app::send("Send it?", '
        "{ to: address })`.",
    ),
    Explanation(
        "AG3005",
        "An effect is raised without its payload",
        "Its declaration lists data that handlers rely on. Pass an object after the message.",
    ),
    Explanation(
        "AG3006",
        "A payload lacks a field",
        "Give every field that the effect's declaration requires. Further fields are allowed.",
    ),
    Explanation(
        "AG3007",
        "A payload's field has the wrong type",
        "Give the field a value of the type in the effect's declaration.",
    ),
    Explanation(
        "AG3008",
        "A payload has the wrong shape",
        "The data must be an object that fits the effect's declaration.",
    ),
    Explanation(
        "AG3009",
        "A node makes a call that may interrupt, with no handler around it",
        "Reported only if `typechecker.unhandledInterrupts` is `warn` or `error`. Unless the host "
        "or a policy answers, the run pauses there. Add a `handle` block or `with approve`. If "
        "pausing is meant, a `raises` clause on the node says so.",
    ),
    Explanation(
        "AG3011",
        "A callback may raise an interrupt",
        "A callback only observes, and the run cannot pause inside one. Ask in the node or "
        "function instead; to limit spending, use a `guard`.",
    ),
    Explanation(
        "AG3012",
        "A `raises` clause names a type",
        "List effects in angle brackets, or name a set declared with `effectSet`.",
    ),
    Explanation(
        "AG3013",
        "A function raises an effect that its `raises` clause omits",
        "The clause covers all that the body raises, through calls, blocks and tools, handled "
        "or not. Add the effect, or remove the code that raises it.",
    ),
    Explanation(
        "AG3014",
        "A function with unknown effects goes where effects are limited",
        "A function type without a `raises` clause may raise anything. Add a clause to the "
        "value's type.",
    ),
    Explanation(
        "AG3015",
        "A function raises more than its place allows",
        "The function type wanted here limits the effects. Widen its `raises` clause, or pass a "
        "function that stays within it.",
    ),
    Explanation(
        "AG3016",
        "A `finalize` block may raise an interrupt",
        "It runs while its scope is being stopped, so nothing could resume it. Ask earlier, and "
        "only compute a value in the block.",
    ),
    Explanation(
        "AG3017",
        "A statement that cannot be at the top level",
        "Top-level code declares things, sets variables and calls functions. Move branches, "
        "loops and threads into a node or a function.",
    ),
    Explanation(
        "AG3018",
        "A `handle` block at the top level",
        "Move it into a node or a function. One top-level statement can end in `with approve`.",
    ),
    Explanation(
        "AG3019",
        "`@always` or `@alwaysUnder` names an unknown field",
        "The tag can pin only fields of the effect's payload. Correct the name, or add the field.",
    ),
    Explanation(
        "AG3020",
        "`@always` or `@alwaysUnder` has a bad argument",
        "Write field names without quotes, and name each in only one place.",
    ),
    Explanation(
        "AG3021",
        "`@always` or `@alwaysUnder` is repeated",
        "List all the fields in one tag: `@always(dir, name)`.",
    ),
    Explanation(
        "AG3022",
        "Two modules tag an effect differently",
        "Make the `@always` and `@alwaysUnder` tags agree, or leave them off one declaration.",
    ),
    Explanation(
        "AG3023",
        "`@always` or `@alwaysUnder` is not on an effect",
        "Put the tag directly above an `effect` declaration.",
    ),
    Explanation(
        "AG3024",
        "A call that may fail is discarded",
        "A rejection or a Result's failure is the call's value, so the program goes on as if the "
        "call had worked. Test the value. To drop it on purpose, write `try` before the call.",
    ),
)
