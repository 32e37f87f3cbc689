"""One recording for the tests of views and exports, with odd bytes in every kind of text."""

import json
import os
import subprocess

from harness import TARGETS, run, threads, wait_for_line, wait_until, wait_until_settled

PAUSES = 12
ODD = b"</script>\"';\n\x1b[1m\xff"
SHOWN = "</script>\"';\\n\\x1b[1m\\xff"
SYMBOL = b"(1) &lt; <" + ODD + "\ufffe".encode()
ODD_FUNCTION = "(1) &lt; <" + SHOWN + "\\ufffe"
ODD_THREAD = "</script>\";\\n\\x1b\\xff'"


class Saved:
    """A recording, and its stacks as the JSON report gives them."""

    def __init__(self, path):
        self.path = path
        self.json = json.loads(self.report("-f", "json"))
        self.samples = [thread for thread in threads(self.json)
                        if thread["frames"] and thread["state"] != "idle"]
        assert self.samples

    def report(self, *args, **options):
        return run("report", self.path, *args, **options).stdout

    def export(self, name):
        path = self.path.with_name(name)
        self.report("-o", path)
        return path


def whole_recording(process, path):
    """None if the machine was too busy for every pause to read both threads."""
    run("-n", PAUSES, "-d", "300ms", "-p", process.pid, "-s", path, "-o", os.devnull)
    saved = Saved(path)
    return saved if len(saved.samples) == 2 * PAUSES else None


def record_odd_run(folder, *args):
    program = folder / "views"
    subprocess.run(["clang", "-O0", "-g", "-pthread", TARGETS / "views.c", "-o", program],
                   check=True)
    subprocess.run(["objcopy", "--redefine-sym", b"renamed=" + SYMBOL, program], check=True)
    with subprocess.Popen([program, *args], stdout=subprocess.PIPE, bufsize=0,
                          start_new_session=True) as process:
        try:
            assert wait_for_line(process.stdout) == "ready"
            wait_until_settled(process)
            return wait_until(lambda: whole_recording(process, folder / "odd.pause"))
        finally:
            process.kill()


def record_python_run(folder):
    """Real code that nobody wrote for these tests: imports from the standard library."""
    run("-n", 60, "-s", folder / "python.pause", "-o", os.devnull, "--", "/usr/bin/python3", "-c",
        "import asyncio, unittest, pydoc, http.server, ast, inspect\n"
        "for _ in range(5): ast.dump(ast.parse(inspect.getsource(pydoc)))")
    return Saved(folder / "python.pause")
