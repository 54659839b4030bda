"""Durable handoffs beside DBOS and LangGraph, on one PostgreSQL that waits for the disk."""

import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psycopg

from measure import HERE, Figures, compare, judge, postgres, program, report

PEERS = {"DBOS": "dbos_handoff", "LangGraph": "langgraph_handoff"}
WAYS = {
    "handsim in process": "embedded",
    "over HTTP, waiting": "http",
    "over HTTP, following events": "events",
    "model and tools over HTTP too": "all-http",
}
AT_A_TIME = 16
# A Python process uses one core. This is one for each, as far as the handoffs divide evenly.
PROCESSES = next(count for count in [16, 8, 4, 2] if count <= max(2, os.cpu_count() or 0))


def handoffs(url: str, command: Sequence[object], count: int, at_a_time: int, processes: int, _: int) -> Figures:
    """Several processes share the handoffs, and their rates are added."""
    with psycopg.connect(url, autocommit=True) as session:
        # So that nobody pays for the last entrant's writes.
        session.execute("vacuum analyze")
        session.execute("checkpoint")
    shared = [
        *command,
        "--database-url",
        url,
        "--handoffs",
        count // processes,
        "--concurrency",
        at_a_time // processes,
    ]
    with ThreadPoolExecutor() as pool:
        made = list(pool.map(lambda _: report(*shared), range(processes)))
    return {"handoffs/s": sum(it["handoffs_per_second"] for it in made), "ms": max(it["p50_ms"] for it in made)}


def run() -> None:
    with postgres(durable=True) as url:
        with psycopg.connect(url, autocommit=True) as session:
            # PostgreSQL's default. A private server's is smaller, which means more checkpoints.
            session.execute("alter system set max_wal_size = '1GB'")
            session.execute("select pg_reload_conf()")
        ours = {name: [program("handoffs"), "measure", way] for name, way in WAYS.items()}
        peers = {name: [sys.executable, HERE / f"peers/{it}.py"] for name, it in PEERS.items()}
        # Two processes of a peer would both create its tables.
        for command in peers.values():
            handoffs(url, command, 1, 1, 1, 0)
        entrants = {name: partial(handoffs, url, command, 4000, AT_A_TIME, 1) for name, command in ours.items()}
        for name, command in peers.items():
            entrants[name] = partial(handoffs, url, command, 400, AT_A_TIME, 1)
            entrants[f"{name}, {PROCESSES} processes"] = partial(
                handoffs, url, command, 400 * PROCESSES, AT_A_TIME, PROCESSES
            )
        rates = {name: it["handoffs/s"] for name, it in compare(f"{AT_A_TIME} at a time", entrants).items()}
        in_process, waiting, following, _ = WAYS
        judge("handsim / the best peer", rates[in_process] / max(rates[it] for it in rates if it not in WAYS), 5)
        for way in [waiting, following]:
            judge(f"{way} / in process", rates[way] / rates[in_process], 0.7)

        entrants = {name: partial(handoffs, url, command, 1000, 1, 1) for name, command in ours.items()}
        entrants |= {name: partial(handoffs, url, command, 200, 1, 1) for name, command in peers.items()}
        times = {name: it["ms"] for name, it in compare("One at a time", entrants).items()}
        judge("the faster peer's latency / handsim's", min(times[it] for it in PEERS) / times[in_process], 3)
