"""Whether reading a dump takes time in proportion to its size."""

import subprocess
import time
from pathlib import Path

from tools import PAUSESAMPLE, SCRATCH

# Each is a start, a thread's title and a frame. {} is a number that differs each time.
KINDS = {
    "gdb": ("", "Thread {0} (LWP {0}):\n#0  0x1 in f (a=1) at a.c:1\n",
            "#{0}  0x1 in g () at a.c:2\n"),
    "eu-stack": ("", "TID {}:\n", "#1  0x{} f - /bin/a\n    a.c:1:2\n"),
    "jstack": ("", '"t" #1 nid={0} x\n\tat a.B.c(B.java:1)\n\t- waiting to lock <0x1> (a C)\n',
               "\tat a.B.d(B.java:2)\n\t- locked <0x{}> (a C)\n"),
    "Go": ("", "goroutine {} [select]:\n", "main.f(0x{})\n\t/a.go:3 +0x1\n"),
    "py-spy": ("", 'Thread {} (idle): "t"\n',
               "    f (a.py:1)\n        Arguments:\n          n: {}\n"),
    "faulthandler": ("", "Thread 0x{} (most recent call first):\n", '  File "a.py", line 1 in f\n'),
    "perf script": ("", "a {} 1.000000: 1 cycles:\n", "\t            1179 f+0x{} (/bin/a)\n"),
    "bpftrace": ("", "]: 1\n@[\n", "    f+{}\n"),
    "Austin": ("", " 100\nP1;T{}", ";a.py:f:1"),
    "folded": ("main", " 1\nmain", ";f"),
}
ODD_TEXTS = [" (a=", "(", " ", "1 ", ":", "\033[", "\"", " at ", "0x", "a.", ";", "_["]


def repeated(pattern, size):
    return "".join(pattern.format(i + 1) for i in range(size // len(pattern)))


def seconds(text):
    path = Path(SCRATCH.name) / "dump"
    path.write_text(text)
    began = time.monotonic()
    status = subprocess.run([PAUSESAMPLE, "report", path], capture_output=True).returncode
    assert status in (0, 1)
    return time.monotonic() - began


def shapes(start, title, frame, size):
    thread = title + frame * 8
    yield start + repeated(thread.replace("{}", "{0}").format(1), size // 8) * 8 + title.format(1)
    yield start + title.format(1) + repeated(frame.replace("{}", "{0}"), size) + title.format(1)
    yield start + repeated(thread.replace("{}", "{0}"), size) + title.format(1)
    whole = start + (title + frame).replace("{}", "{0}").format(1).rstrip("\n")
    yield "".join(whole + odd * (size // 16 // len(odd)) + "\n" + " x\n" * 300 for odd in ODD_TEXTS)


def bench_dumps(table):
    """Dumps of 2 and of 8 MB: many pauses, one deep stack, many threads, and long, odd lines"""
    for name, kind in KINDS.items():
        small, large = (list(map(seconds, shapes(*kind, size))) for size in (2 << 20, 8 << 20))
        table.figure(f"{name}: the slowest of 8 MB", max(large), "s")
        table.target(f"{name}: 8 MB against 2 MB, at worst",
                     max(b / max(a, 0.05) for a, b in zip(small, large)), "x", most=10)
