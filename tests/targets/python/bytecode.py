"""bytecode.py LIBRARY STEP: compares the loops that we find with those in the syntax tree, in every
STEPth module of the standard library. Prints the counts as JSON, and the differences as errors."""

import ast
import collections
import ctypes
import dis
import inspect
import json
import sys
import warnings
from pathlib import Path

MINOR = sys.version_info[1]
MOST_LOOPS = 1000
library = ctypes.CDLL(sys.argv[1])
counts = collections.Counter()


def our_loops(code):
    found = (ctypes.c_int * 4 * MOST_LOOPS)()
    parts = [code.co_code, code.co_linetable if MINOR >= 10 else code.co_lnotab,
             getattr(code, "co_exceptiontable", b"")]
    count = library.list_loops(MINOR, code.co_firstlineno, *parts, *map(len, parts), found)
    note("code", count >= 0, code)
    for line, last_line, endless, is_for in found[:max(count, 0)]:
        yield line, last_line, bool(endless), bool(is_for)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from our_loops(inner)


def lines_with_code(code):
    inner = map(lines_with_code, filter(inspect.iscode, code.co_consts))
    return {line for _, line in dis.findlinestarts(code)}.union(*inner)


def note(what, right, *place):
    counts[what] += 1
    if not right:
        counts["wrong " + what] += 1
        print(what, *place, file=sys.stderr)


def is_endless(loop):
    return isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant)


def first_lines(loop):
    """Before 3.10, `while True` has no instruction, so its line is unknown."""
    if is_endless(loop) and MINOR <= 9:
        return range(loop.lineno, loop.body[0].end_lineno + 1)
    head = loop.test if isinstance(loop, ast.While) else loop.iter
    return range(loop.lineno, head.end_lineno + 1)


def may_repeat(loop):
    leaving = (ast.Return, ast.Break, ast.Raise)
    last = [node for node in ast.walk(loop.body[-1]) if isinstance(node, ast.stmt)][-1]
    return not isinstance(last, leaving)


def compare(path):
    source = path.read_bytes()
    nodes = list(ast.walk(ast.parse(source)))
    code = compile(source, str(path), "exec")
    ours, compiled = set(our_loops(code)), lines_with_code(code)
    explained = set()
    for node in nodes:
        if hasattr(node, "generators"):
            same = {loop for loop in ours if node.lineno <= loop[0] <= loop[1] <= node.end_lineno}
            note("comprehension", same or node.lineno not in compiled, path, node.lineno)
        elif isinstance(node, (ast.For, ast.AsyncFor, ast.While)):
            same = {loop for loop in ours if loop[0] in first_lines(node)
                    and loop[3] == isinstance(node, ast.For)}
            note("loop", same or not may_repeat(node) or node.body[0].lineno not in compiled,
                 path, node.lineno)
            if same:
                note("endless", is_endless(node) in {loop[2] for loop in same}, path, node.lineno)
                ends = range(node.body[-1].lineno if may_repeat(node) else node.lineno,
                             node.body[-1].end_lineno + 1)
                note("end", any(loop[1] in ends for loop in same), path, node.lineno, same)
        else:
            continue
        explained |= same
    for loop in ours:
        note("found", loop in explained, path, loop)


warnings.simplefilter("ignore")
root = Path(ast.__file__).parent
modules = [path for path in sorted(root.rglob("*.py"))
           if not {"test", "tests", "site-packages"} & set(path.relative_to(root).parts)]
for module in modules[::int(sys.argv[2])]:
    compare(module)
print(json.dumps(counts))
