"""What sampling costs a Python import, beside py-spy."""

import json
import random
import shutil
import signal
import subprocess
import time
from statistics import median

from tools import PAUSESAMPLE, ROOT, SCRATCH, running

PYTHON = "/usr/bin/python3"
PY_SPY = shutil.which("py-spy") or ROOT / "build" / "pythons" / "py-spy" / "bin" / "py-spy"
ROUNDS = 25
TIMED_IMPORT = """import time
began = time.perf_counter()
import pandas, scipy.stats
print("took", time.perf_counter() - began)"""


def import_seconds(*tool):
    output = subprocess.run([*tool, PYTHON, "-c", TIMED_IMPORT], capture_output=True, text=True)
    return float(output.stdout.partition("took")[2].split()[0])


def bench_import(table):
    """import pandas, scipy.stats, as it times itself"""
    tools = {"alone": [], "pausesample": [PAUSESAMPLE, "--"],
             "py-spy record": [PY_SPY, "record", "-o", f"{SCRATCH.name}/spy.svg", "--"]}
    rounds = [{name: import_seconds(*tool) for name, tool in tools.items()} for _ in range(ROUNDS)]
    longer = {name: 100 * median(r[name] / r["alone"] - 1 for r in rounds) for name in tools}
    table.figure("alone", median(r["alone"] for r in rounds), "s")
    table.figure("longer under py-spy record, 100 samples a second", longer["py-spy record"], "%")
    table.target("longer under pausesample, 20 pauses", longer["pausesample"], "%", 5)


def bench_even_pauses(table):
    """-n 200 on that import: pauses that could be spread evenly"""
    report = f"{SCRATCH.name}/report.json"
    kept = []
    for _ in range(5):
        import_seconds(PAUSESAMPLE, "-n200", "-o", report, "--")
        with open(report) as file:
            kept.append(len(json.load(file)["pauses"]))
    table.target("median of 5 runs", median(kept), "", least=200)


def python_frames(pid):
    """py-spy knows no classes, and shows importlib's frames where we fold them."""
    ours = json.loads(subprocess.check_output(
        [PAUSESAMPLE, "-n1", "-d1ms", "-fjson", "-p", str(pid)]))["pauses"][0]["threads"][0]
    theirs = json.loads(subprocess.check_output(
        [PY_SPY, "dump", "--nonblocking", "--json", "--pid", str(pid)]))[0]
    return ([(f["function"].rpartition(".")[2], f["file"], f["line"] or 0) for f in ours["frames"]
             if f["language"] == "python" and not f["function"].startswith("import ")
             and "importlib" not in f["file"]],
            [(f["name"], f["filename"], f["line"]) for f in theirs["frames"]
             if "importlib" not in f["filename"]])


def bench_agreement(table):
    """Python frames on the same stops as py-spy dump, during that import"""
    delays, stops, agreed, callers_agreed = random.Random(1), 40, 0, 0
    code = "print('ready', flush=True); import pandas, scipy.stats, time; time.sleep(9)"
    with running(PYTHON, "-c", code) as target:
        for _ in range(stops):
            time.sleep(delays.uniform(0, 0.02))
            target.send_signal(signal.SIGSTOP)
            time.sleep(0.01)
            ours, theirs = python_frames(target.pid)
            agreed += ours == theirs
            # py-spy shows a frame that has not started, and gives a line's first instruction
            # the line before it. Both concern the innermost frame only.
            callers_agreed += ours[1:] == theirs[1:] or ours == theirs[1:]
            if ours != theirs:
                print("  differ:", set(ours) ^ set(theirs))
            target.send_signal(signal.SIGCONT)
    table.target(f"stops of {stops} with the same functions, files and lines",
                 agreed, "", least=0.9 * stops)
    table.target("the same, apart from the innermost frame", callers_agreed, "", least=stops)
