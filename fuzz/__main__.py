"""Runs one fuzz target for 20 minutes: `python -m fuzz TARGET [CORPUS] [libFuzzer's options]`."""

import runpy
import sys

TARGETS = ("compiler", "formatter", "language_server", "stream_decoder", "checkpoint_reader")

if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
    sys.exit(f"Name a target: {', '.join(TARGETS)}.")
target = sys.argv[1]
# Of two values for an option, libFuzzer takes the later.
sys.argv[1] = "-max_total_time=1200"
runpy.run_module(f"fuzz.{target}", run_name="__main__", alter_sys=True)
