"""Go's arguments, on every instruction of functions whose arguments are known."""

import os
import re
import subprocess
from collections import Counter

import pytest

from harness import IS_ARM, arguments, sample, threads
from runtimes import each_go, go_build
from stepper import step_to


def text(value):
    """A string whose bytes may have been collected shows only its length."""
    return rf'"{value}"|{{text=\?, size={len(value)}}}'


KNOWN = {
    "main.scan": {"rows": "4000", "name": text("orders"), "items": "{size=300}", "small": "-3",
                  "unused": "77", "at": r"{x=(-5|\?), flag=(true|\?), y=(1099511627776|\?)}"},
    "main.crowded": {"a": text("a"), "b": text("bb"), "c": "{size=5}", "d": "11", "e": "12",
                     "f": text("orders"), "ratio": "2.5", "pair": "{8, 9}", "m": "{size=2}"},
    "main.escapes": {"count": "31", "last": "65000"},
    "main.generic": {"value": "21", "rows": "4001"},
    "main.(*table": {"t": "&{first=0}", "rows": "4002"},
}


def code_of(program):
    """The addresses of those functions, and of the one that they call."""
    symbols = subprocess.check_output(["nm", "-S", program], text=True)
    return [range(int(start, 16), int(start, 16) + int(size, 16))
            for start, size, name in re.findall(r"^(\w+) (\w+) [Tt] (.*)", symbols, re.M)
            if name.split("[")[0] in {*KNOWN, "main.touch"}]


@each_go
@pytest.mark.parametrize("flags", [(), ("-gcflags=-N -l",)], ids=["optimized", "for debugging"])
def test_every_instruction_gives_the_right_value_or_none(go, flags, built, start):
    program = go_build(built, go, "arguments.go", *flags)
    code, visited = code_of(program), set()
    target = start(program, env={"GOGC": "off", "GODEBUG": "asyncpreemptoff=1"})
    seen, shown = Counter(), Counter()
    # The second thread would preempt so slow a goroutine before it got anywhere.
    monitor = [int(os.listdir(f"/proc/{target.pid}/task")[1])] if IS_ARM else []
    while pc := step_to(target.pid, lambda pc: pc not in visited and any(pc in c for c in code),
                        held=monitor):
        visited.add(pc)
        main, = [thread for thread in threads(sample(target, "--no-second-look", n=1,
                                                     duration="1ms"))
                 if thread["tid"] == target.pid]
        assert main["complete"] and main["frames"][-3]["function"] == "main.main", hex(pc)
        for frame in main["frames"]:
            function = frame["function"].split("[")[0]
            if function not in KNOWN:
                continue
            assert list(arguments(frame)) == list(KNOWN[function])
            for name, value in arguments(frame).items():
                assert value is None or re.fullmatch(KNOWN[function][name], value), (hex(pc), name)
                seen[function, name] += 1
                shown[function, name] += value is not None
    assert len(visited) > 150
    for key in [("main.scan", "rows"), ("main.scan", "name"), ("main.scan", "items"),
                ("main.crowded", "d"), ("main.crowded", "f"), ("main.generic", "rows")]:
        # aarch64 passes more of them in registers, which are soon reused.
        assert shown[key] > (0.3 if IS_ARM else 0.5) * seen[key], key
