"""The simulator on PostgreSQL, beside pgbench sending the statements that the server logged of it."""

import re
from pathlib import Path
from urllib.parse import quote

import psycopg

from measure import HERE, SCRATCH, Figures, compare, judge, output, postgres, program, search

SEEDS = 100
EMPTYING = ("delete from commits", "truncate")
DELETE = (HERE.parent / "storage/sql/empty.sql").read_text()
TRUNCATE = "truncate commits, memories, deployments, conversations, cases cascade"
ENTRY = re.compile(r"^@(LOG|DETAIL):  (?:statement|execute \S+|[Pp]arameters): (.*?)\n(?=@|\Z)", re.MULTILINE | re.DOTALL)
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
            sent.append(re.sub(r"^ *--.*\n", "", text, flags=re.MULTILINE).strip())
        else:
            sent[-1] = filled(sent[-1], dict(PARAMETER.findall(text)))
    first = next(index for index, text in enumerate(sent) if text.startswith(EMPTYING))
    return [it for it in sent[first:] if not (OVERLAP.match(it) or "set_config" in it or "drop schema" in it)]


def filled(statement: str, values: dict[str, str]) -> str:
    """pgbench would take a colon, even in quotes, for the start of a variable."""
    escaped = {number: value.replace("\\", "\\\\").replace(":", r"\x3a") for number, value in values.items()}
    return re.sub(r"\$(\d+)", lambda it: "null" if values[it[1]] == "NULL" else f"E{escaped[it[1]]}", statement)


def scripts(sent: list[str]) -> list[str]:
    """One for each run, since pgbench takes quadratic time to read a script. Each begins by emptying the store."""
    made: list[str] = []
    for statement in sent:
        if statement.startswith(EMPTYING):
            made.append("")
        made[-1] += f"{statement.rstrip(';')};\n"
    return made


def replay(url: str, script: str) -> float:
    """Its seconds in a second pass, when each statement is prepared and planned. Truncating would undo the plans, so
    that comes first and is not timed, which also clears away more dead rows than the simulator does."""
    with psycopg.connect(url, autocommit=True) as session:
        session.execute(TRUNCATE)
    (file := SCRATCH / "statements.sql").write_text(re.sub(r"\Atruncate.*?;\n", lambda _: DELETE, script))
    output("pgbench", "-n", "-M", "prepared", "-t", 2, "-f", file, "-l", "--log-prefix", SCRATCH / "passes", url)
    [log] = SCRATCH.glob("passes.*")
    micros = int(log.read_text().splitlines()[-1].split()[2])
    log.unlink()
    return micros / 1e6


def run() -> None:
    with postgres(durable=False) as url:
        sent = statements(url, SEEDS)
        # Any command that takes a database creates the schema `handsim`.
        output(program("handsim"), "attention", "--database-url", url)
        target = f"{url}&options={quote(f'{SETTINGS} -c search_path=handsim')}"

        def pgbench(_: int) -> Figures:
            seconds = sum(replay(target, script) for script in scripts(sent))
            return {"seeds/s": SEEDS / seconds, "statements/s": len(sent) / seconds}

        def simulator(_: int) -> Figures:
            return {"seeds/s": SEEDS / simulate(url, SEEDS)}

        rates = compare("On PostgreSQL", {"fund-handoff, one job": simulator, "pgbench": pgbench})
    judge("the simulator / pgbench", rates["fund-handoff, one job"]["seeds/s"] / rates["pgbench"]["seeds/s"], 0.7)
