"""gdb and pausesample read the same stop, and must tell the same story."""

import json
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter

import pytest

from harness import ROOT, sample, status_field, wait_until

STOPS = int(os.environ.get("GDB_STOPS", 6))
PYTHON_WORK = """
import ast, inspect, json, re
print("ready", flush=True)
source = inspect.getsource(ast)
while True:
    tree = ast.parse(source)
    text = json.dumps([ast.dump(node) for node in tree.body], indent=1)
    words = sorted(re.findall(r"\\w+", text), key=lambda word: word.lower())
    compile(source, "ast.py", "exec")
"""
BUILT = [(source, cc, level)
         for source, compilers in (("mixed.c", "gcc clang"), ("mixed.cpp", "g++ clang++"),
                                   ("mixed.rs", "rustc"))
         for cc in compilers.split() for level in "02"]


def gdb_stacks(pid):
    output = subprocess.run(
        ["gdb", "-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off",
         "-p", str(pid), "-x", ROOT / "tests" / "tools" / "gdb_stacks.py"],
        capture_output=True, text=True, timeout=120).stdout
    return json.loads(output.partition("STACKS")[2].splitlines()[0])


def bare_name(function):
    name = function or "+0x"
    while re.search("<[^<>]*>", name):
        name = re.sub("<[^<>]*>", "", name)
    name = name.partition("(")[0].rpartition("::")[2].removeprefix("__GI_").lstrip("_")
    return None if "+0x" in name else name.removeprefix("libc_")


def same_frame(ours, theirs):
    """By line or else by name: gdb names the line on which a statement begins and we that of the
    call, and the two may choose different aliases."""
    places = {(os.path.basename(f["file"] or ""), f["line"]) for f in (ours, theirs)}
    names = {bare_name(f["function"]) for f in (ours, theirs)}
    return len(names) == 1 or (len(places) == 1 and theirs["line"] is not None)


def align(ours, theirs):
    """The longest common subsequence, as gdb's index -> our frame."""
    row = [()] * (len(theirs) + 1)
    for frame in ours:
        above, row = row, [()]
        for index, other in enumerate(theirs):
            paired = above[index] + ((index, frame),) if same_frame(frame, other) else ()
            row.append(max(above[index + 1], row[index], paired, key=len))
    return dict(row[-1])


def same_number(ours, theirs):
    if ours.startswith("'"):  # gdb calls a char an integer
        return ord(ours[1:-1].encode().decode("unicode_escape")) == theirs
    return ours == str(theirs)


def compare(ours, theirs, tally, remarks):
    matched = align(ours, theirs)
    for index, frame in enumerate(theirs):
        tally["frames"] += 1
        tally["frames found"] += index in matched
        tally["same line"] += index in matched and matched[index]["line"] == frame["line"]
        if index not in matched:
            remarks.append(f"no frame: #{index} {frame}")
        values = {arg["name"]: arg["value"] for arg in matched.get(index, {}).get("args", [])}
        for name, value in dict(frame["args"]).items():
            tally["integers"] += 1
            if values.get(name) is None:
                remarks.append(f"no value: #{index} {name} in {frame}")
            elif same_number(values[name], value):
                tally["integers found"] += 1
            else:
                tally["different"] += 1
                remarks.append(f"DIFFERENT: #{index} {name}={values[name]} in {frame}")


def compare_stops(target, tally, remarks):
    delays = random.Random(1)
    for _ in range(STOPS):
        time.sleep(delays.uniform(0.01, 0.05))
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: status_field(target.pid, "State") == "T")
        ours = sample(target, "--native", n=1, duration="1ms")["pauses"][0]["threads"]
        theirs = gdb_stacks(target.pid)
        for thread in ours:
            assert thread["complete"], thread
            native = [frame for frame in thread["frames"] if frame["language"] == "native"]
            compare(native, [frame for frame in theirs[str(thread["tid"])]
                             if "syscall_cancel" not in (frame["function"] or "")],  # we omit them
                    tally, remarks)
        target.send_signal(signal.SIGCONT)


@pytest.mark.statistical("stops fall where the scheduler left the target, and in a few such places "
                         "gdb is wrong")
def test_frames_and_integers_agree(build, start):
    """The bounds lie many standard deviations below the usual result. How often gdb gives a wrong
    integer is not known: it gave none in 600 stops, and this makes 72."""
    commands = [["/usr/bin/python3", "-c", PYTHON_WORK], ["python3-dbg", "-c", PYTHON_WORK]]
    commands += [[build(source, "-g", f"-Copt-level={level}" if cc == "rustc" else f"-O{level}",
                        cc=cc)] for source, cc, level in BUILT]
    total, remarks = Counter(), []
    for command, name in zip(commands, ["python3", "python3-dbg", *BUILT]):
        tally = Counter()
        target = start(*command)
        remarks.append(f"{name}:")
        compare_stops(target, tally, remarks)
        target.kill()
        remarks.append(f"{name}: {dict(tally)}")
        total += tally
    print("\n".join(remarks), dict(total), sep="\n")
    assert total["integers"] > 30 * STOPS
    assert total["different"] == 0
    assert total["frames found"] >= 0.97 * total["frames"]
    assert total["same line"] >= 0.85 * total["frames"]
    assert total["integers found"] >= 0.95 * total["integers"]
