from langchain_core.messages import convert_to_messages
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from benchmarks.contestants import CLAUDE, GPT, HISTORY, IS_ANTHROPIC, PROMPT, SUM_PROMPT
from benchmarks.contestants.tools import add

if IS_ANTHROPIC:
    from langchain_anthropic import ChatAnthropic

    _model = ChatAnthropic(model=CLAUDE, max_tokens=4096)
else:
    from langchain_openai import ChatOpenAI

    _model = ChatOpenAI(model=GPT, use_responses_api=True)

_tools = [tool(add)]
_bound = _model.bind_tools(_tools)
_history = convert_to_messages(HISTORY)


async def agent(state: MessagesState):
    return {"messages": [await _bound.ainvoke(state["messages"])]}


_graph = (
    StateGraph(MessagesState)
    .add_node(agent)
    .add_node("tools", ToolNode(_tools))
    .add_edge(START, "agent")
    .add_conditional_edges("agent", tools_condition)
    .add_edge("tools", "agent")
    .compile()
)


async def _answer(*messages):
    return (await _graph.ainvoke({"messages": list(messages)}))["messages"][-1].text


async def plain():
    return await _answer(PROMPT)


async def tool_round():
    return await _answer(SUM_PROMPT)


async def long_thread():
    return await _answer(*_history, PROMPT)


async def streamed():
    pieces = _graph.astream({"messages": [PROMPT]}, stream_mode="messages")
    return "".join([piece.text async for piece, _ in pieces])
