"""The simulator on PostgreSQL, beside pgbench sending the statements that the server logged of it."""

import re
from pathlib import Path
from urllib.parse import quote

import psycopg

from measure import SCRATCH, Figures, compare, judge, output, postgres, program, search

# A whole number of the cycles in which the simulator truncates its tables.
SEEDS = 96
PASSES = 3
ENTRY = re.compile(r"^@(LOG|DETAIL):  (?:statement|execute \S+|parameters): (.*?)\n(?=@|\Z)", re.M | re.S)
PARAMETER = re.compile(r"\$(\d+) = (NULL|'(?:[^']|'')*')")
# These only hold two commits open together, which one connection cannot do. pgbench is spared them.
OVERLAP = re.compile(r"begin$|commit$|select pg_backend_pid")
SETTINGS = "-c plan_cache_mode=force_generic_plan -c jit=off -c synchronous_commit=off"


def simulate(url: str, seeds: int) -> float:
    """Seeds 1 and up, since seed 0 is played twice."""
    arguments = ["fund-handoff", "--jobs", 1, "--store", "postgres", "--database-url", url]
    return float(search(*arguments, "--seeds", f"1..{1 + seeds}")["wall_seconds"])


def statements(url: str, seeds: int) -> list[str]:
    """All that a search sends from its first emptying of the store on, with the parameters written in."""
    with psycopg.connect(url, autocommit=True) as session:
        session.execute("alter system set log_line_prefix = '@'")
        session.execute("select pg_reload_conf()")
        [(data,)] = session.execute("show data_directory")
    log = Path(data).with_name("log")
    before = log.stat().st_size
    simulate(f"{url}&options={quote('-c log_statement=all -c log_min_messages=log')}", seeds)
    sent: list[str] = []
    for kind, text in ENTRY.findall(log.read_bytes()[before:].decode().replace("\n\t", "\n")):
        if kind == "LOG":
            sent.append(re.sub(r"^ *--.*\n", "", text, flags=re.M).strip())
        else:
            sent[-1] = filled(sent[-1], dict(PARAMETER.findall(text)))
    first = next(index for index, text in enumerate(sent) if text.startswith("delete from commits"))
    return [it for it in sent[first:] if not (OVERLAP.match(it) or "set_config" in it or "drop schema" in it)]


def filled(statement: str, values: dict[str, str]) -> str:
    return re.sub(r"\$(\d+)", lambda number: values[number[1]], statement)


def run() -> None:
    with postgres(durable=False) as url:
        sent = statements(url, SEEDS)
        script = SCRATCH / "statements.sql"
        script.write_text("".join(f"{statement.rstrip(';')};\n" for statement in sent))
        output(program("handsim"), "attention", "--database-url", url)

        def pgbench(_: int) -> Figures:
            """The first pass prepares each statement, and is left out."""
            target, log = f"{url}&options={quote(f'{SETTINGS} -c search_path=handsim')}", SCRATCH / "passes"
            output("pgbench", "-n", "-M", "prepared", "-t", PASSES, "-f", script, "-l", "--log-prefix", log, target)
            [written] = SCRATCH.glob("passes.*")
            seconds = min(int(line.split()[2]) for line in written.read_text().splitlines()[1:]) / 1e6
            written.unlink()
            return {"seeds/s": SEEDS / seconds, "statements/s": len(sent) / seconds}

        def simulator(_: int) -> Figures:
            return {"seeds/s": SEEDS / simulate(url, SEEDS)}

        rates = compare("On PostgreSQL", {"fund-handoff, one job": simulator, "pgbench": pgbench})
    judge("the simulator / pgbench", rates["fund-handoff, one job"]["seeds/s"] / rates["pgbench"]["seeds/s"], 0.7)
