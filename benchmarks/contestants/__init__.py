"""The same work, written for each contestant the way that its documentation shows.

In each package, `basic` has one plain call and imports only what that needs, so that a cold start
and peak memory are not charged for the rest. `full` has all the work. `with_tool` offers a tool,
in the protocol that `BENCHMARK_PROTOCOL` names.
"""

import os

MODEL = "gpt-4o-mini"
GPT, CLAUDE = "gpt-6-luna", "claude-haiku-4-5"
IS_ANTHROPIC = os.environ.get("BENCHMARK_PROTOCOL") == "anthropic"
PROMPT = "What is the capital of Norway?"
SUM_PROMPT = "What is 19 plus 23?"
WORDS = [f"word{number} " for number in range(50)]
HISTORY = [
    {"role": role, "content": f"Message {turn} from the {role}. " + "Some more words here. " * 8}
    for turn in range(100)
    for role in ("user", "assistant")
]
