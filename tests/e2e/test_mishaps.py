"""Files that change, crashes, shortages and hangups: the pauses taken are kept, and are true."""

import json
import os
import pty
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (PAUSESAMPLE, children_of, functions, has_helper, run, sleeps, status_field,
                     threads, wait_for_line, wait_for_pauses, wait_until)
from test_frames import tool

# What a crash has left half-built is abandoned.
LEAKY = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0"}
# Each SIGUSR1 moves it on to code that no pause has seen.
STAGES = """#include <signal.h>
#include <unistd.h>
static volatile int stage;
static void next(int number) { stage++; }
void NAME_first(int NAME_count) { while (stage == 0); }
void NAME_second(long NAME_size) { for (;;); }
void run(void) { signal(SIGUSR1, next); write(1, "ready\\n", 6); NAME_first(1); NAME_second(2); }
"""


def build_stages(folder, name, form):
    """The program, and the file that holds the debug info of its library."""
    folder.mkdir()
    (folder / "stages.c").write_text(STAGES.replace("NAME", name))
    (folder / "main.c").write_text("void run(void); int main(void) { run(); }")
    split = ["-gsplit-dwarf"] if form == "dwo" else []
    tool("gcc", "-g", *split, "-w", "-fPIC", "-c", "stages.c", cwd=folder)
    tool("gcc", "-shared", "stages.o", "-o", "libstages.so", cwd=folder)
    tool("gcc", "-g", "main.c", "-L.", "-lstages", "-Wl,-rpath,$ORIGIN", "-o", "main", cwd=folder)
    if form == "dwz":
        shutil.copy(folder / "libstages.so", folder / "twin.so")
        tool("dwz", "-m", "common.debug", "libstages.so", "twin.so", cwd=folder)
    if form == "debug":
        tool("objcopy", "--only-keep-debug", "libstages.so", "stages.debug", cwd=folder)
        tool("objcopy", "-S", "--add-gnu-debuglink=stages.debug", "libstages.so", cwd=folder)
    return folder / "main", folder / {"library": "libstages.so", "debug": "stages.debug",
                                      "dwz": "common.debug", "dwo": "stages.dwo"}[form]


class Sampling:
    """A run that goes on until it is told to finish."""

    def __init__(self, start, target, folder, command=(PAUSESAMPLE,), **options):
        self.target, self.saved = target, folder / "saved"
        options.setdefault("stderr", subprocess.PIPE)
        self.process = start(*command, "-p", target.pid, "-n", 100000, "-d", 500, "-f", "json",
                             "--save", self.saved, ready=False, env=LEAKY, **options)
        wait_until(lambda: has_helper(self.process.pid))
        self.helper, = children_of(self.process.pid)
        self.take_pauses()

    def take_pauses(self):
        """Each process sleeps at most a few times a pause, once it has caught up."""
        if status_field(self.process.pid, "State") == "T":
            wait_for_pauses(self.process.pid)
        else:
            self.catch_up()
            before = sleeps(self.process.pid)
            wait_until(lambda: sleeps(self.process.pid) > before + 30)

    def suspend(self):
        self.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: status_field(self.process.pid, "State") == "T")

    def catch_up(self):
        call, recvmsg = Path(f"/proc/{self.process.pid}/syscall"), "47 "
        wait_until(lambda: self.process.poll() is not None or call.read_text().startswith(recvmsg))
        assert self.process.poll() is None, self.process.communicate()[1]

    def finish(self, number=signal.SIGINT, status=0):
        if number:
            self.process.send_signal(number)
        shown, self.complaint = self.process.communicate(timeout=60)
        assert status in (None, self.process.returncode), self.complaint
        result = json.loads(run("report", self.saved, "-f", "json").stdout)
        assert result["pauses"] and (shown is None or json.loads(shown)["notes"] == result["notes"])
        return result


def notes(result):
    return " ".join(result["notes"])


def names(result):
    return {name for thread in threads(result) for name in functions(thread)}


@pytest.mark.parametrize("form", ["debug", "dwz", "dwo"])
@pytest.mark.parametrize("change", ["emptied", "halved", "rewritten"])
def test_debug_file_changes(start, tmp_path, form, change):
    program, file = build_stages(tmp_path / "ours", "true", form)
    other = build_stages(tmp_path / "other", "fake", form)[1]
    sampling = Sampling(start, start(program), tmp_path)
    if change == "rewritten":
        with file.open("r+b") as stream:
            stream.write(other.read_bytes())
    else:
        os.truncate(file, file.stat().st_size // 2 if change == "halved" else 0)
    sampling.target.send_signal(signal.SIGUSR1)
    sampling.take_pauses()
    result = sampling.finish()
    assert f"{file.name} changed on disk" in notes(result)
    assert {"true_first", "true_second"} <= names(result) and "fake" not in json.dumps(result)
    assert "crash" not in notes(result)


def test_library_loses_its_tail(start, tmp_path):
    program, library = build_stages(tmp_path / "ours", "true", "library")
    sampling = Sampling(start, start(program), tmp_path)
    sampling.suspend()
    sampling.target.send_signal(signal.SIGUSR1)
    sampling.take_pauses()
    os.truncate(library, library.stat().st_size - 2000)
    sampling.process.send_signal(signal.SIGCONT)
    sampling.take_pauses()
    result = sampling.finish()
    assert "libstages.so changed on disk" in notes(result)
    assert all(thread["complete"] and "main" in functions(thread) for thread in threads(result))


def start_behind_gate(start, folder, *command):
    """The process, and what makes it turn into the command."""
    gate = folder / "gate"
    os.mkfifo(gate)
    return (start("sh", "-c", 'echo ready; read line <"$0"; exec "$@"', gate, *command),
            lambda: gate.write_text("\n"))


def test_library_is_rewritten_before_we_first_read_it(start, tmp_path):
    program, library = build_stages(tmp_path / "ours", "true", "library")
    other = build_stages(tmp_path / "other", "fake", "library")[1]
    target, let_go = start_behind_gate(start, tmp_path, program)
    sampling = Sampling(start, target, tmp_path)
    sampling.suspend()
    let_go()
    wait_for_line(target.stdout)
    sampling.take_pauses()
    target.kill()
    target.wait()
    shutil.copyfile(other, library)
    sampling.process.send_signal(signal.SIGCONT)
    result = sampling.finish(None)
    assert "libstages.so changed on disk" in notes(result) and "fake" not in json.dumps(result)


def sample_with(mishap, build, target, *args, **options):
    preload = {"LD_PRELOAD": str(build("mishap.c", "-shared", "-fPIC", "-w")), "MISHAP": mishap}
    return run("-p", target.pid, "-n", 5, "-d", "20ms", "-f", "json", *args, may_crash=True,
               env={**LEAKY, **preload}, **options)


@pytest.mark.parametrize("where", ["priming", "stepping", "dwarf"])
def test_library_is_emptied_in_the_middle_of_a_call(build, start, tmp_path, where):
    program, library = build_stages(tmp_path / "ours", "true", "library")
    target = start(program)
    target.send_signal(signal.SIGSTOP)
    result = json.loads(sample_with(f"{library}:{where}", build, target).stdout)
    assert len(result["pauses"]) == 5
    assert "libstages.so changed on disk" in notes(result) and "crash" not in notes(result)


@pytest.mark.parametrize("crash", ["segv", "abort", "recurse"])
def test_crash_in_debug_info_costs_only_that(build, start, tmp_path, crash):
    target = start(build_stages(tmp_path / "ours", "true", "library")[0])
    result = json.loads(sample_with(f"{crash}:dwarf", build, target).stdout)
    assert re.search(r"crashed .* on \S*libstages.so", notes(result))
    assert len(result["pauses"]) == 5
    assert all({"run", "main"} <= set(functions(thread)) for thread in threads(result))


def test_crash_on_every_file(build, start):
    target = start(build("demo.c", "-g"))
    result = json.loads(sample_with("segv:everywhere", build, target).stdout)
    assert len(result["pauses"]) == 5 and "crashed" in notes(result)
    failed = sample_with("segv:everywhere", build, target, "--count", "add_order", status=1)
    assert "is damaged" in failed.stderr or "perf" in failed.stderr


@pytest.mark.parametrize("seed", range(8))
def test_damaged_debug_info(build, start, tmp_path, seed):
    program = Path(shutil.copy(build("demo.c", "-O2", "-g"), tmp_path))
    sections = subprocess.check_output(["readelf", "-SW", program], text=True)
    content, dice = bytearray(program.read_bytes()), random.Random(seed)
    for offset, size in re.findall(r"\.debug_\w+ +PROGBITS +\w+ (\w+) (\w+)", sections):
        for _ in range(dice.randrange(4)):
            content[int(offset, 16) + dice.randrange(int(size, 16))] = dice.randrange(256)
    program.write_bytes(content)
    shown = run("-p", start(program).pid, "-n", 20, "-d", "20ms", "-f", "json", may_crash=True,
                env=LEAKY).stdout
    assert len(json.loads(shown)["pauses"]) == 20


def test_perf_map_is_written_anew(start, tmp_path):
    (tmp_path / "jit.c").write_text(
        '#include <sys/mman.h>\n#include <unistd.h>\nint main(void) {'
        'short *code = mmap((void *)0x70000000, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);'
        '*code = 0xfeeb; write(1, "ready\\n", 6); ((void (*)(void))code)(); }')
    tool("gcc", "-w", "jit.c", "-o", "jit", cwd=tmp_path)
    target = start(tmp_path / "jit")
    perf_map = Path(f"/tmp/perf-{target.pid}.map")
    try:
        perf_map.write_text("70000000 10 early\n")
        sampling = Sampling(start, target, tmp_path)
        with perf_map.open("r+") as stream:
            stream.write("70000000 10 later\n80000000 10 elsewhere\n")
        sampling.take_pauses()
        seen = threads(sampling.finish())
    finally:
        perf_map.unlink()
    assert (functions(seen[0])[0], functions(seen[-1])[0]) == ("early", "later")


@pytest.mark.parametrize("blow", ["SIGKILL", "SIGTERM"])
def test_helper_is_killed(build, start, tmp_path, blow):
    sampling = Sampling(start, start(build("demo.c", "-g")), tmp_path)
    os.kill(sampling.helper, getattr(signal, blow))
    result = sampling.finish(None, status=1)
    assert f"killed by {blow}" in sampling.complaint.decode() and blow in notes(result)
    assert result["ended_by"] == "failure"
    assert "Interrupted" not in run("report", sampling.saved).stdout


def test_descriptor_does_not_arrive(build, start, tmp_path):
    plugins = [shutil.copy(build("plugins.c", "-shared", "-fPIC", "-DNAME=x"), tmp_path / name)
               for name in "ab"]
    target, let_go = start_behind_gate(start, tmp_path, build("plugins.c"), "swap", *plugins, 1)
    sampling = Sampling(start, target, tmp_path)
    limit_descriptors(sampling.process.pid)
    let_go()
    result = sampling.finish(None, status=1)
    assert "Too many open files" in notes(result) and result["ended_by"] == "failure"


def limit_descriptors(pid):
    taken = {int(path.name) for path in Path(f"/proc/{pid}/fd").iterdir()}
    tool("prlimit", f"--pid={pid}", f"--nofile={min(set(range(1000)) - taken)}:")


def test_file_cannot_be_opened(start, tmp_path):
    """Sources that hold no loop are read last."""
    program = build_stages(tmp_path / "ours", "true", "library")[0]
    sampling = Sampling(start, start(program), tmp_path)
    tool("prlimit", f"--pid={sampling.process.pid}", "--nofile=3:")
    sampling.process.send_signal(signal.SIGINT)
    shown, complaint = sampling.process.communicate(timeout=60)
    assert sampling.process.returncode == 1
    assert re.search(r"cannot read \S*main.c: Too many open files", complaint.decode())
    assert "true_first" in names(json.loads(shown))


@pytest.mark.skipif("sanitize" in PAUSESAMPLE, reason="ASan reserves all its addresses at once")
@pytest.mark.parametrize("megabytes", [2, 30, 32, 34])
def test_memory_runs_out(start, tmp_path, megabytes):
    """With room for none of python3-dbg, for the file and little of what is made of it, or for
    all of that and little else."""
    target, let_go = start_behind_gate(start, tmp_path, "python3-dbg", "-c",
                                       "print('ready', flush=True)\nwhile 1: sorted(range(999))")
    sampling = Sampling(start, target, tmp_path)
    size = int(status_field(sampling.process.pid, "VmSize")) * 1024
    tool("prlimit", f"--pid={sampling.process.pid}", f"--as={size + (megabytes << 20)}")
    let_go()
    wait_for_line(target.stdout)
    sampling.take_pauses()
    result = sampling.finish(status=None)
    assert ("Cannot allocate memory" in notes(result)) == (sampling.process.returncode == 1)
    assert sampling.process.returncode in ((1,) if megabytes == 2 else (0, 1))


def test_terminal_hangs_up(build, start, tmp_path):
    ours, theirs = pty.openpty()
    sampling = Sampling(start, start(build("demo.c", "-g")), tmp_path, stdin=theirs, stdout=theirs,
                        stderr=theirs, command=("sh", "-c", 'exec "$@" <$(tty)', "-", PAUSESAMPLE))
    os.close(theirs)
    os.close(ours)
    assert sampling.finish(None, status=1)["ended_by"] == "user"  # the report has nowhere to go


def test_hangups_finish_the_run(build, start, tmp_path):
    sampling = Sampling(start, start(build("demo.c", "-g")), tmp_path)
    sampling.process.send_signal(signal.SIGHUP)
    assert sampling.finish(signal.SIGHUP)["ended_by"] == "user"


def test_nohup_is_obeyed(build, start, tmp_path):
    sampling = Sampling(start, start(build("demo.c", "-g")), tmp_path, ("nohup", PAUSESAMPLE))
    sampling.process.send_signal(signal.SIGHUP)
    sampling.take_pauses()
    assert has_helper(sampling.process.pid)
    sampling.finish()
