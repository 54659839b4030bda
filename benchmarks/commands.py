"""What each command costs on a small input and on a large one, and whether its cost grows faster than its job."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import inputs
from measure import SCRATCH, output, program, short

OUT = SCRATCH / "out"
PAGE = SCRATCH / "timeline.html"
# A command is tried up to this often, while its tries have taken less than this long.
TRIES, TRIES_SECONDS = 5, 3

# Linux counts the peak memory of whoever starts a program as that program's own, so a bare interpreter starts it.
METER = """
import os, sys
if not (child := os.fork()):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.execv(sys.argv[1], sys.argv[1:])
_, status, used = os.wait4(child, 0)
print(os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime, used.ru_maxrss)
"""

Arguments = list[object]


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{short(self.seconds):>8} s {self.megabytes:>5,.0f} MB"


def cost(arguments: Arguments, status: int = 0) -> Cost:
    """The least of a few tries. Any other exit status means that it did other work, so that raises."""
    tries: list[Cost] = []
    while len(tries) < TRIES and sum(it.seconds for it in tries) < TRIES_SECONDS:
        ended, seconds, kibibytes = output(sys.executable, "-IS", "-c", METER, program("handsim"), *arguments).split()
        if int(ended) != status:
            raise RuntimeError(f"handsim {' '.join(map(str, arguments))} ended with {ended}, not {status}")
        tries.append(Cost(float(seconds), int(kibibytes) * 1024 / 1e6))
    return min(tries, key=lambda it: it.seconds)


def grow(
    title: str, small: int, large: int, command: Callable[[int], Arguments], *, status: int = 0, by_events: bool = False
) -> None:
    """The job is the size, or with `by_events` the events that were played."""
    costs, jobs = [], []
    for size in small, large:
        costs.append(cost(command(size), status))
        jobs.append(json.loads((OUT / "summary.json").read_text())["events"] if by_events else size)
    dearer, larger = costs[1].seconds / costs[0].seconds, jobs[1] / jobs[0]
    growth = f"{short(dearer):>6} / {short(larger):<5} = {dearer / larger:.2f}"
    print(f"  {title:<44}{small:>7,}{costs[0]} |{large:>10,}{costs[1]} |{growth}", flush=True)


def file(text: str) -> Path:
    path = SCRATCH / "scenario.toml"
    path.write_text(text)
    return path


def play(command: str, *arguments: object) -> Arguments:
    return [command, *arguments, "--out", OUT, *["--jobs", 1] * (command != "replay")]


def seeds(text: str, count: int, *more: object) -> Arguments:
    return play("run", file(text), "--seeds", count, *more)


def merge(count: int) -> Arguments:
    """Plays that many shards of the built-in suite first."""
    folders = [SCRATCH / "shards" / str(number) for number in range(1, count + 1)]
    for number, folder in enumerate(folders, 1):
        output(program("handsim"), "run", "--seeds", count, "--shard", f"{number}/{count}", "--out", folder)
    return ["merge", *folders, "--out", OUT]


def run() -> None:
    print("\nCommands, on one job: processor time and peak memory, small | large | times the cost / times the job")
    for arguments in ["--version"], ["list", "scenarios"]:
        print(f"  {' '.join(arguments):<51}{cost([*arguments])}", flush=True)
    grow("check: agents", 20, 2000, lambda n: ["check", file(inputs.agents(n))])
    grow("check: stories", 100, 10_000, lambda n: ["check", file(inputs.stories(n))])

    grow("run, 1 seed: messages of one Conversation", 1000, 10_000, lambda n: seeds(inputs.messages(n), 1))
    grow("run, 1,000 seeds: agents", 20, 200, lambda n: seeds(inputs.agents(n), 1000))
    grow("run, 20 seeds: stories at once", 10, 1000, lambda n: seeds(inputs.stories(n), 20))
    grow("run, 3 seeds: generated stories", 10, 1000, lambda n: seeds(inputs.generated(n), 3))
    grow("run, 100 seeds: bytes of one message", 10_000, 1_000_000, lambda n: seeds(inputs.one_message(n), 100))
    grow("run: seeds of one message, with crashes", 10_000, 1_000_000, lambda n: seeds(inputs.smallest(), n))
    grow("run: seeds of the built-in suite", 100, 1000, lambda n: play("run", "--seeds", n))

    grow("sweep: tenths of the built-in suite", 1, 10, lambda n: play("sweep", "--shard", f"1/{10 // n}"))
    # Each point of a story takes runs of the whole story, so the events are the square of its length.
    grow("sweep: messages of a story", 2, 20, lambda n: play("sweep", file(inputs.messages(n))), by_events=True)

    grow("replay: messages", 1000, 10_000, lambda n: play("replay", file(inputs.messages(n))))
    grow("replay --html: messages", 1000, 10_000, lambda n: play("replay", file(inputs.messages(n)), "--html", PAGE))
    grow(
        "replay --html, 1 seed: stories at once",
        10,
        1000,
        lambda n: play("replay", file(inputs.stories(n)), "--seed", 1, "--html", PAGE),
        by_events=True,
    )
    grow(
        "shrinking and report.html: messages",
        1000,
        5000,
        lambda n: seeds(inputs.late_freeze(n), 0, "--flaw", "redo-on-resume"),
        status=1,
    )
    grow(
        "shrinking and report.html: stories at once",
        10,
        1000,
        lambda n: seeds(inputs.stories(n), 5, "--flaw", "ack-before-commit"),
        status=1,
    )
    grow("merge: shards of the built-in suite", 3, 100, merge)
