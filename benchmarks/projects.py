"""Source folders of any size, to give the compiler."""

import shutil
from itertools import count
from pathlib import Path
from string import Template

from benchmarks.processes import time_agencyc

SOURCES = Path(__file__).parent / "sources"


class Project:
    def __init__(self, folder):
        self.source, self.output = folder / "src", folder / "out"
        self.source.mkdir(parents=True)
        self._edits = count()

    def generate(self, files):
        """Modules of 80 lines. Each imports from its parent in a binary tree."""
        template = Template((SOURCES / "module.template").read_text())
        shutil.copy(SOURCES / "root.agency", self.source / "module0.agency")
        for number in range(1, files):
            text = template.safe_substitute(N=number, PARENT=(number - 1) // 2)
            (self.source / f"module{number}.agency").write_text(text)

    def long_module(self, imports):
        """1,000 lines: the template's, over and over, using the modules with those numbers."""
        template = (SOURCES / "module.template").read_text()
        rest = template.partition("\n")[2]
        for name in ("Priority", "hoursFor", "describe", "refund"):
            rest = rest.replace(name, name + "${N}")
        text = "".join(f'import {{ total{n} }} from "./module{n}.agency"\n' for n in imports)
        for number in range(1000, 1000 + 1000 // rest.count("\n") + 1):
            text += Template(rest).safe_substitute(N=number, PARENT=imports[number % len(imports)])
        return text

    def build(self):
        return time_agencyc("build", self.source, "-o", self.output)

    def build_afresh(self):
        shutil.rmtree(self.output, ignore_errors=True)
        return self.build()

    def build_changed(self):
        added = f"\nexport def added{next(self._edits)}(): number {{\n  return 1\n}}\n"
        with (self.source / "module50.agency").open("a") as file:
            file.write(added)
        return self.build()

    def run(self):
        return time_agencyc("run", self.source / "hello.agency", expect="Hello, world!")

    def run_afresh(self):
        shutil.rmtree(self.source / "__pycache__", ignore_errors=True)
        return self.run()

    def count_output(self):
        return len((self.output / "hello.py").read_text().splitlines())
