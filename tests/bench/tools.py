"""What the benchmarks share."""

import contextlib
import functools
import os
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAUSESAMPLE = os.environ.get("PAUSESAMPLE", str(ROOT / "build" / "pausesample"))
SCRATCH = tempfile.TemporaryDirectory()


class Table:
    targets = misses = 0

    def figure(self, name, value, unit, verdict=""):
        print(f"  {name:<58}{value:>10.{0 if value >= 100 else 2}f} {unit:<4}{verdict}", flush=True)

    def target(self, name, value, unit, most=None, least=None):
        met = value <= most if least is None else value >= least
        self.targets += 1
        self.misses += not met
        bound = f"at most {most:.3g}" if least is None else f"at least {least:.4g}"
        self.figure(name, value, unit, f" {bound}: {'ok' if met else 'MISSED'}")


@functools.cache
def build(name, suffix="c", level="-O2"):
    program = Path(SCRATCH.name) / name
    source = ROOT / "tests" / "targets" / f"{name}.{suffix}"
    compiler = "cc" if suffix == "c" else "c++"
    subprocess.run([compiler, level, "-g", "-pthread", source, "-o", program], check=True)
    return program


@contextlib.contextmanager
def running(*command):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    try:
        assert process.stdout.readline() == "ready\n"
        time.sleep(0.1)
        yield process
    finally:
        process.kill()
        process.wait()


def measure(*command, **options):
    """Runs a command, and gives its seconds and the peak megabytes of its largest process."""
    began = time.monotonic()
    with tempfile.NamedTemporaryFile("r") as peak:
        subprocess.run(["/usr/bin/time", "-f%M", "-o", peak.name, *map(str, command)], check=True,
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
        return time.monotonic() - began, int(peak.read()) / 1024
