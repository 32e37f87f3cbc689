"""Writing the core of a running process, as the kernel does and as gcore does."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from harness import status_field, wait_until

PATTERN = Path("/proc/sys/kernel/core_pattern").read_text()
KERNEL_WRITES_HERE = not {"|", "/", "@"} & set(PATTERN) and (
    resource.getrlimit(resource.RLIMIT_CORE)[1] == resource.RLIM_INFINITY)
needs_kernel_cores = pytest.mark.skipif(not KERNEL_WRITES_HERE, reason="cores go elsewhere")


def by_kernel(process):
    """Ends the process, whose folder must have no core yet."""
    folder = Path(os.readlink(f"/proc/{process.pid}/cwd"))
    before = set(folder.iterdir())
    resource.prlimit(process.pid, resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)
    process.send_signal(signal.SIGABRT)
    process.wait()
    core, = set(folder.iterdir()) - before
    return core.rename(folder / f"kernel-core.{process.pid}")


def by_gcore(process):
    folder = Path(os.readlink(f"/proc/{process.pid}/cwd"))
    core = folder / f"gcore.{len(list(folder.iterdir()))}"
    subprocess.run(["gdb", "-nx", "-batch", "--readnever", "-p", str(process.pid), "-ex",
                    f"gcore {core}"], check=True, capture_output=True)
    return core


each_writer = pytest.mark.parametrize("write_core", [
    pytest.param(by_kernel, id="kernel", marks=needs_kernel_cores),
    pytest.param(by_gcore, id="gcore")])


def wait_for_sleepers(process, count):
    tasks = Path(f"/proc/{process.pid}/task")
    wait_until(lambda: sum(status_field(t.name, "State") == "S" for t in tasks.iterdir()) == count)
    return process
