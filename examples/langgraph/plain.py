"""A support agent on LangGraph with its PostgreSQL checkpointer, and no care beyond that.

Each message is one thread. A request runs the graph until it ends or asks the user, and a request
that is sent again goes on from the last checkpoint.
"""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from operator import add
from pathlib import Path
from typing import Annotated, Any, TypedDict
from uuid import NAMESPACE_URL, uuid5

import uvicorn
from fastapi import FastAPI, HTTPException
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Durability, StateSnapshot, interrupt
from mcp import Client
from mcp.types import RequestParamsMeta, TextContent
from openai import AsyncOpenAI

Json = dict[str, Any]

DATABASE_URL = os.environ["DATABASE_URL"]
MCP_URL = os.environ["HANDSIM_MCP_URL"]
PROMPT: str = json.loads(Path(os.environ["HANDSIM_DEPLOYMENT"]).read_bytes())["agents"]["support"]["prompt"]
ASK_USER: Json = {
    "name": "ask_user",
    "description": "Ask the user one question.",
    "parameters": {"type": "object", "properties": {"question": {"type": "string"}}},
}


class State(TypedDict):
    messages: Annotated[list[Any], add]


Graph = CompiledStateGraph[State, None, State, State]


def thread(run: str) -> RunnableConfig:
    return {"configurable": {"thread_id": run}}


def view(run: str, snapshot: StateSnapshot) -> Json:
    if not snapshot.values:
        raise HTTPException(404)
    if snapshot.interrupts:
        return {"id": run, "state": "parked", "waitsOn": f"{run}.{snapshot.interrupts[0].id}"}
    if snapshot.tasks:
        return {"id": run, "state": "running"}
    return {"id": run, "state": "published", "publication": {"content": snapshot.values["messages"][-1]["content"]}}


class Desk:
    durability: Durability = "async"  # LangGraph's default

    def __init__(self) -> None:
        self.model = AsyncOpenAI()
        self.tools: list[Any] = []
        self.graph = StateGraph(State).add_node("think", self.think).add_node("act", self.act)
        self.graph.add_edge(START, "think").add_edge("act", "think")
        self.graph.add_conditional_edges("think", lambda it: "act" if it["messages"][-1].get("tool_calls") else END)

    def opening(self, content: str) -> list[Any]:
        return [{"role": "user", "content": content}]

    def model_input(self, messages: list[Any]) -> list[Any]:
        return [{"role": "system", "content": PROMPT}, *messages]

    def call_meta(self, run: str, step: int) -> RequestParamsMeta | None:
        return None

    async def think(self, state: State) -> State:
        messages = self.model_input(state["messages"])
        reply = await self.model.chat.completions.create(
            model="gpt-5", messages=messages, tools=self.tools, parallel_tool_calls=False
        )
        return {"messages": [reply.choices[0].message.model_dump(exclude_none=True)]}

    async def act(self, state: State, config: RunnableConfig) -> State:
        (call,) = state["messages"][-1]["tool_calls"]
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        if name == ASK_USER["name"]:
            result = interrupt(arguments["question"])
        else:
            meta = self.call_meta(config["configurable"]["thread_id"], len(state["messages"]))
            async with Client(MCP_URL) as tools:
                returned = await tools.call_tool(name, arguments, meta=meta)
            result = "".join(part.text for part in returned.content if isinstance(part, TextContent))
        return {"messages": [{"role": "tool", "tool_call_id": call["id"], "content": result}]}

    @asynccontextmanager
    async def driving(self, run: str) -> AsyncIterator[Graph]:
        async with AsyncPostgresSaver.from_conn_string(DATABASE_URL) as saver:
            yield self.graph.compile(saver)

    async def advance(self, run: str, opening: State | None = None, answers: Json | None = None) -> Json:
        async with self.driving(run) as graph:
            found = await graph.aget_state(thread(run))
            if not found.values and opening:
                await graph.ainvoke(opening, thread(run), durability=self.durability)
            elif found.interrupts:
                if answers and found.interrupts[0].id in answers:
                    await graph.ainvoke(Command(resume=answers), thread(run), durability=self.durability)
            elif found.tasks:
                await graph.ainvoke(None, thread(run), durability=self.durability)
            return view(run, await graph.aget_state(thread(run)))

    async def submit(self, conversation: str, message: Json) -> Json:
        run = str(uuid5(NAMESPACE_URL, f"{conversation}/{message['clientMessageId']}"))
        return await self.advance(run, opening={"messages": self.opening(message["content"])})

    async def respond(self, interaction: str, response: Json) -> Json:
        run, _, question = interaction.partition(".")
        return await self.advance(run, answers={question: response["answer"]})

    async def status(self, run: str) -> Json:
        async with AsyncPostgresSaver.from_conn_string(DATABASE_URL) as saver:
            return view(run, await self.graph.compile(saver).aget_state(thread(run)))

    @asynccontextmanager
    async def lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        async with AsyncPostgresSaver.from_conn_string(DATABASE_URL) as saver, Client(MCP_URL) as tools:
            await saver.setup()
            listed = (await tools.list_tools()).tools
        functions = [{"name": it.name, "description": it.description, "parameters": it.input_schema} for it in listed]
        self.tools = [{"type": "function", "function": it} for it in [ASK_USER, *functions]]
        yield

    def serve(self) -> None:
        app = FastAPI(lifespan=self.lifespan)
        app.post("/v1/conversations/{conversation}/messages")(self.submit)
        app.post("/v1/interactions/{interaction}/response")(self.respond)
        app.get("/v1/runs/{run}")(self.status)
        uvicorn.run(app, port=int(os.environ["PORT"]))


if __name__ == "__main__":
    Desk().serve()
