"""Runs each case's driver, and saves what pausesample and a peer see of it."""

import contextlib
import ctypes
import json
import os
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import time

import peers
import sources
from cases import PAUSESAMPLE, ROOT, json_report, output_of
from names import is_one_of

RECORDINGS = 5
PAUSES = ["-n", "10", "-d", "600ms"]
PR_SET_PTRACER = 0x59616d61


def prepare(cases, builds):
    """Installs and builds what is missing."""
    names = {case.source_build for case in cases if case.source_build}
    unbuilt = sorted(name for name in names if not sources.is_built(builds, name))
    packages = {package for case in cases for package in case.packages}
    for name in unbuilt:
        packages |= {"dpkg-dev", *sources.recipe_of(name).packages}
    if packages:
        subprocess.run([ROOT / "tests/tools/install-packages", *sorted(packages)], check=True,
                       stdout=sys.stderr)
    for name in unbuilt:
        sources.build(builds, name)


def driver_command(case):
    if case.driver.suffix == ".py":
        return ["/usr/bin/python3", "-B", case.driver]
    # Its first lines are "// Build: ..." and "// Link: ...".
    build, link = (shlex.split(line.partition(":")[2])
                   for line in case.driver.read_text().splitlines()[:2])
    program = case.results / "driver"
    output_of(*build, case.driver, "-o", program, *link)
    return [program]


def let_siblings_attach():
    """Under Yama's ptrace_scope 1."""
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_ulong(os.getppid()))


@contextlib.contextmanager
def running(case, builds):
    """Gives the driver's pid once it is ready. Its files, in an empty folder, go with it."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        environment = {**os.environ, "PATH": f"{builds}/bin:{os.environ['PATH']}",
                       "LD_LIBRARY_PATH": f"{builds}/lib", "TMPDIR": folder}
        with subprocess.Popen(driver_command(case), cwd=folder, env=environment,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              start_new_session=True, preexec_fn=let_siblings_attach) as driver:
            try:
                if not (select.select([driver.stdout], [], [], 120)[0]
                        and driver.stdout.readline()):
                    sys.exit(f"{case.driver} never became ready.")
                time.sleep(0.1)
                yield driver.pid
                if driver.poll() is not None:
                    sys.exit(f"{case.driver} ended early.")
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(driver.pid, signal.SIGKILL)


def coverage(case):
    """Tells a sound recording from a broken one, and nothing about the analysis."""
    pauses = [pause for recording in case.recordings()
              for pause in json_report(recording, "--native")["pauses"]]
    inside = sum(any(is_one_of(frame["function"], case.functions)
                     for thread in pause["threads"] for frame in thread["frames"])
                 for pause in pauses)
    return f"a labelled function is on the stack in {inside} of {len(pauses)} pauses"


def record_case(case, builds, with_peer):
    case.results.mkdir(parents=True, exist_ok=True)
    for old in [*case.recordings(), *[case.peer_result] * with_peer]:
        old.unlink(missing_ok=True)
    with running(case, builds) as pid:
        for number in range(1, RECORDINGS + 1):
            output_of(PAUSESAMPLE, *PAUSES, "-p", pid, *["--children"] * case.children,
                      "--save", case.results / f"{number}.rec")
        if with_peer and (entry := peers.top_entry(case.peer, pid)):
            case.peer_result.write_text(json.dumps(entry))
    print(f"{case.name}: {coverage(case)}", file=sys.stderr)
