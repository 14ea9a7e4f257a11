"""How generated code reads: `python -m benchmarks.readability [--causes] FOLDER...`.

It counts the lines that hold a cast or a name that the compiler made up, and compares the size of
the output with that of its source. Blank lines and comments count on neither side.
"""

import ast
import re
import sys
from collections import Counter
from pathlib import Path

from agencyc.build import SourceTree
from agencyc.pipeline import compile_program


def compiled(folder):
    """The source and the Python of each program in `folder` that compiles."""
    for file in sorted(folder.rglob("*.agency")):
        compilation = compile_program([file.name], SourceTree(file.parent).loader())
        if compilation.ok and file.name in compilation.modules:
            yield file.read_text("utf-8"), compilation.modules[file.name].code


def code_lines(text, comment):
    return [line for line in map(str.strip, text.splitlines()) if line and line[:2] != comment]


def made_up(source, code):
    """Each line with a cast, or with a variable or inner function that the source does not name."""
    words, tree = set(re.findall(r"\w+", source)), ast.parse(code)
    bound = set()
    for definition in tree.body:
        for node in ast.walk(definition) if isinstance(definition, ast.AsyncFunctionDef) else ():
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                bound.add(node.id)
            elif isinstance(node, ast.AsyncFunctionDef | ast.FunctionDef):
                bound.add(node.name)
    invented = {name for name in bound if name not in words and name.strip("_") not in words}
    lines = {}
    for node in ast.walk(tree):
        name = getattr(node, "id", None) or getattr(node, "name", None)
        if not isinstance(node, ast.alias) and (name in invented or name == "cast"):
            lines[node.lineno] = name
    return lines


def is_anonymous(name):
    """Whether a name says nothing of its use, as `value_2` does and `each_ticket` does not."""
    return bool(re.fullmatch(r"_?(cast|value|result|items?|block|branch|subject)|.*_\d+", name))


def main(arguments):
    for folder in (Path(each) for each in arguments if each != "--causes"):
        sizes, causes = Counter(), Counter()
        for source, code in compiled(folder):
            before, after = code_lines(source, "//"), code_lines(code, "# ")
            names = made_up(source, code).values()
            causes.update(re.sub(r"\d+$", "N", name) for name in names)
            sizes.update(
                source_lines=len(before),
                source_characters=sum(map(len, before)),
                lines=len(after),
                characters=sum(map(len, after)),
                made_up=len(names),
                anonymous=sum(map(is_anonymous, names)),
            )
        print(
            f"{folder.name}: {100 * sizes['made_up'] / sizes['lines']:.1f} lines in 100 have a "
            f"made-up name or a cast, {100 * sizes['anonymous'] / sizes['lines']:.1f} one that "
            f"says nothing; the output has {sizes['lines'] / sizes['source_lines']:.2f} times the "
            f"lines and {sizes['characters'] / sizes['source_characters']:.2f} times the characters"
        )
        if "--causes" in arguments:
            print(*(f"{name} {count}" for name, count in causes.most_common(30)), sep=", ")


if __name__ == "__main__":
    main(sys.argv[1:])
