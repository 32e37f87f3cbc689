"""Running pausesample and reading what it says."""

import contextlib
import ctypes
import functools
import gzip
import json
import os
import platform
import re
import select
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TARGETS = ROOT / "tests" / "targets"
PAUSESAMPLE = os.environ.get("PAUSESAMPLE", str(ROOT / "build" / "pausesample"))
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
# LeakSanitizer needs ptrace itself.
WITHOUT_LSAN = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
IS_ARM = platform.machine() == "aarch64"
needs_x86 = pytest.mark.skipif(IS_ARM, reason="needs x86")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
judges_shares = pytest.mark.statistical(
    "it judges shares of time, which move when the target is kept off its CPU or its disk is slow")


def run(*args, status=0, command=(PAUSESAMPLE,), may_crash=False, **options):
    """Runs pausesample and checks its exit status, unless that is None."""
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("timeout", 120)
    result = subprocess.run(
        [*command, *map(str, args)], stderr=subprocess.PIPE, encoding="utf-8", **options)
    assert status in (None, result.returncode), result.stderr
    # It survives a crash while symbolizing, which must not hide one from the tests.
    assert may_crash or "pausesample crashed (" not in f"{result.stdout}{result.stderr}"
    return result


def report(process, *args, n=10, duration="200ms", **options):
    """The text report on a running process."""
    return run("-n", n, "-d", duration, "-p", process.pid, *args, **options).stdout


def sample(process, *args, **options):
    """The JSON report on a running process, of which some stack was read."""
    result = json.loads(report(process, "-f", "json", *args, **options))
    assert any(thread["frames"] for thread in threads(result)), result["missed"]
    return result


def threads(result):
    """Every thread of every pause. Never empty, or a loop over it would check nothing."""
    seen = [thread for pause in result["pauses"] for thread in pause["threads"]]
    assert seen, "nothing was sampled"
    return seen


def threads_in(result, function):
    seen = [thread for thread in threads(result) if function in functions(thread)]
    assert seen, f"no pause saw {function}"
    return seen


def functions(thread):
    return [frame["function"] for frame in thread["frames"]]


def frames_of(result, *names):
    frames = [f for thread in threads(result) for f in thread["frames"] if f["function"] in names]
    assert frames, f"no pause saw {names}"
    return frames


def arguments(frame):
    return {arg["name"]: arg["value"] for arg in frame["args"]}


def rates_in(recording):
    """What the second look put in a saved recording, each with its Location's keys."""
    with gzip.open(recording, "rt") as file:
        records = [line.partition(" ")[::2] for line in file]
    locations = [None, *(json.loads(text) for kind, text in records if kind == "location")]
    rates = [json.loads(text) for kind, text in records if kind == "rate"]
    return [{"function": None, "line": 0, **locations[rate["location"]], **rate} for rate in rates]


def marked_lines(source, mark):
    """The numbers of the lines of a target whose comment holds `mark`."""
    lines = (TARGETS / source).read_text().splitlines()
    return [n for n, line in enumerate(lines, 1) if re.search(rf"(//|#).*\b{mark}\b", line)]


def wait_for_line(stream, timeout=60):
    """One line from an unbuffered pipe."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([stream], [], [], timeout)[0], "no line came"
        byte = stream.read(1)
        assert byte, f"the output ended after {line!r}"
        line += byte
    return line.decode().strip()


def wait_until(condition, timeout=60):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)
    return value


def running_threads(session):
    """The nanoseconds of CPU that each has had, by its folder in /proc."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.getsid(int(pid)) != session:
                continue
            for task in Path(f"/proc/{pid}/task").iterdir():
                with contextlib.suppress(OSError):
                    if status_field(task.name, "State") in "RD":
                        found[task] = int((task / "schedstat").read_text().split()[0])
    return found


def wait_until_settled(leader):
    """A target often loses its CPU to us in the call that prints "ready", and would be sampled
    there. So each thread of its session must sleep, or run on for a while."""
    enough_ns = 2_000_000
    behind = running_threads(leader.pid)

    def all_went_on():
        nonlocal behind
        behind = {task: behind[task] for task, ns in running_threads(leader.pid).items()
                  if task in behind and ns < behind[task] + enough_ns}
        return not behind

    wait_until(all_went_on)


def status_field(pid, name):
    """The first word of a field of /proc/PID/status."""
    for line in Path(f"/proc/{pid}/status").read_bytes().splitlines():
        if line.startswith(name.encode() + b":"):
            return line.split()[1].decode()
    raise KeyError(name)


def children_of(pid):
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        try:
            if status_field(path.name, "PPid") == str(pid):
                found.append(int(path.name))
        except OSError:
            pass
    return found


def is_alive(pid):
    try:
        return status_field(pid, "State") not in "ZX"
    except OSError:
        return False


def has_helper(pid):
    """Whether this pausesample has got as far as taking pauses."""
    for child in children_of(pid):
        with contextlib.suppress(OSError):  # a child of the shell that starts it may come and go
            if is_alive(child) and status_field(child, "Threads") != "1":
                return True
    return False


def sleeps(pid):
    total = 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            total += int(status_field(task.name, "voluntary_ctxt_switches"))
    return total


def wait_for_pauses(pid):
    """Until this pausesample has taken some more. Its helper sleeps a few times for each."""
    wait_until(lambda: has_helper(pid))
    helper, = children_of(pid)
    before = sleeps(helper)
    wait_until(lambda: sleeps(helper) > before + 200)


def perf_is_allowed():
    perf_event_open, software_event, user_code_only = 241 if IS_ARM else 298, 1, 0b1100000
    attr = struct.pack("IIQQQQQ16x", software_event, 64, 1, 0, 0, 0, user_code_only)
    fd = ctypes.CDLL(None).syscall(perf_event_open, attr, 0, -1, -1, ctypes.c_long(0))
    if fd >= 0:
        os.close(fd)
    return fd >= 0


needs_perf = pytest.mark.skipif(not perf_is_allowed(), reason="perf_event_open is refused")


PYTHON_VERSIONS = [*(f"3.{minor}" for minor in range(8, 16)), "3.13t", "3.14t"]


@functools.cache
def find_python(version):
    """An interpreter of this version that really starts, or None."""
    folders = [Path(os.environ.get("PAUSESAMPLE_PYTHONS", ROOT / "build" / "pythons")) / version,
               *sorted(Path.home().glob(f".pyenv/versions/{version}.*"))]
    for path in [*(folder / "bin" / "python" for folder in folders),
                 shutil.which(f"python{version}")]:
        if path and os.access(path, os.X_OK):
            asked = subprocess.run([path, "-c", "import sys; print(sys.executable)"],
                                   capture_output=True, text=True)
            if asked.returncode == 0:
                return asked.stdout.strip()
    return None


def python_parameter(version):
    missing = pytest.mark.skipif(not find_python(version), reason=f"no Python {version}")
    return pytest.param(find_python(version), id=version, marks=missing)


each_python = pytest.mark.parametrize("python", [
    *map(python_parameter, PYTHON_VERSIONS), pytest.param("/usr/bin/python3", id="system")])


def top_line(result):
    assert result["findings"], "no finding"
    return result["findings"][0]["line"]


def words_of(text):
    """A report without its line breaks."""
    return " ".join(text.split())


def wait_until_asleep(leader):
    """Until a whole session has stopped moving, as when a request has reached its last wait."""
    def stands_still():
        for _ in range(5):
            if running_threads(leader.pid):
                return False
            time.sleep(0.01)
        return True

    wait_until(stands_still)
