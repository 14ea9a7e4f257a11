"""`llm()`, tools, thread blocks, summaries and attachments."""

from agency_runtime.values.origins import source_text

from .attachments import approved, read_attachment, read_attachment_file, type_by_name
from .blocks import subthread, thread
from .keys import command_environment, keep_secret
from .llm_call import llm
from .media import request_media
from .options import BackoffOptions, HistoryOptions, LlmDefaults, LogprobsOptions, ThinkingOptions
from .primitives import (
    add_assistant_message,
    add_cost,
    add_system_message,
    add_tool_exchange,
    add_user_message,
    attach_to_reply,
    current_thread_id,
    describe_threads,
    end_turn,
    ensure_system_message,
    get_cost,
    get_model_costs,
    get_tokens,
    hand_back,
    is_called_by_model,
    is_in_tool,
    last_reply,
    read_thread,
    session_thread_id,
    set_llm_defaults,
    thread_is_new,
)
from .summaries import summarize_closed_threads, summarize_messages
from .tools import DescribedSignature, Tool, make_tool

__all__ = [
    "BackoffOptions",
    "DescribedSignature",
    "HistoryOptions",
    "LlmDefaults",
    "LogprobsOptions",
    "ThinkingOptions",
    "Tool",
    "add_assistant_message",
    "add_cost",
    "add_system_message",
    "add_tool_exchange",
    "add_user_message",
    "approved",
    "attach_to_reply",
    "command_environment",
    "current_thread_id",
    "describe_threads",
    "end_turn",
    "ensure_system_message",
    "get_cost",
    "get_model_costs",
    "get_tokens",
    "hand_back",
    "is_called_by_model",
    "is_in_tool",
    "keep_secret",
    "last_reply",
    "llm",
    "make_tool",
    "read_attachment",
    "read_attachment_file",
    "read_thread",
    "request_media",
    "session_thread_id",
    "set_llm_defaults",
    "source_text",
    "subthread",
    "summarize_closed_threads",
    "summarize_messages",
    "thread",
    "thread_is_new",
    "type_by_name",
]
