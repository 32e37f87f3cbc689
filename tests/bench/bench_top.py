"""What the live view costs the target, and its own memory over a long run."""

import sys
import time
from pathlib import Path
from statistics import median

from bench_pauses import stallmeter, stops, stops_under
from tools import PAUSESAMPLE, ROOT, build, running

sys.path.append(str(ROOT / "tests" / "e2e"))
from terminal import Terminal  # noqa: E402

SECONDS, ROUNDS = 8, 5
PAUSES_AN_HOUR = 4 * 3600
NEW_VALUES = """import itertools
def handle(request, number):
    return sum(len(request) for _ in range(3000))
print("ready", flush=True)
for number in itertools.count():
    handle(f"request {number}", number)"""


def keep_open(terminal, seconds):
    """Reads and drops what it draws: following that would take more CPU than the view does."""
    end = time.monotonic() + seconds
    terminal.stream.feed = lambda data: None
    while time.monotonic() < end:
        terminal.read(0.1)
        terminal.output = b""


def bench_top_loss(table):
    """The time that a target loses under top, as it measures it"""
    def lost():
        with stallmeter(64) as target, Terminal(PAUSESAMPLE, "top", "-p", target.pid) as terminal:
            keep_open(terminal, SECONDS)
            return sum(stops(target))

    def floor():
        return sum(stops_under(lambda pid: [build("floor"), pid, 4 * SECONDS, 250_000]))

    rounds = [(lost(), floor()) for _ in range(ROUNDS)]
    table.figure("against floor.c at the same rate", median(a / b for a, b in rounds), "x")
    shares = sorted(100 * microseconds / (SECONDS * 1e6) for microseconds, _ in rounds)
    table.target(f"of its time ({ROUNDS} runs: {shares[0]:.3f} to {shares[-1]:.3f})",
                 median(shares), "%", 0.1)


def megabytes(pid):
    helpers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(int(line.split()[1]) for each in [pid, *helpers]
               for line in Path(f"/proc/{each}/status").read_text().splitlines()
               if line.startswith("RssAnon")) / 1024


def bench_top_memory(table):
    """The memory of top over an hour's pauses, taken at 200 a second, with new values on each"""
    parts = 12
    for name, command in ("C", [build("phases", level="-O0")]), (
            "Python", ["/usr/bin/python3", "-c", NEW_VALUES]):
        sizes = []
        with running(*command) as target, Terminal(
                PAUSESAMPLE, "top", "-n", 32, "-d", "160ms", "-p", target.pid) as terminal:
            for _ in range(parts):
                keep_open(terminal, PAUSES_AN_HOUR / 200 / parts)
                sizes.append(megabytes(terminal.process.pid))
        table.figure(f"{name}: from {sizes[0]:.0f} MB in five minutes, to", sizes[-1], "MB")
        # The debug info of code that rarely runs comes in a few steps; a leak would be in all.
        steps = [later / earlier - 1 for earlier, later in zip(sizes, sizes[1:])]
        table.target("its median growth in five minutes' worth", 100 * median(steps), "%", 0.5)
