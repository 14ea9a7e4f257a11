"""A script that matches regexes, in a process that can be killed. It imports only the engine.

Its argument is the folder that holds `regress`. It ends with its input.
"""

import faulthandler
import pickle
import signal
import sys


def _end_after(seconds: float) -> None:
    """End this process, even inside the engine and if the parent has gone. 0 calls that off."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def _serve() -> None:
    sys.path.append(sys.argv[1])
    import regress

    engine, compiled = None, None
    while True:
        try:
            pattern, groups, texts, everywhere, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        _end_after(seconds)
        if engine is None or pattern != compiled:
            engine, compiled = regress.Regex(*pattern), pattern
        results = []
        for text in texts:
            found = engine.find_iter(text) or () if everywhere else [engine.find(text)]
            results.append([[each.group(n) for n in range(groups + 1)] for each in found if each])
        _end_after(0)
        pickle.dump(results, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
