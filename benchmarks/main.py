"""Measures handsim and its peers in one run. `scripts/bench` builds what this needs, and starts it."""

import argparse
import importlib
import os
import platform
import shutil
import subprocess
import tempfile
from importlib.metadata import version

from measure import HERE, output, program

PARTS = ["simulator", "on_postgres", "runtime", "recovery", "commands", "routes"]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description="Measures handsim and its peers in one run.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; there are {', '.join(PARTS)}")
    subprocess.run([HERE / "build"], check=True)
    tools = [program("handsim"), "rustc", *["pgbench"] * bool(shutil.which("pgbench"))]
    print(*(output(tool, "--version").strip() for tool in tools), sep=", ")
    print(f"Python {platform.python_version()}, DBOS {version('dbos')}, LangGraph {version('langgraph')}")
    print(f"{os.cpu_count()} cores, {platform.platform()}")
    # On tmpfs, waiting for the disk costs nothing. TMPDIR chooses another place.
    print("PostgreSQL's files are on", output("df", "--output=fstype", tempfile.gettempdir()).split()[-1])
    for part in parts:
        importlib.import_module(part).run()


if __name__ == "__main__":
    main()
