"""Trials in which a handoff's process dies during a tool call, and another finishes the handoff, on PostgreSQL."""

import signal
import subprocess
import sys
import time
import uuid
from functools import partial

from measure import HERE, SCRATCH, Figures, compare, judge, postgres, search
from runtime import PEERS

TRIALS = 300
KILLS = 4


def simulated(url: str, _: int) -> Figures:
    """Each copy of the story is played from an empty store, with every invariant on."""
    deployment, story = (HERE / "handoffs/handoff.toml").read_text().split("[[stories]]")
    copies = (story.replace('name = "', f'name = "{number}: ') for number in range(TRIALS))
    (file := SCRATCH / "trials.toml").write_text("[[stories]]".join([deployment, *copies]))
    played = search(file, "--jobs", 1, "--seeds", 0, "--store", "postgres", "--database-url", url)
    assert played["recovery"]["count"] == played["outcomes"]["published"] == TRIALS
    return {"trials/s": TRIALS / played["wall_seconds"]}


def killed(url: str, peer: str, _: int) -> Figures:
    """Each life finishes the last one's handoff and dies in the next, so a trial costs one start."""
    command = [sys.executable, str(HERE / "peers/one_life.py"), peer, url, uuid.uuid4().hex]

    def live(number: int) -> float:
        assert subprocess.run([*command, str(number)], check=False).returncode == -signal.SIGKILL
        return time.perf_counter()

    deaths = [live(number) for number in range(1 + KILLS)]
    return {"trials/s": KILLS / (deaths[-1] - deaths[0])}


def run() -> None:
    with postgres(durable=False) as url:
        entrants = {"handsim, simulated": partial(simulated, url)}
        entrants |= {f"{name}, killed": partial(killed, url, peer) for name, peer in PEERS.items()}
        ours, *theirs = (it["trials/s"] for it in compare("Crash and recover", entrants).values())
    judge("handsim / the best peer", ours / max(theirs))
