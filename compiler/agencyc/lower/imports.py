"""What a generated module may import. Some of it is for code that is then dropped."""

from collections import defaultdict

from . import python as py
from .names import Names

PURE_LIBRARY = "agency_std.pure"


class Imports:
    """Gives each imported thing a name on its first use. An import gives way to the author."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._bound: dict[tuple[str | None, str], py.Name] = {}
        self.entries: dict[str | None, list[py.Entry]] = defaultdict(list)
        self._sources: dict[str, set[str]] = defaultdict(set)
        self.kept = {"annotations"}

    def name(self, module: str | None, name: str, preferred: str = "") -> py.Name:
        """`from module import name`, or with no module `import name`."""
        if (module, name) not in self._bound:
            self._add(module, name, preferred or name)
        return self._bound[module, name]

    def library(self, module: str, name: str) -> py.Name:
        """A library function. Of its two forms, the one that is used second says which it is."""
        is_second = bool(self._sources[name] - {module})
        self._sources[name].add(module)
        suffix = "sync" if module == PURE_LIBRARY else "async"
        is_twin = is_second and PURE_LIBRARY in self._sources[name]
        return self.name(module, name, f"{name.rstrip('_')}_{suffix}" if is_twin else name)

    def pass_on(self, module: str, name: str, preferred: str) -> str:
        """Import something for other modules to use, and give its name here."""
        alias = self._add(module, name, preferred)
        self.kept.add(alias)
        return alias

    def _add(self, module: str | None, name: str, preferred: str) -> str:
        alias = self._names.module_level(preferred)
        self.entries[module].append((name, alias))
        self._bound.setdefault((module, name), py.Name(alias))
        return alias

    def module(self, dotted: str, preferred: str = "") -> py.Name:
        """A module itself, by its absolute or relative name."""
        path = dotted.lstrip(".")
        parent, _, last = path.rpartition(".")
        return self.name(dotted[: len(dotted) - len(path)] + parent or None, last, preferred)

    def builtin(self, name: str) -> py.Name:
        if name in self._names.public.taken:
            return self.name("builtins", name)
        return py.Name(name)

    def postpone_annotations(self) -> None:
        self.entries["__future__"] = [("annotations", "annotations")]
