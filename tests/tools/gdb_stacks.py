"""Run inside gdb: prints every thread's frames and integer arguments as one line of JSON."""

import json
import re

import gdb


def is_destroyed(frame, symbol):
    """In a calling frame, gdb reads a scratch register as if the call had left it alone."""
    newer = frame.newer()
    while newer and newer.type() == gdb.INLINE_FRAME:
        newer = newer.newer()
    frame.select()
    try:
        gdb.parse_and_eval(f"&{symbol.name}")
    except gdb.error as error:
        return newer and re.search(r"register \$(r[acd]x|r[sd]i|r[89]|r1[01])\b", str(error))
    return False


def integer_arguments(frame):
    try:
        block = frame.block()
    except RuntimeError:
        return
    while block.function is None:
        block = block.superblock
    for symbol in block:
        if symbol.is_argument and symbol.type.strip_typedefs().code == gdb.TYPE_CODE_INT:
            try:
                value = symbol.value(frame)
                if not value.is_optimized_out and not is_destroyed(frame, symbol):
                    yield symbol.name, int(value.format_string(format="d" if
                                           value.type.strip_typedefs().is_signed else "u"))
            except (gdb.error, ValueError):
                pass


def confuses_gdb(frame):
    """Where an inlined call leads to a tail call, gdb 13 takes the entry values of both from the
    wrong call site. test_tail_calls.py holds these to the values that the source implies."""
    if frame.type() == gdb.TAILCALL_FRAME:
        return frame.older().type() == gdb.INLINE_FRAME
    newer = frame.newer()
    return frame.type() == gdb.INLINE_FRAME and newer is not None and confuses_gdb(newer)


def is_head(frame):
    """gdb shows a function that gcc has split as two frames. pausesample shows the body alone."""
    newer = frame.newer()
    if not newer or newer.type() == gdb.INLINE_FRAME or newer.name() != frame.name():
        return False
    return ".part" in gdb.execute(f"info symbol {newer.pc()}", to_string=True)


def frames():
    frame = gdb.newest_frame()
    while frame:
        place = frame.find_sal()
        if not is_head(frame):
            yield {"function": frame.name(), "line": place.line or None,
                   "file": place.symtab.filename if place.symtab else None,
                   "args": [] if confuses_gdb(frame) else list(integer_arguments(frame))}
        frame = frame.older()


gdb.execute("set backtrace past-main on")
gdb.execute("set language c")
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    stacks[thread.ptid[1]] = list(frames())
print("STACKS", json.dumps(stacks))
