"""What a thread waits for, by name."""

import subprocess
from types import SimpleNamespace

import pytest

from harness import (IS_ARM, children_of, functions, needs_root, report, sample, threads,
                     wait_for_line)


@pytest.fixture
def program(build):
    return build("waits.c", "-O1", "-g")


def test_calls_have_their_arguments(program, start, tmp_path):
    path = tmp_path / "fifo"
    target = start(program, "all", path, stderr=subprocess.PIPE)
    port = wait_for_line(target.stderr)
    expected = {
        "on_tcp": ("recvfrom", f"tcp 127.0.0.1:{port}", "512 bytes"),
        "on_unix": ("read", f"unix {path}.sock", "1 byte"),
        "on_fifo": ("read", str(path), "4096 bytes"),
        "on_sleep": ("clock_nanosleep", None, "for 90.0 s"),
        "on_child": ("wait4", f"child {children_of(target.pid)[0]}", None),
    }
    if not IS_ARM:  # there it is ppoll, whose timeout the kernel counts down
        expected["on_poll"] = ("poll", None, "for at most 100.0 s")
    seen = {(name, (t["wait"]["call"], t["wait"]["on"], t["wait"]["detail"]))
            for t in threads(sample(target)) for name in functions(t) if name in expected}
    assert seen == set(expected.items())
    private = report(target, "--no-args", "-f", "json")
    assert "127.0.0.1" not in private and str(path) not in private


def test_a_thread_busy_in_a_call_has_them_too(program, start, tmp_path):
    """Half of the time or more is in the call: 100 pauses all miss it once in 1e30."""
    calls = [t["busy_in"] for t in threads(sample(start(program, "stat", tmp_path), n=100))]
    assert {(call["call"], call["on"]) for call in calls if call} == {("newfstatat", str(tmp_path))}


def check_holders(target, *args):
    for pause in sample(target, *args)["pauses"]:
        a, b = [thread for thread in pause["threads"] if "lock_both" in functions(thread)]
        assert {a["wait"]["on"], b["wait"]["on"]} == {"accounts", "ledger"}
        assert (a["wait"]["holder"], b["wait"]["holder"]) == (b["tid"], a["tid"])
        assert sum(bool(thread["wait"]["holder"]) for thread in pause["threads"]) == 2


@pytest.mark.parametrize("args", [(), ("--no-args",)])
def test_a_mutex_has_its_name_and_holder(program, start, args):
    check_holders(start(program, "deadlock"), *args)


@needs_root
def test_holder_in_another_pid_namespace(program, start):
    box = start("unshare", "--pid", "--fork", program, "deadlock")
    check_holders(SimpleNamespace(pid=children_of(box.pid)[0]))
