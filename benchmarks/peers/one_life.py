"""One life of a peer's process: it finishes the handoff that its last life died in, and is killed during the next."""

import importlib
import os
import signal
import sys


def die(fund: str) -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def main(module: str, url: str, series: str, life: str) -> None:
    peer = importlib.import_module(module)
    # DBOS recovers the workflows of the executor that it starts as.
    peer.start(url, 1, *[series] * (module == "dbos_handoff"))
    if life != "0":
        assert peer.submit(f"{series}-{int(life) - 1}") == peer.ANSWER
    peer.TOOLS["get_nav_history"] = die
    peer.submit(f"{series}-{life}")


if __name__ == "__main__":
    main(*sys.argv[1:])
