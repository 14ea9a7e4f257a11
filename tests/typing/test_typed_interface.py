import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.linters import mypy

HERE = Path(__file__).parent


def pyright(*paths, cwd):
    command = [sys.executable, "-m", "pyright", "--pythonpath", sys.executable, *paths]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize("checker", [mypy, pyright])
def test_exactly_the_wrong_uses_are_reported(checker, tmp_path):
    usage = shutil.copy(HERE / "usage.py", tmp_path)
    build = [sys.executable, "-m", "agencyc", "build", HERE / "shop.agency", "-o", "out"]
    subprocess.run(build, cwd=tmp_path, check=True)
    report = checker("usage.py", "out", cwd=tmp_path).stdout

    lines = Path(usage).read_text().splitlines()
    marked = {("usage", str(n)) for n, line in enumerate(lines, 1) if line.endswith("# wrong")}
    assert set(re.findall(r"(\w+)\.py:(\d+)(?::\d+ -|:) error", report)) == marked, report
