"""Python runs this in each process that a test starts."""

import gc

# Most of their time goes on imports, which leave little garbage.
gc.set_threshold(50_000)
