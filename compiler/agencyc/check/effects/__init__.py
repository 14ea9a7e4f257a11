"""Effects: one summary of each function, and the rules that read it."""
