"""A LangGraph graph within a handler: checkpoints go to the journal, and `interrupt()` asks the caller.

The graph runs in legs, each a step, from its start or an answer to its end or the next interrupt.
"""

from itertools import count
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.pregel import Pregel
from langgraph.types import Command

from a2a_platform.sdk.adapters.checkpointer import JournalSaver
from a2a_platform.sdk.content import to_data
from a2a_platform.sdk.errors import Misuse
from a2a_platform.sdk.run import Run

_BREAKPOINTS = "The graph has a static breakpoint, which a resume after a crash would pass. Call interrupt() instead."


async def run_graph(
    run: Run,
    graph: Pregel[Any, Any, Any, Any],
    input: Any,
    config: RunnableConfig | None = None,
    *,
    context: Any = None,
    name: str = "graph",
) -> Any:
    """Returns what `graph.ainvoke` would at the graph's end. Graphs that run concurrently need names of their own."""
    if graph.interrupt_before_nodes or graph.interrupt_after_nodes:
        raise Misuse(_BREAKPOINTS)
    saver = JournalSaver(run)
    graph = graph.copy({"checkpointer": saver})
    thread = merge_configs(config, {"configurable": {"thread_id": run.task_id}})
    answers: dict[str, Any] = {}

    async def leg() -> dict[str, Any]:
        saver.restore(await saver.log.recover())
        before = await graph.aget_state(thread)
        resume = {
            asked.id: answers[asked.id]
            for task in before.tasks
            for asked in task.interrupts
            if asked.id in answers and task.result is None
        }
        start = Command(resume=resume) if resume else None if before.created_at else input
        output = await graph.ainvoke(start, thread, context=context, durability="sync", version="v2")
        if output.interrupts:
            questions = [[asked.id, to_data(asked.value), asked.response_schema] for asked in output.interrupts]
            # A replay skips a finished step and all within it, yet the next leg starts from these checkpoints.
            return {"questions": questions, "changes": saver.log.saved}
        if (await graph.aget_state(thread)).next:
            raise Misuse(_BREAKPOINTS)
        return {"result": saver.serde.dumps_typed(output.value)}

    for number in count(1):
        outcome = await run.step(name, leg)
        if "result" in outcome:
            break
        saver.restore(outcome["changes"])
        for index, (interrupt_id, question, schema) in enumerate(outcome["questions"]):
            answer = await run.ask(question, name=f"{name} {number}.{index}", schema=schema)
            has_data = any(part.kind == "data" for part in answer.parts)
            answers[interrupt_id] = answer.data if has_data else answer.text
    return saver.serde.loads_typed(outcome["result"])
