"""The function that perf or py-spy puts first: the one with the most self time."""

import collections
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import ROOT, output_of

SECONDS = "2"
TRIES = 4


def perf_top(report):
    entry = re.search(r"^\s*[\d.]+%.*?\[.\] (.*?)\s*$", report, re.MULTILINE)
    return {"function": entry and entry[1], "file": None}


def py_spy_top(folded):
    """As for pausesample, a comprehension or lambda counts as the function around it."""
    self_time = collections.Counter()
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        frames = re.findall(r"(?:^|;)(\w+|<module>) \(([^;]*?)(?::\d+)?\)", stack)
        if frames:
            self_time[frames[-1]] += int(count)
    function, file = max(self_time, key=self_time.get, default=(None, None))
    return {"function": function, "file": file}


def succeeds(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        print(f"{command[0]} failed: {result.stderr.strip()}", file=sys.stderr)
    return not result.returncode


def run_perf(program, pid, data):
    """perf follows only children that start later, and has no symbols for one that starts just as
    it attaches. A child may also end at that moment. So it gets a few tries."""
    for _ in range(TRIES):
        pids = [str(pid), *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        if succeeds(program, "record", "-p", ",".join(pids), "-o", data, "--no-buildid-cache",
                    "--", "sleep", SECONDS):
            entry = perf_top(output_of(program, "report", "--stdio", "-i", data))
            if not (entry["function"] or "").startswith("0x"):
                return entry
    return None


def run_py_spy(program, pid, data):
    if succeeds(program, "record", "-p", str(pid), "-o", data, "-d", SECONDS, "--format", "raw",
                "--function", "--subprocesses"):
        return py_spy_top(Path(data).read_text())
    return None


def top_entry(peer, pid):
    """None where the peer is missing, refuses or finds no symbols."""
    program = shutil.which(peer) or shutil.which(ROOT / "build/pythons/py-spy/bin" / peer)
    if not program:
        return None
    with tempfile.TemporaryDirectory() as folder:
        return (run_perf if peer == "perf" else run_py_spy)(program, pid, f"{folder}/data")
