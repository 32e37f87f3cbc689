"""How long the HTML report takes to open."""

import subprocess
import sys
import time
from pathlib import Path

from tools import PAUSESAMPLE, ROOT, SCRATCH, running

sys.path.append(str(ROOT / "tests" / "e2e"))

from browser import Chromium  # noqa: E402

PAUSES = 10000
# Deep stacks that vary, with arguments that vary.
WORKLOAD = """
import ast, inspect, typing
tree = ast.parse(inspect.getsource(typing))
print("ready", flush=True)
while True:
    ast.unparse(tree)
"""


def seconds(action, *args):
    began = time.monotonic()
    action(*args)
    return time.monotonic() - began


def bench_html(table):
    """The HTML report of 10,000 pauses of Python's ast.unparse, in headless Chromium"""
    page, empty = Path(SCRATCH.name) / "report.html", Path(SCRATCH.name) / "empty.html"
    empty.write_text("<!DOCTYPE html>")
    with running("/usr/bin/python3", "-c", WORKLOAD) as target:
        subprocess.run([PAUSESAMPLE, "-n", str(PAUSES), "-d", "20", "-p", str(target.pid),
                        "-o", page], check=True)
    table.figure("size", page.stat().st_size / 1e6, "MB")
    with Chromium() as browser:
        table.figure("an empty page", seconds(browser.open, empty), "s")
        table.target("until the findings are painted", seconds(browser.open, page), "s", 2)
        assert f"{PAUSES} pauses" in browser.texts("#summary")[0]
        slowest = max(seconds(browser.each, f"#{tab}", "(e.click(), document.body.offsetHeight)")
                      for tab in browser.each("[role=tab]", "e.id"))
        table.target("the slowest other view", slowest, "s", 2)
        assert not browser.problems
