"""Leaves a process stopped at one instruction after another."""

import ctypes
import os
import signal

from harness import IS_ARM, status_field, wait_until

LIBC = ctypes.CDLL(None, use_errno=True)
SINGLESTEP, DETACH, GETREGSET, SEIZE, INTERRUPT = 9, 17, 0x4204, 0x4206, 0x4207
GENERAL_SET = 1
PC = 32 if IS_ARM else 16
ALL_THREADS = 0x40000000


def ptrace(request, pid, data=0, address=0):
    done = LIBC.ptrace(request, pid, ctypes.c_void_p(address), ctypes.c_void_p(data))
    assert done == 0, ctypes.get_errno()


def step_to(pid, is_wanted, limit=30_000, held=()):
    """Runs the main thread until is_wanted(pc). Gives that pc, or None after `limit` steps.
    The threads in `held` stand still meanwhile."""
    registers = (ctypes.c_uint64 * 34)()
    vector = (ctypes.c_uint64 * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
    for tid in (pid, *held):
        ptrace(SEIZE, tid)
        ptrace(INTERRUPT, tid)
        os.waitpid(tid, ALL_THREADS)
    os.kill(pid, signal.SIGCONT)  # it may come to wait for another thread
    for steps_left in range(limit, -100, -1):
        ptrace(SINGLESTEP, pid)
        if os.waitpid(pid, ALL_THREADS)[1] >> 8 != signal.SIGTRAP:
            continue
        ptrace(GETREGSET, pid, ctypes.addressof(vector), GENERAL_SET)
        if is_wanted(registers[PC]) or steps_left <= 0:
            break
    ptrace(DETACH, pid, signal.SIGSTOP)
    wait_until(lambda: status_field(pid, "State") == "T")
    for tid in held:
        ptrace(DETACH, tid)
    return registers[PC] if is_wanted(registers[PC]) else None
