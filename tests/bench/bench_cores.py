"""What a huge core file costs."""

import resource
import signal
import subprocess
import tempfile
from pathlib import Path

from tools import PAUSESAMPLE, ROOT, SCRATCH, measure


def core_of(program, *args):
    """The kernel's, in which memory that was never used is a hole. None if cores go elsewhere."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    with subprocess.Popen([program, *args], cwd=folder, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        _, most = resource.getrlimit(resource.RLIMIT_CORE)
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (most, most))
        process.send_signal(signal.SIGABRT)
    return next(folder.iterdir(), None)


def bench_cores(table):
    """A core of 10 GB, beside a small one of the same program"""
    source, program = ROOT / "tests/targets/queue.c", Path(SCRATCH.name) / "queue"
    library = program.with_suffix(".so")
    subprocess.run(["cc", "-g", "-shared", "-fPIC", "-DLIBRARY=99", source, "-o", library],
                   check=True)
    subprocess.run(["cc", "-g", "-pthread", source, library, "-o", program], check=True)
    cores = [core_of(program), core_of(program, "10")]
    if not all(cores):
        print("  not measured: the kernel writes no core into the working folder")
        return
    (small_seconds, small_mb), (huge_seconds, huge_mb) = (
        min(measure(PAUSESAMPLE, "report", core) for _ in range(3)) for core in cores)
    table.figure("the small one's memory", small_mb, "MB")
    table.target("memory, huge against small", huge_mb / small_mb, "x", most=1.05)
    table.figure("time, huge against small", huge_seconds / small_seconds, "x")
