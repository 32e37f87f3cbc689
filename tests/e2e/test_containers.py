"""A process with its own root, process ids and network, from the host and from a sidecar."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import (NOBODY, PAUSESAMPLE, WITHOUT_LSAN, arguments, children_of, frames_of,
                     needs_root, report, run, sample, threads, threads_in)
from test_cores import install
from test_frames import tool

pytestmark = needs_root
# What Docker and Kubernetes leave to a container's root.
USUAL_RIGHTS = ("-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,"
                "+net_bind_service,+sys_chroot")
ENTER = 'mount --bind "$0" "$0" && cd "$0" && pivot_root . old && exec "$@"'


def copy_with_libraries(root, program, place):
    libraries = [word for word in tool("ldd", program).split()
                 if word.startswith(("/lib", "/usr/lib"))]
    for source, path in [(program, place), *zip(libraries, libraries)]:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / path[1:])


@pytest.fixture
def contained(build, start, tmp_path):
    """Its program is at /app/queue, which the host does not have. It is process 1, as nobody."""
    root = tmp_path / "root"
    (root / "old").mkdir(parents=True)
    program = install(build, tmp_path / "built", "-Wl,-rpath,/app")
    copy_with_libraries(root, program, "/app/queue")
    copy_with_libraries(root, shutil.which("setpriv"), "/bin/setpriv")
    shutil.move(program.with_name("libfetch.so"), root / "app")
    box = start("unshare", "--mount", "--pid", "--net", "--fork", "sh", "-c", ENTER, root, *NOBODY,
                "/app/queue")
    return SimpleNamespace(pid=children_of(box.pid)[0])


def check(result, pid):
    holder = threads_in(result, "hold")[-1]
    assert {thread["pid"] for thread in threads(result)} == {pid}
    assert all(thread["complete"] for thread in threads(result))
    assert arguments(frames_of(result, "fetch")[-1]) == {"table": '"orders-7"', "row": "42"}
    assert frames_of(result, "fetch")[-1]["module"] == "/app/libfetch.so"
    assert threads_in(result, "queue_up")[-1]["wait"]["holder"] == holder["tid"]


def sidecar(build, target, *rights):
    """It shares the process ids, has its own mounts, and is refused perf."""
    return ["nsenter", "--target", str(target.pid), "--pid", "unshare", "--mount", "--mount-proc",
            "setpriv", f"--bounding-set={','.join([USUAL_RIGHTS, *rights])}", "--inh-caps=-all",
            build("deny.c"), "perf", PAUSESAMPLE]


def test_from_the_host(contained):
    assert not Path("/app/queue").exists()
    check(sample(contained), contained.pid)


def test_from_a_sidecar(build, contained):
    inside = SimpleNamespace(pid=1)
    command = sidecar(build, contained, "+sys_ptrace")
    check(sample(inside, command=command, env=WITHOUT_LSAN), 1)
    assert "queue.c:" in report(inside, command=command, env=WITHOUT_LSAN)


def test_a_sidecar_is_told_which_right_it_lacks(build, contained):
    refused = run("-p", 1, command=sidecar(build, contained), env=WITHOUT_LSAN, status=1)
    assert "--cap-add SYS_PTRACE" in refused.stderr
