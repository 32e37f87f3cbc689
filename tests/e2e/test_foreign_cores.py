"""An aarch64 core reads the same on x86-64. `make test-aarch64` runs this there, then here."""

import json
import os
import shutil
from pathlib import Path

import pytest

from cores import by_kernel, wait_for_sleepers
from harness import IS_ARM, ROOT, arguments, frames_of, threads
from test_cores import NAP, check_queue, install, read

FOLDER = Path(os.environ.get("FOREIGN_CORES", "")).absolute()
pytestmark = pytest.mark.skipif("FOREIGN_CORES" not in os.environ, reason="for make test-aarch64")


def stacks(result):
    return [[(frame["function"], frame["line"], arguments(frame)) for frame in thread["frames"]]
            for thread in threads(result)]


@pytest.mark.skipif(not IS_ARM, reason="needs aarch64")
def test_write_cores(build, start, tmp_path):
    shutil.rmtree(FOLDER, ignore_errors=True)
    program = install(build, tmp_path / "app", "-mbranch-protection=standard")
    shutil.copytree(program.parent, FOLDER)
    targets = {"queue": wait_for_sleepers(start(program, cwd=tmp_path), 4),
               "python": start("/usr/bin/python3", "-c", NAP, cwd=tmp_path)}
    for name, target in targets.items():
        core = by_kernel(target)
        shutil.copy(core, FOLDER / f"{name}.core")
        (FOLDER / f"{name}.json").write_text(json.dumps(read(core)))
    check_queue(json.loads((FOLDER / "queue.json").read_text()))


@pytest.mark.skipif(IS_ARM, reason="needs x86")
def test_read_them_elsewhere():
    results = {name: read(FOLDER / f"{name}.core", "--sysroot", ROOT / "build/aarch64/root",
                          "--debug-dir", FOLDER) for name in ("queue", "python")}
    check_queue(results["queue"])
    assert arguments(frames_of(results["python"], "nap")[0]) == {"n": "99", "who": '"me"'}
    for name, result in results.items():
        assert stacks(result) == stacks(json.loads((FOLDER / f"{name}.json").read_text()))
