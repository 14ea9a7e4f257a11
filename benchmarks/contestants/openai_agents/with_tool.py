from agents import Agent, OpenAIResponsesModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

from benchmarks.contestants import GPT, HISTORY, PROMPT, SUM_PROMPT
from benchmarks.contestants.tools import add

# By default it uploads traces to OpenAI.
set_tracing_disabled(True)

_model = OpenAIResponsesModel(GPT, AsyncOpenAI())
_agent = Agent(name="Assistant", model=_model, tools=[function_tool(add)])


async def plain():
    return (await Runner.run(_agent, PROMPT)).final_output


async def tool_round():
    return (await Runner.run(_agent, SUM_PROMPT)).final_output


async def long_thread():
    return (await Runner.run(_agent, [*HISTORY, {"role": "user", "content": PROMPT}])).final_output


async def streamed():
    pieces = [
        event.data.delta
        async for event in Runner.run_streamed(_agent, PROMPT).stream_events()
        if event.type == "raw_response_event" and event.data.type == "response.output_text.delta"
    ]
    return "".join(pieces)
