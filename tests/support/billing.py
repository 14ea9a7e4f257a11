"""Replies that obey a request's token limit, and are billed whether or not they arrive."""

from tests.support.agents import MODEL
from tests.support.model_server import Events, Say, Stall, chunk

PRICES = {"client": {"prices": {MODEL: {"input": 2, "output": 10}}}}


def cost_of(tokens, prompt_tokens=100):
    return (prompt_tokens * 2 + tokens * 10) / 1e6


class Till:
    """The provider's own record. A request is billed in full as soon as it is taken."""

    def __init__(self):
        self.bills = []

    @property
    def total(self):
        return sum(self.bills)

    def say(self, request, tokens=1000, text="whole", ending="reply", **details):
        """`ending` is "reply", "stall" or "reset"."""
        given = min(tokens, request.body.get("max_tokens") or tokens)
        self.bills.append(cost_of(given))
        if ending == "stall":
            return Stall()
        if ending == "reset":
            return Events([chunk({"content": "The beginn"})], end="reset")
        if given < tokens:
            details = {"delay": details.get("delay", 0), "finish_reason": "length"}
            text = "cut"
        return Say(text, completion_tokens=given, **details)
