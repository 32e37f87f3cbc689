"""Writes the recordings of format 2 that lie beside this file.

Run it only while format 2 may still change: after that, the files must open as they are.
"""

import gzip
import subprocess
import tempfile
import zlib
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAUSESAMPLE = HERE.parents[1] / "build" / "pausesample"

C_SOURCE = """#include <unistd.h>
struct job { int id; double weight; };
static inline __attribute__((always_inline)) void rest(void) { usleep(900000); }
void serve(const char *queue, struct job *job) { rest(); }
int main(void) { serve("orders", &(struct job){7, 0.5}); }
"""
PYTHON_SOURCE = """import select
def wait(name, rows):
    select.poll().poll(900)
wait("orders", [1, 2, 3])
"""
LOOPS_SOURCE = """volatile int rows[3000], count = 3000, matches;
void match(int row) {
    for (int i = 0, n = count; i < n; i++)
        matches += rows[i] == row;
}
int main(void) {
    for (int i = 0, n = 400000; i < n; i++)
        match(i);
}
"""


def keep(folder, recording, name):
    text = gzip.decompress(Path(folder, recording).read_bytes())
    kept = b""
    for line in text.replace(folder.encode(), b"/opt/demo").splitlines(keepends=True):
        if line.startswith(b"source") and b"/opt/demo/" not in line:
            continue  # a line of the system's headers
        kept += b"check %08x\n" % zlib.crc32(kept) if line.startswith(b"check") else line
    (HERE / name).write_bytes(kept)


def main():
    with tempfile.TemporaryDirectory() as folder:
        def run(*command):
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        Path(folder, "serve.c").write_text(C_SOURCE)
        Path(folder, "wait.py").write_text(PYTHON_SOURCE)
        run("gcc", "-g", "-Wl,--build-id=0x0123456789abcdef", "serve.c", "-o", "serve")
        schedule = ["-n", "2", "--delay", "300ms", "-d", "200ms"]
        run(PAUSESAMPLE, *schedule, "-s", "c", "--", "./serve")
        run(PAUSESAMPLE, *schedule, "-s", "python", "--", "/usr/bin/python3", "wait.py")
        run(PAUSESAMPLE, "report", "c", "python", "-s", "both")
        keep(folder, "both", "version2.txt")

        Path(folder, "match.c").write_text(LOOPS_SOURCE)
        run("gcc", "-g", "match.c", "-o", "match")
        run(PAUSESAMPLE, "-n", "6", "--delay", "100ms", "-d", "1s", "-s", "loops", "--", "./match")
        keep(folder, "loops", "version2_loops.txt")


if __name__ == "__main__":
    main()
