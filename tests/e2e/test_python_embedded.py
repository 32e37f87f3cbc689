"""Python frames where the interpreter is embedded, doubled, nested or on a greenlet's stack."""

import functools
import json
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import (TARGETS, arguments, each_python, find_python, functions, marked_lines,
                     sample, threads, wait_for_line, wait_until, wait_until_settled)

NESTED = TARGETS / "python" / "nested.py"
SYSTEM = "/usr/bin/python3"
JOB = """
def work(n=7):
    print("ready", flush=True)
    while True: pass
host_callback(work)
"""


def three_pauses(target, *args):
    seen = threads(sample(target, *args, n=3, duration="30ms"))
    assert len(seen) >= 3
    return seen


def own_functions(thread):
    return [f["function"] for f in thread["frames"]
            if f["file"] in ("<string>", "<script>", "job.py") or str(TARGETS) in (f["file"] or "")]


@functools.cache
def config(python):
    ask = "import json, sysconfig; print(json.dumps(sysconfig.get_config_vars()))"
    return json.loads(subprocess.check_output([python, "-c", ask]))


def libpython(python):
    if not python:
        pytest.skip("no such Python")
    path = Path(config(python)["LIBDIR"]) / f"libpython{config(python)['LDVERSION']}.so"
    if not path.exists():
        pytest.skip("no libpython")
    return path


@pytest.fixture
def host(build, start):
    def start_host(python, flags, *args):
        program = build("python/embedded.c", "-g", f"-I{config(python)['INCLUDEPY']}", *flags)
        return start(program, *args, env={"PYTHONHOME": config(python)["prefix"]})

    return start_host


def shared(python):
    return [libpython(python), f"-Wl,-rpath,{libpython(python).parent}"]


# Debian 13's archive lacks some hash functions, which are never called here.
STATIC_NEEDS = ["-lm", "-lz", "-lexpat", "-Wl,--unresolved-symbols=ignore-all"]


def static(*flags, python=SYSTEM):
    archive = Path(config(python)["LIBPL"]) / config(python)["LIBRARY"]
    return ["-no-pie", archive, *STATIC_NEEDS, *flags]


@each_python
def test_libpython_with_copy_relocations(python, host):
    target = host(python, shared(python), JOB)
    relocations = subprocess.check_output(["readelf", "-rW", target.args[0]], text=True)
    assert relocations.count("_COPY") >= 2
    for thread in three_pauses(target):
        assert thread["complete"], thread["cut"]
        assert own_functions(thread) == ["work", "host_callback", "<module>", "host_run", "main"]


@pytest.mark.parametrize("flags", ["-rdynamic", "-Wl,--gc-sections", "-static", "-s"])
def test_python_linked_statically(flags, host):
    for thread in three_pauses(host(SYSTEM, static(flags), JOB)):
        assert own_functions(thread) == (
            ["work", "<module>"] if flags == "-s" else
            ["work", "host_callback", "<module>", "host_run", "main"])
        work = thread["frames"][functions(thread).index("work")]
        assert arguments(work) == {"n": "7"} and work["line"] in (3, 4)


def test_a_static_python_with_debug_info_is_not_taken_for_the_program(host):
    source = JOB.replace("while True: pass", "__import__('time').sleep(1000)")
    for thread in three_pauses(host("python3-dbg", static(python="python3-dbg"), source)):
        assert "work" in functions(thread) and "time_sleep" not in functions(thread)


def test_python_linked_into_a_library(build, start):
    archive = Path(config(SYSTEM)["LIBPL"]) / config(SYSTEM)["LIBRARY"].replace(".a", "-pic.a")
    library = build("python/embedded.c", "-g", f"-I{config(SYSTEM)['INCLUDEPY']}", "-shared",
                    "-fPIC", archive, "-Wl,--exclude-libs,ALL", *STATIC_NEEDS)
    program = library.with_name("program")
    subprocess.run(["gcc", library, "-o", program, *STATIC_NEEDS], check=True)
    for thread in three_pauses(start(program, JOB, env={"PYTHONHOME": "/usr"})):
        assert own_functions(thread) == ["work", "host_callback", "<module>", "host_run", "main"]


def test_libpython_under_another_name(start, tmp_path):
    second = find_python("3.8")
    library = shutil.copy(libpython(second), tmp_path / "libscripting.so")
    target = start(SYSTEM, NESTED, "second_python", library, config(second)["prefix"], "inside")
    for thread in three_pauses(target):
        assert own_functions(thread)[:3] == ["guest", "<module>", "run_in_library"]


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.12", "3.14t"])
def test_without_any_symbol(version, build, start, tmp_path):
    """Copies that lack the names which a static link does not export."""
    python, copy = find_python(version) or pytest.skip("no such Python"), tmp_path / "program"
    subprocess.run(["strip", "-o", copy, python], check=True)
    data = copy.read_bytes()
    if b"_PyEval_EvalFrameDefault" not in data:
        pytest.skip("it uses libpython")
    for name in (b"_PyRuntime", b"PyEval_EvalCode", b"Py_Version", b"_PyEval_EvalFrameDefault"):
        data = data.replace(name + b"\0", name.replace(b"Py", b"Px") + b"\0")
    copy.write_bytes(data)
    source = JOB.replace("host_callback(work)", "work()")
    target = start(copy, "-S", "-c", source, env={"PYTHONHOME": config(python)["prefix"]})
    if version == "3.9":
        assert any("Python 3.9 linked in" in note for note in sample(target, n=3)["notes"])
    else:
        assert list(map(own_functions, three_pauses(target))) == [["work", "<module>"]] * 3


@each_python
def test_python_started_by_another_thread_than_the_first(python, host):
    target = host(python, shared(python), "thread", JOB)
    for thread in three_pauses(target, "--no-args"):
        assert own_functions(thread) == (["main"] if thread["tid"] == target.pid else
                                         ["work", "host_callback", "<module>", "host_run"])


@pytest.mark.parametrize("first, second", [("3.9", "3.13"), ("3.12", "3.8"), ("3.10", "3.9")])
@pytest.mark.parametrize("use", ["idle", "interposed", "inside", "beside"])
def test_two_pythons(first, second, use, start):
    first, second = find_python(first) or pytest.skip("no such Python"), find_python(second)
    target = start(first, NESTED, "second_python", libpython(second), config(second)["prefix"], use)
    inner = {"inside": ["guest", "<module>", "run_in_library"], "beside": []}.get(use, ["spin"])
    for thread in three_pauses(target):
        assert thread["complete"], thread["cut"]
        assert own_functions(thread) == (
            [*inner, "second_python", "<module>"] if thread["tid"] == target.pid else
            ["guest", "<module>", "run_in_library"])


@each_python
@pytest.mark.parametrize("use", ["inside", "beside"])
def test_subinterpreters(python, use, start):
    target = start(python, NESTED, "subinterpreter", use)
    for thread in three_pauses(target):
        is_first = thread["tid"] == target.pid
        assert thread["complete"], thread["cut"]
        assert own_functions(thread) == (
            ["guest", "<module>", "enter"] * (use == "inside" or not is_first) +
            ["subinterpreter", "<module>"] * is_first)


@each_python
@pytest.mark.parametrize("module", ["greenlet", "gevent"])
def test_greenlets(python, module, build, start):
    if subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode:
        pytest.skip(f"no {module}")
    library = build("python/call_back.c", "-O2", "-g", "-shared", "-fPIC")
    for thread in three_pauses(start(python, NESTED, module, library)):
        assert own_functions(thread) == ["spin", "callback", "call_back", "job"]
        assert thread["complete"], thread["cut"]


@each_python
def test_threads_in_the_same_function(python, start):
    """Without a GIL, each runs its own copy of the bytecode."""
    def is_past_barrier(thread):
        return [f["function"] for f in thread["frames"] if f["language"] == "python"][:1] == [
            "crunch"]

    target = start(python, NESTED, "parallel")
    wait_until(lambda: all(map(is_past_barrier, three_pauses(target))))
    seen = three_pauses(target)
    spinning = marked_lines("python/nested.py", "CRUNCH")[0]
    assert len(seen) == 6
    for thread in seen:
        assert thread["complete"], thread["cut"]
        crunch = thread["frames"][functions(thread).index("crunch")]
        assert crunch["line"] in (spinning - 1, spinning)


def test_gdb(start):
    source = JOB.replace("host_callback(work)", "work()")
    target = start("gdb", "-nx", "-batch", "-ex", f"python exec({source!r})")
    for thread in three_pauses(target):
        assert own_functions(thread) == ["work", "<module>", "<module>"] * (
            thread["tid"] == target.pid)


def test_uwsgi(start, tmp_path):
    source = JOB.replace("host_callback(work)", "def application(*_): work()")
    (tmp_path / "job.py").write_text(source)
    with socket.create_server(("127.0.0.1", 0)) as listener, \
            socket.create_connection(listener.getsockname()) as client:
        target = start("uwsgi", "--plugin", "python3", "--wsgi-file", "job.py", "--http-socket",
                       f"fd://{listener.fileno()}", pass_fds=[listener.fileno()], ready=False,
                       cwd=tmp_path, stderr=subprocess.STDOUT, env={"PATH": "/usr/bin"})
        client.sendall(b"GET / HTTP/1.0\r\n\r\n")
        while wait_for_line(target.stdout) != "ready":
            pass
        wait_until_settled(target)
        for thread in three_pauses(target):
            assert own_functions(thread) == ["work", "application"]
