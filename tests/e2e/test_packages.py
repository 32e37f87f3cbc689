"""The packages that a recording names for the code on its stacks."""

import gzip
import json
import shutil
import subprocess

import pytest

from harness import each_python, report

SPIN = "def spin(then):\n    return then()\n"
MAIN = """import sys, threading
sys.path.insert(0, sys.argv[1])
import wheel_mod, egg_mod, orphan, shared.part
def rest():
    print("ready", flush=True)
    threading.Event().wait()
wheel_mod.spin(lambda: egg_mod.spin(lambda: orphan.spin(lambda: shared.part.spin(rest))))
"""


def packages(target, folder):
    """By the last part of their paths."""
    report(target, "--save", folder / "saved", n=1, duration="10ms")
    rows = [json.loads(line.partition(" ")[2]) for line in gzip.open(folder / "saved", "rt")
            if line.startswith("package ")]
    return {row["path"].rpartition("/")[2]: (row["name"], row.get("version")) for row in rows}


@each_python
def test_distributions_and_the_standard_library(python, start, tmp_path):
    site = tmp_path / "lib" / "python3.x" / "site-packages"
    for name, text in {
        "wheel_mod.py": SPIN, "Other_Name-1.2.dist-info/RECORD": "a.py,,\nwheel_mod.py,sha=x,3\n",
        "egg_mod/__init__.py": SPIN, "egg-0.3-py3.9.egg-info/top_level.txt": "egg_mod\n",
        "orphan.py": SPIN, "shared/part.py": SPIN,
        "one-1.egg-info/top_level.txt": "shared\n", "two-2.egg-info/top_level.txt": "shared\n",
    }.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    version = subprocess.check_output([python, "-V"], text=True).split()[1]
    assert packages(start(python, "-c", MAIN, site), tmp_path) == {
        "wheel_mod.py": ("Other_Name", "1.2"), "__init__.py": ("egg", "0.3"),
        "threading.py": ("Python", version)}


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="needs dpkg")
def test_a_program_that_dpkg_installed(start, tmp_path):
    target = start("/bin/bash", "-c", "echo ready; while :; do :; done")
    version = subprocess.check_output(["dpkg-query", "-Wf", "${Version}", "bash"], text=True)
    assert packages(target, tmp_path) == {"bash": ("bash", version)}


def test_a_library_with_its_version_in_its_name(start, tmp_path):
    library = tmp_path / "libnap.so.2.9.14"
    source = '#include <unistd.h>\nvoid nap(void) { write(1, "ready\\n", 6); for (;;) pause(); }'
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True,
                   check=True)
    target = start("/usr/bin/python3", "-c", f"import ctypes; ctypes.CDLL('{library}').nap()")
    assert packages(target, tmp_path)[library.name] == ("libnap", "2.9.14")
