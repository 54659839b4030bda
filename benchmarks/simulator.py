"""The kernel beside madsim and turmoil, and the whole simulator beside madsim."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from measure import Figures, compare, judge, program, report, search

# A round of the workload has about 400 events, as a seed of fund-handoff has.
LENGTHS = {"short": 2, "long": 200}
TICKS_MS = [1, 10, 100]
SEEDS = 5000


def bare(name: str, arguments: list[int], _: int) -> Figures:
    played = report(program(name), *arguments)
    return {"events/s": played["events"] / played["seconds"]}


def whole(jobs: int, number: int) -> Figures:
    seeds = SEEDS * jobs
    played = search("fund-handoff", "--jobs", jobs, "--seeds", f"{number * seeds}..{(number + 1) * seeds}")
    return {"events/s": played["events"] / played["wall_seconds"], "seeds/s": seeds / played["wall_seconds"]}


def apart(number: int) -> Figures:
    """Two processes of one job each share nothing, so this is what the machine allows two jobs."""
    with ThreadPoolExecutor() as pool:
        both = list(pool.map(partial(whole, 1), [2 * number, 2 * number + 1]))
    return {unit: sum(it[unit] for it in both) for unit in both[0]}


def run() -> None:
    engines: dict[str, tuple[str, list[int]]] = {"kernel": ("kernel", []), "madsim": ("madsim", [])}
    engines |= {f"turmoil, {tick} ms tick": ("turmoil", [tick]) for tick in TICKS_MS}
    workloads = {
        f"{label}, {length} seeds": partial(bare, name, [rounds, *more])
        for length, rounds in LENGTHS.items()
        for label, (name, more) in engines.items()
    }
    simulator = {"fund-handoff, one job": partial(whole, 1), "fund-handoff, two jobs": partial(whole, 2)}
    simulator["fund-handoff, two processes"] = partial(apart)
    rates = {name: it["events/s"] for name, it in compare("In memory", {**workloads, **simulator}).items()}
    for length in LENGTHS:
        judge(
            f"kernel / madsim, {length} seeds", rates[f"kernel, {length} seeds"] / rates[f"madsim, {length} seeds"], 2
        )
    madsim = max(rates[f"madsim, {length} seeds"] for length in LENGTHS)
    judge("the whole simulator / madsim at its best", rates["fund-handoff, one job"] / madsim, 0.5)
    judge("two jobs / one", rates["fund-handoff, two jobs"] / rates["fund-handoff, one job"], 1.8)
