"""Finding a typed value in a model's reply."""

import re
from collections.abc import Iterator
from typing import Any

from agency_runtime.providers import ChatReply
from agency_runtime.schemas.parsing import Schema
from agency_runtime.values import AgencyError, Failure, Result, Success, parse_json, to_json

_FENCE = re.compile(r"```(?:[a-zA-Z]\w*[ \t]*\r?\n|json)?(.*?)```", re.DOTALL)
_END_OF_THINKING = "</think>"
_CUTS = {
    "length": "the reply was truncated at the token limit, so raise maxTokens",
    "content_filter": "the provider's content filter withheld the reply, or its end",
}


def why_cut(reply: ChatReply) -> str | None:
    """What stopped the reply before the model had finished it, if anything did."""
    return _CUTS.get(reply.finish_reason)


def read_output(reply: ChatReply, output: Schema[Any]) -> Result[Any]:
    """The value of the output type that the reply holds, or a failure that says what is wrong."""
    cut = why_cut(reply)
    # Only a closed object shows that nothing was lost.
    if cut and not reply.text.rstrip().endswith("}"):
        return Failure(cut)
    result = _find_value(reply.text, output)
    return Failure(cut) if cut and isinstance(result, Failure) else result


def mismatch(problem: str, text: str) -> Failure:
    """What `llm()` gives in place of a value."""
    return Failure(
        f"LLM structured output failed validation: {problem}. "
        f"Raw output (first 200 chars): {to_json(text[:200])}"
    )


def correction(problem: str) -> str:
    """The message that asks the model to try again."""
    return (
        "Your previous response did not match the required output format. "
        f"Validation error: {problem}\nAnswer again, with only JSON in the required format."
    )


def _find_value(text: str, output: Schema[Any]) -> Result[Any]:
    for bare in _unwrappings(text):
        try:
            data = parse_json(bare)
        except AgencyError:
            if literal := _as_literal(bare, output):
                return literal
            continue
        result = _first_fit(data, output)
        return result if isinstance(result, Success) else _as_literal(bare, output) or result
    return Failure("the reply is not JSON")


def _unwrappings(text: str) -> Iterator[str]:
    """The places where the JSON may be. Its strings may hold fences and tags, so it is tried whole.

    What comes before the end of thinking is never the answer.
    """
    while True:
        yield text
        if fence := _FENCE.fullmatch(text.strip()):
            yield fence[1]
        if _END_OF_THINKING not in text:
            break
        text = text.partition(_END_OF_THINKING)[2]
    if "<think>" not in text.partition("```")[0]:
        yield from (fence[1] for fence in _FENCE.finditer(text))


def _first_fit(data: Any, output: Schema[Any]) -> Result[Any]:
    """The first reading that has the right shape, or else what is wrong with the likeliest."""
    failures = []
    for reading in _readings(data, output):
        result = output.check(reading)
        if isinstance(result, Success):
            return result
        failures.append(result)
    return failures[0]


def _readings(data: Any, output: Schema[Any]) -> Iterator[Any]:
    if _is_envelope(data):
        yield data["response"]
        # A type whose fields are all optional would take a bad envelope for an empty object.
        fields = output.to_json_schema().get("properties")
        if fields and fields.keys().isdisjoint(data):
            yield from _readings(data["response"], output)
            return
    yield data
    if isinstance(data, dict):
        yield from (item["response"] for item in data.values() if _is_envelope(item))
        if "properties" in data:
            yield data["properties"]
    elif isinstance(data, list) and len(data) == 1 and _is_envelope(data[0]):
        yield data[0]["response"]


def _is_envelope(data: object) -> bool:
    return isinstance(data, dict) and "response" in data


def _as_literal(text: str, output: Schema[Any]) -> Success[Any] | None:
    choices = string_choices(output.to_json_schema())
    result = output.check(text.strip()) if choices and text.strip() in choices else None
    return result if isinstance(result, Success) else None


def string_choices(schema: dict[str, Any]) -> dict[str, str | None] | None:
    """For a union of string literals, each one with its description. Otherwise None."""
    choices: dict[str, str | None] = {}
    for member in schema.get("anyOf", [schema]):
        values = [member["const"]] if "const" in member else member.get("enum")
        if not values or not all(isinstance(value, str) for value in values):
            return None
        choices |= dict.fromkeys(values, None if member is schema else member.get("description"))
    return choices
