"""What the parts share: the programs that `scripts/bench` has built, a PostgreSQL, and rounds that take turns."""

import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
ROUNDS = int(os.environ.get("ROUNDS", "5"))
FOLDER = tempfile.TemporaryDirectory(prefix="handsim-bench-")
SCRATCH = Path(FOLDER.name)
# The settings of the store's own sessions.
SESSION = "-c search_path=handsim -c plan_cache_mode=force_generic_plan -c enable_seqscan=off -c jit=off"

Figures = Mapping[str, float]
Json = Any


def program(name: str) -> Path:
    return Path(os.environ["HANDSIM_BENCH_BIN"], name)


def output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def report(*command: object) -> Json:
    return json.loads(output(*command))


def search(*arguments: object) -> Json:
    """The report of a `handsim run`. A failing run would end early and flatter the figure, so it raises."""
    with tempfile.TemporaryDirectory() as out:
        return report(program("handsim"), "run", *arguments, "--json", "--out", out)


@contextmanager
def postgres(*, durable: bool) -> Iterator[str]:
    """The URL of a private server."""
    command = [str(program("handoffs")), "postgres", *["--durable"] * durable]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as keeper:
        assert keeper.stdout
        yield keeper.stdout.readline().strip()


def compare(title: str, entrants: Mapping[str, Callable[[int], Figures]]) -> dict[str, Figures]:
    """Measures each entrant once a round, so that a drifting machine slows all alike. Prints and returns the medians."""
    rounds = [{name: measure(number) for name, measure in entrants.items()} for number in range(ROUNDS)]
    print(f"\n{title}: the median of {ROUNDS} rounds (the least to the most)")
    medians: dict[str, Figures] = {}
    for name in entrants:
        series = {unit: sorted(taken[name][unit] for taken in rounds) for unit in rounds[0][name]}
        medians[name] = {unit: statistics.median(values) for unit, values in series.items()}
        told = (f"{short(medians[name][unit])} {unit} ({short(v[0])} to {short(v[-1])})" for unit, v in series.items())
        print(f"  {name:<36}", ", ".join(told), flush=True)
    return medians


def judge(what: str, ratio: float, target: float | None = None) -> None:
    verdict = "" if target is None else f"; the target is {target:g}: {'met' if ratio >= target else 'MISSED'}"
    print(f"  => {what}: {short(ratio)}{verdict}", flush=True)


def short(number: float) -> str:
    """Three digits."""
    return f"{float(f'{number:.3g}'):,.10g}"
