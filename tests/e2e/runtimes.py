"""The versions of Go, Node and Java that are installed, as test parameters."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PAUSESAMPLE, ROOT, TARGETS

FOLDER = Path(os.environ.get("PAUSESAMPLE_PYTHONS", ROOT / "build" / "pythons"))
# `make test-runtimes` adds the older ones, in folders such as go=1.22.
PATTERN = "{}*" if os.environ.get("ALL_RUNTIMES") else "{}"


def versions_of(program, package):
    """The system's, and conda-forge's."""
    found = {"system": shutil.which(program), package: None}
    found.update((path.parents[1].name, str(path))
                 for path in sorted(FOLDER.glob(f"{PATTERN.format(package)}/bin/{program}")))
    return [pytest.param(path, id=name,
                         marks=pytest.mark.skipif(not path, reason=f"no {program} from {name}"))
            for name, path in found.items()]


each_go = pytest.mark.parametrize("go", versions_of("go", "go"))
each_node = pytest.mark.parametrize("node", versions_of("node", "nodejs"))
each_java = pytest.mark.parametrize("java", versions_of("java", "openjdk"))


@functools.cache
def go_build(folder, go, source, *flags):
    """`source` is a file or a module's folder in tests/targets/go, or a standard command."""
    program = folder / str(go_build.cache_info().misses) / Path(source).stem
    path = TARGETS / "go" / source
    is_module = path.is_dir()
    environment = {**os.environ, "CC": "gcc", "CGO_ENABLED": "1", "GOFLAGS": "-buildvcs=false",
                   "GOPROXY": "off", "GOTOOLCHAIN": "local", "GOCACHE": str(FOLDER / "cache")}
    for name in ("GOROOT", "CFLAGS", "LDFLAGS"):  # conda-forge's Go heeds the last two
        environment.pop(name, None)
    subprocess.run([go, "build", "-o", program, *flags,
                    "." if is_module else path if path.exists() else source],
                   cwd=path if is_module else folder, env=environment, check=True)
    return program


@functools.cache
def java_build(folder, java, *sources):
    """Gives the folder with the classes."""
    classes = folder / f"classes{java_build.cache_info().misses}"
    subprocess.run([Path(java).with_name("javac"), "-d", classes,
                    *(TARGETS / "java" / source for source in sources)], check=True)
    return classes


def places(thread, language):
    return [(frame["function"], frame["line"]) for frame in thread["frames"]
            if frame["language"] == language]


def without_perf(build):
    """Options for `run` under which every thread is read in a stop."""
    return {"command": (build("deny.c"), "perf", PAUSESAMPLE)}


def node_of_unknown_layout(folder):
    """The system's Node, with metadata that speaks of compressed pointers. V8 never reads that."""
    node = shutil.copy(shutil.which("node"), folder)
    library = re.search(r"=> (\S+/libnode\S+)", subprocess.check_output(["ldd", node], text=True))
    holder = shutil.copy(library[1], folder) if library else node
    symbols = subprocess.check_output(["nm", "-D", holder], text=True)
    address = int(re.search(r"^(\w+) . v8dbg_TaggedSize$", symbols, re.M)[1], 16)
    segments = subprocess.check_output(["readelf", "-lW", holder], text=True)
    offset = [address - int(start, 16) + int(place, 16)
              for place, start in re.findall(r"LOAD +(\S+) (\S+)", segments)
              if int(start, 16) <= address][-1]
    with open(holder, "r+b") as file:
        file.seek(offset)
        file.write(b"\4")
    wrapper = folder / "odd-node"
    wrapper.write_text(f'#!/bin/sh\nLD_LIBRARY_PATH={folder} exec {node} "$@"\n')
    wrapper.chmod(0o755)
    return wrapper
