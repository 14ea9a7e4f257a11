"""The Python module name of each source file."""

import keyword
import re
import unicodedata
from collections.abc import Callable

PACKAGE_PREFIX = "pkg::"
INSTALLED_PREFIX = "py::"
# A submodule becomes an attribute of its package, where Python has uses for any `__name__`.
_TAKEN = re.compile(r"__.+__|_settings|_lines")


def module_name(path: str, exists: Callable[[str], bool]) -> str:
    """The dotted name, within the root package, of the file at `path`.

    An `.agency` file keeps its name. A Python file or a folder of the same name gives way.
    """
    *folders, filename = path.split("/")
    stem, _, extension = filename.rpartition(".")
    parts = []
    for depth, folder in enumerate(folders, 1):
        shadowed = folder != ".." and exists("/".join(folders[:depth]) + ".agency")
        parts.append(_identifier(folder) + ("_dir" if shadowed else ""))
    if filename != "__init__.py":
        shadowed = extension == "py" and exists(path.removesuffix(".py") + ".agency")
        parts.append(_identifier(stem) + ("_py" if shadowed else ""))
    return ".".join(parts)


def relative_import(importer: str, target: str) -> str:
    """The relative name by which the module `importer` reaches the module `target`."""
    package = importer.split(".")[:-1]
    parts = target.split(".")
    shared = 0
    while shared < min(len(package), len(parts) - 1) and package[shared] == parts[shared]:
        shared += 1
    return "." * (len(package) - shared + 1) + ".".join(parts[shared:])


def _identifier(part: str) -> str:
    if part == "..":
        return "_parent"
    if part.startswith(PACKAGE_PREFIX):
        part = "_pkg_" + part.removeprefix(PACKAGE_PREFIX)
    # Python normalizes the names in an import statement, so the file must be named likewise.
    name = re.sub(r"\W", "_", unicodedata.normalize("NFKC", part))
    if not name.isidentifier():
        name = "_" + "".join(letter if f"_{letter}".isidentifier() else "_" for letter in name)
    return name + "_" if keyword.iskeyword(name) or _TAKEN.fullmatch(name) else name
