"""Leaves a process stopped at one instruction after another."""

import ctypes
import os
import signal

from harness import status_field, wait_until

LIBC = ctypes.CDLL(None, use_errno=True)
SINGLESTEP, GETREGS, DETACH, SEIZE, INTERRUPT = 9, 12, 17, 0x4206, 0x4207
PC = 16
ALL_THREADS = 0x40000000


def ptrace(request, pid, data=0):
    assert LIBC.ptrace(request, pid, None, ctypes.c_void_p(data)) == 0, ctypes.get_errno()


def step_to(pid, is_wanted, limit=30_000):
    """Runs the main thread until is_wanted(pc). Gives that pc, or None after `limit` steps."""
    registers = (ctypes.c_uint64 * 27)()
    ptrace(SEIZE, pid)
    ptrace(INTERRUPT, pid)
    os.waitpid(pid, ALL_THREADS)
    os.kill(pid, signal.SIGCONT)  # it may come to wait for another thread
    for steps_left in range(limit, -100, -1):
        ptrace(SINGLESTEP, pid)
        if os.waitpid(pid, ALL_THREADS)[1] >> 8 != signal.SIGTRAP:
            continue
        ptrace(GETREGS, pid, ctypes.addressof(registers))
        if is_wanted(registers[PC]) or steps_left <= 0:
            break
    ptrace(DETACH, pid, signal.SIGSTOP)
    wait_until(lambda: status_field(pid, "State") == "T")
    return registers[PC] if is_wanted(registers[PC]) else None
