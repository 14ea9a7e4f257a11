"""The codes about templates and splices."""

from agencyc.diagnostics import Explanation

ENTRIES = (
    Explanation(
        "AG8001",
        "Holes are unfilled",
        "A file with a `#hole` is a template, which cannot run. Read it with `loadTemplate`, "
        "`fill` it, and run the result. A generator must fill every hole of the code it returns.",
    ),
    Explanation(
        "AG8002",
        "A hole has no type",
        "In `const x = #value`, anything could fill the hole. Write a type on the variable, or "
        "after the hole: `#value: string`.",
    ),
    Explanation(
        "AG8003",
        "A generator has effects",
        "It runs while the file compiles, when nobody can answer an interrupt, so nothing that "
        "it calls may raise one or call a model. Pass the data as an argument, or generate code "
        "that fetches it.",
    ),
    Explanation(
        "AG8004",
        "A generator cannot be checked",
        "It is not run unless all that it may do is known. Mend the error that the message names.",
    ),
    Explanation(
        "AG8005",
        "A generator is not imported",
        "A splice calls a function that is compiled before the file that holds the splice. Move "
        "the function to another file, and import it.",
    ),
    Explanation(
        "AG8006",
        "A generator reaches Python",
        "Python asks no permission, so a generator's file, and each file that it imports, may "
        "import only `std::` modules and `.agency` files. `allowNonAgencyGenerators` in "
        "`agency.json` lifts the rule for a project whose code you trust.",
    ),
    Explanation(
        "AG8007",
        "Generated code does not fit its place",
        "A splice takes declarations at the top level, statements in a body, and one expression "
        "where a value goes.",
    ),
    Explanation(
        "AG8008",
        "A generator failed",
        "It threw, returned a failure or something other than `Code`, or passed its limit of 30 "
        "seconds or 512 MB. Call it from a node to look into it.",
    ),
    Explanation(
        "AG8009",
        "A generator needs a splice",
        "Neither a generator's files nor the code that it returns may hold a splice. Call the "
        "other generator as a function, and `fill` a hole with its result.",
    ),
    Explanation(
        "AG8010",
        "Generated code uses a name that is not its own",
        "It may use the prelude, and what it declares or imports, so that it means the same in "
        "any file. Have it import the name, or pass the value to the generator.",
    ),
    Explanation(
        "AG8011",
        "A splice's argument is declared in its file",
        "The file has not run when its generators do. Use a literal, a code literal or an "
        "imported name.",
    ),
    Explanation(
        "AG8012",
        "Generated code declares a name that is taken",
        "The file, or another of its splices, has that name already. Rename one of them.",
    ),
    Explanation(
        "AG8013",
        "Generated code is exported",
        "What a file exports is written in it. Leave out `export`, and export a function of your "
        "own that calls the generated one.",
    ),
    Explanation(
        "AG8014",
        "Generated code cannot be at the top level",
        "Top-level code cannot branch, loop or wait, whoever wrote it. Have the generator wrap it "
        "in a `def`, or move the splice into a function.",
    ),
    Explanation(
        "AG8015",
        "A template uses a name that it does not define",
        "A template sees neither the file around it nor what will fill its holes. Define or "
        "import the name in the template, or pass the value through a hole. For an unknown "
        "variable in a literal of one expression this is a warning, unless `strict` is set.",
    ),
    Explanation(
        "AG8016",
        "Splices are refused",
        "Compiling a splice runs its generator. That is declined under `--refuse-splices`, and "
        "always in the code that `std::agency` checks or runs.",
    ),
    Explanation(
        "AG8017",
        "Generated code uses a reserved name",
        "Names that start with two underscores belong to the compiler. Choose another.",
    ),
)
