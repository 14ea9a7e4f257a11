"""A script that matches regexes, in a process that can be killed. It imports only the engine.

Its argument is the folder that holds `regress`. It ends with its input.
"""

import pickle
import signal
import sys


def _serve() -> None:
    sys.path.append(sys.argv[1])
    import regress

    engine, compiled = None, None
    while True:
        try:
            pattern, groups, texts, everywhere, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        # Nothing handles the signal, so it ends the process even if the parent has gone.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        if engine is None or pattern != compiled:
            engine, compiled = regress.Regex(*pattern), pattern
        results = []
        for text in texts:
            found = engine.find_iter(text) or () if everywhere else [engine.find(text)]
            results.append([[each.group(n) for n in range(groups + 1)] for each in found if each])
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(results, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
