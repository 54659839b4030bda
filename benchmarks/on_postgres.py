"""The simulator on PostgreSQL, beside pgbench sending the statements that the server logged of it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import psycopg

from measure import SCRATCH, SESSION, Figures, compare, judge, output, postgres, program, search

SEEDS = 200
# pgbench takes quadratic time to read a script, so it gets one for each time that the simulator truncates its tables.
FIRST_OF_A_SCRIPT = "truncate"
ENTRY = re.compile(
    r"^@LOG:  (statement|execute \S+): (.*?)\n(?:@DETAIL:  [Pp]arameters: (.*?)\n)?(?=@|\Z)", re.DOTALL | re.MULTILINE
)
VALUE = re.compile(r"\$\d+ = (NULL|'(?:[^']|'')*')")
# These set a session up, or only hold two commits open together, which one connection cannot do.
SPARED = re.compile(r"begin$|commit$|select pg_backend_pid|select set_config|drop schema")
SETTINGS = f"{SESSION} -c synchronous_commit=off"
QUIET = "-c client_min_messages=warning"


@dataclass
class Script:
    """pgbench cannot bind a null, so it prepares and executes by SQL. The plans are those that the simulator gets."""

    names: dict[str, str] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)

    def add(self, statement: str, values: list[str]) -> None:
        name = self.names.setdefault(statement, f"s{len(self.names)}") if values else None
        self.lines.append(f"execute {name}({', '.join(values)});" if name else f"{statement.rstrip(';')};")

    def seconds(self, url: str) -> float:
        """Of a second pass, when the session has all that it needs."""
        prepare = [f"prepare {name} as {statement};" for statement, name in self.names.items()]
        file, log = SCRATCH / "statements.sql", SCRATCH / "passes"
        file.write_text("\n".join([r"\if :first", *prepare, r"\set first 0", r"\endif", *self.lines]))
        output("pgbench", "-n", "-D", "first=1", "-t", 2, "-f", file, "-l", "--log-prefix", log, url)
        [written] = SCRATCH.glob("passes.*")
        micros = int(written.read_text().splitlines()[-1].split()[2])
        written.unlink()
        return micros / 1e6


def simulate(url: str) -> float:
    arguments = ["fund-handoff", "--jobs", 1, "--store", "postgres", "--database-url", url]
    return float(search(*arguments, "--seeds", SEEDS)["wall_seconds"])


def record(url: str) -> list[Script]:
    """All that a search sends, from its first emptying of the store on."""
    with psycopg.connect(url, autocommit=True) as session:
        session.execute("alter system set log_line_prefix = '@'")
        session.execute("select pg_reload_conf()")
        [(data,)] = session.execute("show data_directory")
    simulate(f"{url}&options={quote('-c log_statement=all -c log_min_messages=log')}")
    log = Path(data).with_name("log").read_text().replace("\n\t", "\n")
    scripts = [Script()]
    for _, text, values in ENTRY.findall(log[log.index("@LOG:  statement: delete from commits") :]):
        statement = re.sub(r"^ *--.*\n", "", text, flags=re.MULTILINE).strip()
        scripts += [Script()] * statement.startswith(FIRST_OF_A_SCRIPT)
        if not SPARED.match(statement):
            # pgbench would take a colon, even in quotes, for the start of a variable.
            escaped = VALUE.findall(values.replace("\\", "\\\\").replace(":", r"\x3a"))
            scripts[-1].add(statement, [it if it == "NULL" else f"E{it}" for it in escaped])
    return scripts


def run() -> None:
    with postgres(durable=False) as url:
        scripts = record(url)
        # Any command that takes a database creates the schema `handsim`.
        output(program("handsim"), "attention", "--database-url", url)

        def pgbench(_: int) -> Figures:
            seconds = sum(script.seconds(f"{url}&options={quote(f'{SETTINGS} {QUIET}')}") for script in scripts)
            return {"seeds/s": SEEDS / seconds, "statements/s": sum(len(it.lines) for it in scripts) / seconds}

        entrants = {"fund-handoff, one job": lambda _: {"seeds/s": SEEDS / simulate(url)}, "pgbench": pgbench}
        ours, theirs = (it["seeds/s"] for it in compare("On PostgreSQL", entrants).values())
    judge("the simulator / pgbench", ours / theirs, 0.7)
