from programs import with_tool

from agency_runtime import events
from benchmarks.contestants import CLAUDE, GPT, HISTORY, IS_ANTHROPIC, PROMPT, SUM_PROMPT

# At OpenAI's own address the name alone would choose Responses.
_model = CLAUDE if IS_ANTHROPIC else f"openai/responses/{GPT}"
_agent = with_tool.main.with_options(model=_model)
_conversations = []


async def plain():
    return (await _agent(PROMPT)).data


async def tool_round():
    return (await _agent(SUM_PROMPT)).data


async def long_thread():
    if not _conversations:
        remember = with_tool.remember.with_options(model=_model)
        _conversations.append((await remember(HISTORY[:198], HISTORY[198]["content"])).conversation)
    return (await _agent.with_options(conversation=_conversations[0])(PROMPT)).data


async def streamed():
    async with _agent.stream(PROMPT) as stream:
        return "".join([event.text async for event in stream if isinstance(event, events.Text)])
