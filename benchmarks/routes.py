"""Each route of `serve --demo`, and the commands that take a database, with few and with many finished Runs in it."""

import http.client
import json
import statistics
import subprocess
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from measure import HERE, SCRATCH, SESSION, Json, output, postgres, program, short

MANY_RUNS = 1_000_000
REQUESTS = 100
HANDOFF = {"content": "demo:public-comparison", "businessHandoffTarget": {"agentId": "private-cn"}}


class Visitor:
    """One connection, and the milliseconds of each thing that it did."""

    def __init__(self) -> None:
        self.times: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(self, what: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.times[what].append((time.perf_counter() - began) * 1000)

    @contextmanager
    def serving(self, url: str) -> Iterator[None]:
        command = [str(program("handsim")), "serve", "--demo", "--listen", "127.0.0.1:0", "--database-url", url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={"HANDSIM_LOG": "warn"}) as server:
            try:
                assert server.stdout
                with self.timed("`serve` starts"):
                    self.connection = http.client.HTTPConnection(server.stdout.readline().split("//")[1].strip())
                yield
            finally:
                server.terminate()

    def send(self, what: str, method: str, path: str, body: object = None) -> str:
        encoded = None if body is None else json.dumps(body).encode()
        with self.timed(what):
            self.connection.request(method, path, encoded)
            response = self.connection.getresponse()
            text = response.read().decode()
        assert response.status < 300, text
        return text

    def call(self, what: str, method: str, path: str, body: object = None) -> Json:
        return json.loads(self.send(what, method, f"/v1/{path}", body))

    def say(self, message: dict[str, Json], what: str = "submit", query: str = "") -> Json:
        conversation = self.call("open a Conversation", "POST", "conversations", {})["id"]
        message = {"clientMessageId": uuid.uuid4().hex, **message}
        return self.call(what, "POST", f"conversations/{conversation}/messages{query}", message)

    def follow(self, what: str, run: str) -> Json:
        return json.loads(self.send(what, "GET", f"/v1/runs/{run}/events").rsplit("data: ", 1)[1])

    def hand_off(self) -> Json:
        with self.timed("a whole handoff, followed by SSE"):
            source = self.follow("", self.say(HANDOFF)["id"])
            assert self.follow("", source["target"]["runId"])["state"] == "published"
        return source

    def park(self) -> Json:
        run = self.say({"content": "demo:risk"})
        while not run["waitsOn"]:
            run = self.call("", "GET", f"runs/{run['id']}")
        return run

    def tour(self, longest: str) -> None:
        run = self.hand_off()["id"]
        self.say(HANDOFF, "a whole handoff, by a submission that waits", "?wait=60")
        self.call("read a Run", "GET", f"runs/{run}")
        self.follow("SSE of a Run that has ended", run)
        self.call("delete a Publication", "DELETE", f"runs/{run}/publication")
        self.call("delete a message", "DELETE", f"runs/{run}/message")
        self.call("cancel", "POST", f"runs/{self.park()['id']}/cancel")
        asking = self.park()
        self.call("read a question", "GET", f"interactions/{asking['waitsOn']}")
        self.call("answer it", "POST", f"interactions/{asking['waitsOn']}/response", {"answer": "Five years."})
        self.follow("then its claim and resume, to the end", asking["id"])
        memory = self.call("list Memory", "GET", "memories")["items"][-1]["id"]
        self.call("keep a record", "POST", f"memories/{memory}/keep")
        self.call("forget it", "DELETE", f"memories/{memory}")
        for what, path in [("list 50 Conversations", "conversations"), ("History, 50", f"conversations/{longest}")]:
            assert self.call(what, "GET", path)
        for path in ["/v1/me", "/healthz", "/metrics"]:
            self.send(f"`{path}`", "GET", path)

    def scan(self, url: str) -> None:
        """The statement that each process sends every second."""
        statement = (HERE.parent / "storage/sql/claimable.sql").read_text()
        with psycopg.connect(url, options=SESSION, autocommit=True, cursor_factory=psycopg.RawCursor) as session:
            for _ in range(REQUESTS):
                with self.timed("Recovery's scan"):
                    session.execute(statement, [None, 16], prepare=True)

    def say_much(self) -> None:
        run = self.say({"content": "long " * 200_000}, "submit 1 MB")
        self.follow("then follow it to the end", run["id"])
        self.call("History with it", "GET", f"conversations/{run['conversationId']}")


def measure(runs: int) -> dict[str, float]:
    visitor = Visitor()
    with postgres(durable=False) as url:
        with visitor.serving(url):
            longest = visitor.hand_off()["conversationId"]
        with psycopg.connect(url, options=SESSION, cursor_factory=psycopg.ClientCursor) as session:
            session.execute((HERE / "fill.sql").read_text(), {"runs": runs})
        visitor.times.clear()
        for _ in range(5):
            with visitor.serving(url):
                for _ in range(REQUESTS // 5):
                    visitor.tour(longest)
                visitor.say_much()
        visitor.scan(url)
        deployment = SCRATCH / "deployment.toml"
        deployment.write_text('extends = "builtin:deployments/finance.toml"')
        for command in [["attention"], ["deploy", str(deployment)]] * 5:
            with visitor.timed(f"`{command[0]}`"):
                output(program("handsim"), *command, "--database-url", url)
    return {what: statistics.median(times) for what, times in visitor.times.items() if what}


def run() -> None:
    sizes = [10_000, MANY_RUNS]
    few, many = map(measure, sizes)
    print(f"\nMedian milliseconds with {sizes[0]:,} and with {sizes[1]:,} finished Runs")
    for what in few:
        print(f"  {what:<52} {short(few[what]):>7} {short(many[what]):>7}")
