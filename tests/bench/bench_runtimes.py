"""Go, Node and Java."""

import json
import subprocess
import time
from pathlib import Path
from statistics import median

from tools import PAUSESAMPLE, ROOT, SCRATCH, build, measure, running

TARGETS = ROOT / "tests" / "targets"
ROUNDS = 5


def go_program(name):
    program = Path(SCRATCH.name) / f"go_{name}"
    subprocess.run(["go", "build", "-o", program, TARGETS / f"go/{name}.go"], check=True)
    return program


def median_stop(command, tool):
    with running(*command) as target:
        tid = int(target.stdout.readline())
        time.sleep(0.4)
        measure(*tool(target.pid, tid))
        return median(float(line) for line in target.stdout)


def bench_runtime_stops(table):
    """Median stop of a Go, Node and Java thread, 30 calls deep, with perf refused"""
    subprocess.run(["javac", "-d", SCRATCH.name, TARGETS / "java/Stallmeter.java"], check=True)
    # Go's own signals would pass for stops.
    commands = {"Go": ["env", "GODEBUG=asyncpreemptoff=1", "GOGC=off", go_program("stallmeter")],
                "Node": ["node", TARGETS / "node/stallmeter.js"],
                "Java": ["java", "-cp", SCRATCH.name, "Stallmeter"]}

    def floor(_, tid):
        return [build("floor"), tid, 200, 5000]

    def ours(pid, _):
        return [build("deny"), "perf", PAUSESAMPLE, "-n", 200, "-d", 1, "-p", pid]

    for name, command in commands.items():
        pairs = [(median_stop(command, ours), median_stop(command, floor)) for _ in range(ROUNDS)]
        table.figure(name, median(stop for stop, _ in pairs), "us")
        table.target(f"{name} / floor", median(stop / least for stop, least in pairs), "x", 3)


def bench_goroutines(table):
    """Time for which Go is stopped on a pause, with perf refused"""
    program = go_program("modes")

    def stopped_us(count):
        with running(program, "crowd", count) as target:
            result = subprocess.check_output([build("deny"), "perf", PAUSESAMPLE, "-n", "40", "-f",
                                              "json", "-p", str(target.pid)])
        return median(thread["stopped_us"] for pause in json.loads(result)["pauses"]
                      for thread in pause["threads"] if thread["state"] == "running")

    table.target("100,000 goroutines / 10", stopped_us(100_000) / stopped_us(10), "x", 1.5)
