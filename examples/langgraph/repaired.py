"""The same agent, with the three things that LangGraph leaves to its user."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from mcp.types import RequestParamsMeta
from psycopg import AsyncConnection
from psycopg.rows import dict_row

from plain import DATABASE_URL, PROMPT, Desk, Graph


class RepairedDesk(Desk):
    # one-effect: a node runs again after a crash. So the model's turn is stored before it is acted on,
    # and each try of a call has the same key.
    durability = "sync"

    def call_meta(self, run: str, step: int) -> RequestParamsMeta:
        return cast(RequestParamsMeta, {"handsim/idempotencyKey": f"{run}/{step}"})

    # frozen-grant: a checkpoint holds the state, not the program. So the prompt is part of the state.
    def opening(self, content: str) -> list[Any]:
        return [{"role": "system", "content": PROMPT}, *super().opening(content)]

    def model_input(self, messages: list[Any]) -> list[Any]:
        return messages

    # one-answer: nothing stops two processes from running one thread. So each takes a lock first. The checkpoints
    # go over the lock's own connection, so a process that has lost the lock can store nothing.
    @asynccontextmanager
    async def driving(self, run: str) -> AsyncIterator[Graph]:
        async with await AsyncConnection.connect(DATABASE_URL, autocommit=True, row_factory=dict_row) as connection:
            await connection.execute("select pg_advisory_lock(hashtextextended(%s, 0))", [run])
            yield self.graph.compile(AsyncPostgresSaver(connection))


if __name__ == "__main__":
    RepairedDesk().serve()
