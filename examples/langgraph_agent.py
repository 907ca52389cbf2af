"""A LangGraph graph with an approval. Register it as `examples.langgraph_agent:refunds`."""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from a2a_platform.sdk import Run, agent
from a2a_platform.sdk.adapters.langgraph import run_graph


class Refund(TypedDict, total=False):
    order: str
    approved: bool
    outcome: str


def approve(state: Refund) -> Refund:
    return {"approved": interrupt(f"Refund order {state['order']}?") == "yes"}


def settle(state: Refund) -> Refund:
    return {"outcome": "Refunded." if state["approved"] else "Not refunded."}


graph = StateGraph(Refund).add_sequence([approve, settle]).add_edge(START, "approve").compile()


@agent(description="Refunds an order, once someone agrees.")
async def refunds(run: Run) -> str:
    state = await run_graph(run, graph, {"order": run.message.text})
    return state["outcome"]
