"""What real servers answer 400 to."""

import json
import re


class Rejection(Exception):
    """The request is malformed."""


def require(condition, problem):
    if not condition:
        raise Rejection(problem)


_MESSAGE_FIELDS = {
    "system": {"content", "name"},
    "developer": {"content", "name"},
    "user": {"content", "name"},
    "assistant": {"content", "name", "tool_calls", "refusal", "reasoning_content", "audio"}
    | {"reasoning_details"},
    "tool": {"content", "name", "tool_call_id"},
}


def check_chat_request(body):
    require(body.get("messages"), "messages must not be empty")
    _check_history(body["messages"])
    require(body.get("tools") != [], "tools must not be an empty array")
    require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
    require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
    for tool in body.get("tools", ()):
        function = tool["function"]
        check_tool_name(function["name"])
        require(function["parameters"].get("type") == "object", "parameters must be an object")
        if function.get("strict"):
            check_strict_schema(function["parameters"])
    answer = body.get("response_format", {}).get("json_schema", {})
    if answer.get("strict"):
        check_strict_schema(answer["schema"])


def check_tool_name(name):
    require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), "invalid tool name")


def _check_history(messages):
    seen, unanswered = set(), []
    for message in messages:
        role = message.get("role")
        require(role in _MESSAGE_FIELDS, f"unknown role {role!r}")
        unknown = message.keys() - _MESSAGE_FIELDS[role] - {"role"}
        require(not unknown, f"unknown message fields {sorted(unknown)}")
        has_content = isinstance(message.get("content"), str | list)
        require(has_content or message.get("tool_calls"), f"a {role} message has no content")
        if role == "tool":
            require(message.get("tool_call_id") in unanswered, "a tool message answers no call")
            # Chat templates pair results with calls by position.
            require(message["tool_call_id"] == unanswered.pop(0), "results are out of order")
            continue
        require(not unanswered, f"unanswered tool calls {sorted(unanswered)}")
        require(message.get("tool_calls") != [], "tool_calls must not be an empty array")
        for call in message.get("tool_calls") or ():
            require(call.get("id"), "a tool call has no id")
            check_tool_name(call["function"]["name"])
            require(call["id"] not in seen, f"repeated tool call id {call['id']}")
            require(_is_object_text(call["function"]["arguments"]), "arguments are not an object")
            seen.add(call["id"])
            unanswered.append(call["id"])
    require(not unanswered, f"unanswered tool calls {sorted(unanswered)}")


def _is_object_text(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except (TypeError, ValueError):
        return False


def check_strict_schema(root):
    require(root.get("type") == "object", "a strict schema's root must be an object")
    choices = [choice for schema in subschemas(root) for choice in schema.get("enum", ())]
    require(len(choices) <= 1000, "too many enum values")
    require(not any('"' in str(choice) for choice in choices), "a literal holds a quote")
    for schema in subschemas(root):
        require("$ref" not in schema or len(schema) == 1, "a keyword stands beside $ref")
        properties = schema.get("properties", {})
        if "object" in schema.get("type", ""):
            require(schema.get("additionalProperties") is False, "an object is not closed")
            require(set(schema.get("required", ())) == set(properties), "a property is optional")


def subschemas(root):
    pending = [root]
    while pending:
        schema = pending.pop()
        yield schema
        pending += schema.get("properties", {}).values()
        pending += schema.get("$defs", {}).values()
        pending += schema.get("anyOf", ())
        pending += [schema["items"]] if "items" in schema else []
