"""What a huge program without symbols costs."""

import subprocess
from pathlib import Path

from tools import PAUSESAMPLE, ROOT, SCRATCH, measure, running


def stripped_program(name, functions):
    """The same working code, beside so many functions of 500 bytes with unwind tables."""
    filler = Path(SCRATCH.name) / f"{name}.s"
    filler.write_text(f""".section .note.GNU-stack,"",@progbits
        .text
        .rept {functions}
        .cfi_startproc
        .fill 99, 5, 0xe8
        ret
        .balign 4
        .cfi_endproc
        .endr
        """)
    program = filler.with_suffix("")
    subprocess.run(["cc", "-O2", "-s", ROOT / "tests/targets/stripped.c", filler, "-o", program],
                   check=True)
    return program


def bench_stripped(table):
    """A stripped program of 200 MB, beside a small one with the same working code"""
    costs = []
    for program in stripped_program("small", 1), stripped_program("huge", 400000):
        with running(program, "rank") as target:
            costs.append(min(measure(PAUSESAMPLE, "-n", 10, "-d", "200ms", "-p", target.pid)
                             for _ in range(3)))
    (small_seconds, small_mb), (huge_seconds, huge_mb) = costs
    table.figure("its size", program.stat().st_size / 1e6, "MB")
    table.target("the time that it adds to a run", huge_seconds - small_seconds, "s", most=1)
    table.target("the memory that it adds", huge_mb - small_mb, "MB", most=100)
