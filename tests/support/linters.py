"""mypy, with one cache for all the tests: from cold, it takes seconds to read the runtime."""

import fcntl
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import agency_runtime

ROOT = Path(__file__).parents[2]
_CACHE = ROOT / ".mypy_cache" / "tests"


def mypy(*paths, cwd):
    """The finished process of `mypy --strict`, which reports on these paths alone."""
    environment = dict(os.environ)
    if not agency_runtime.__file__.startswith(sysconfig.get_path("purelib")):
        # mypy cannot follow an editable install.
        environment["MYPYPATH"] = os.pathsep.join(str(ROOT / each) for each in ("runtime", "std"))
    options = ["--strict", "--follow-imports=silent", "--config-file=", f"--cache-dir={_CACHE}"]
    command = [sys.executable, "-m", "mypy", *options, *paths]
    _CACHE.mkdir(parents=True, exist_ok=True)
    with (_CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def assert_passes_mypy(*paths, cwd):
    checked = mypy(*paths, cwd=cwd)
    assert checked.returncode == 0, checked.stdout + checked.stderr
