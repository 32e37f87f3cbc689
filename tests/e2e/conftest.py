"""Fixtures that build and start target programs. Plain helpers are in harness.py."""

import ctypes
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import IS_ARM, NOBODY, PAUSESAMPLE, TARGETS, wait_for_line, wait_until_settled

LIBC = ctypes.CDLL(None)
COMPILERS = {".c": "gcc", ".cpp": "g++", ".rs": "rustc"}


def pytest_configure(config):
    config.addinivalue_line("markers", "statistical(reason): its verdict depends on how the "
                            "machine shares out time, so `make test` gives it a second try")


def pytest_runtest_setup(item):
    mark = item.get_closest_marker("statistical")
    assert not mark or mark.args, "say why the test is statistical"
    if os.environ.get("SECOND_TRY") and not mark:
        pytest.fail("this test failed above, and gets no second try", pytrace=False)


@pytest.fixture(autouse=True)
def same_signals_and_a_deadline():
    """A shell starts background jobs with Ctrl-C ignored, and children would inherit that."""
    def give_up(*_):
        raise TimeoutError("the test hangs")

    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(2000 if IS_ARM else 400)  # which may be emulated
    yield
    signal.alarm(0)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("planted/x.c", "-O2", "-g", cc="clang") gives the program, compiled once."""
    built = {}

    def build_once(source, *flags, cc=None):
        key = (source, flags, cc)
        if key not in built:
            path = TARGETS / source
            program = tmp_path_factory.mktemp("build") / path.stem
            threads = [] if path.suffix == ".rs" else ["-pthread"]
            compiler = cc or COMPILERS[path.suffix]
            subprocess.run([compiler, path, "-o", program, *flags, *threads], check=True,
                           env={**os.environ, "RUSTC_BOOTSTRAP": "1"})
            built[key] = program
        return built[key]

    return build_once


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The folder for runtimes.py's builds."""
    return tmp_path_factory.mktemp("runtimes")


@pytest.fixture(scope="session")
def unprivileged():
    """unprivileged(program) gives the command that runs a copy of it as an ordinary user."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)

        def command(program=PAUSESAMPLE):
            copy = Path(folder) / Path(program).name
            copy.unlink(missing_ok=True)
            shutil.copy(program, copy)
            return [*NOBODY, copy] if os.geteuid() == 0 else [copy]

        yield command


def let_siblings_attach():
    """Under Yama's ptrace_scope 1."""
    set_ptracer = 0x59616d61
    LIBC.prctl(set_ptracer, ctypes.c_ulong(os.getppid()))


@pytest.fixture
def start():
    """start(program, *args) gives a Popen that has printed "ready" and gone on to its work.
    It is ended after the test."""
    started = []

    def start_one(*command, ready=True, **options):
        options.setdefault("stdout", subprocess.PIPE)
        options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("preexec_fn", let_siblings_attach)
        process = subprocess.Popen(
            [os.fspath(word) if isinstance(word, (bytes, os.PathLike)) else str(word)
             for word in command],
            bufsize=0, start_new_session=True, **options)
        started.append(process)
        if ready:
            assert wait_for_line(process.stdout) == "ready"
            wait_until_settled(process)
        return process

    yield start_one
    for process in started:
        try:
            os.killpg(process.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        process.wait()
        for stream in (process.stdin, process.stdout, process.stderr):
            if stream:
                stream.close()


@pytest.fixture(scope="module", params=["Chromium", "Firefox"], ids=str.lower)
def running_browser(request):
    import browser  # its library is not on every machine that runs other tests
    kind = getattr(browser, request.param)
    if not kind.PROGRAM:
        pytest.skip(f"needs {request.param}")
    with kind() as started:
        yield started


@pytest.fixture
def browser(running_browser):
    running_browser.problems.clear()
    running_browser.appearance()
    yield running_browser
    assert not running_browser.problems, running_browser.problems


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening


@pytest.fixture
def slow_server(start):
    """A process on loopback, with a `pid` and a `port`."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        process = start("/usr/bin/python3", TARGETS / "waiting/slow_server.py", listening.fileno(),
                        pass_fds=[listening.fileno()])
        return SimpleNamespace(pid=process.pid, port=listening.getsockname()[1])
