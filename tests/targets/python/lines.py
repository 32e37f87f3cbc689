"""lines.py LIBRARY: compares python_line() with this interpreter on all of inspect's code."""

import ctypes
import dis
import inspect
import sys

python_line = ctypes.CDLL(sys.argv[1]).python_line
python_line.argtypes = [ctypes.c_uint, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int,
                        ctypes.c_int64]


def stretches(code):
    if hasattr(code, "co_lines"):
        return code.co_lines()
    starts = [*dis.findlinestarts(code), (len(code.co_code), None)]
    return [(start, end, line) for (start, line), (end, _) in zip(starts, starts[1:])]


def compare(code):
    table = code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
    count = 0
    for start, end, line in stretches(code):
        for offset in range(start, end, 2):
            ours = python_line(sys.version_info[1], table, len(table), code.co_firstlineno, offset)
            assert ours == (line or 0), (code, offset, ours, line)
            count += 1
    return count + sum(compare(inner) for inner in code.co_consts if inspect.iscode(inner))


print(compare(compile(inspect.getsource(inspect), "inspect.py", "exec")))
