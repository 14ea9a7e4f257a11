from pydantic_ai import Agent, ModelRequest, ModelResponse, TextPart

from benchmarks.contestants import CLAUDE, GPT, HISTORY, IS_ANTHROPIC, PROMPT, SUM_PROMPT
from benchmarks.contestants.tools import add

_model = f"anthropic:{CLAUDE}" if IS_ANTHROPIC else f"openai-responses:{GPT}"
_agent = Agent(_model, tools=[add], model_settings={"max_tokens": 4096})
_history = [
    ModelRequest.user_text_prompt(message["content"])
    if message["role"] == "user"
    else ModelResponse([TextPart(message["content"])])
    for message in HISTORY
]


async def plain():
    return (await _agent.run(PROMPT)).output


async def tool_round():
    return (await _agent.run(SUM_PROMPT)).output


async def long_thread():
    return (await _agent.run(PROMPT, message_history=_history)).output


async def streamed():
    async with _agent.run_stream(PROMPT) as result:
        return "".join([text async for text in result.stream_text(delta=True, debounce_by=None)])
