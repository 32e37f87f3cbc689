"""Records a C program and a Python one, and writes both as version2.txt beside this file.

Run it only while format 2 may still change: after that, the file must open as it is.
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
        text = gzip.decompress(Path(folder, "both").read_bytes())
    kept = b""
    for line in text.replace(folder.encode(), b"/opt/demo").splitlines(keepends=True):
        if line.startswith(b"source") and b"/opt/demo/" not in line:
            continue  # a line of the system's headers
        kept += b"check %08x\n" % zlib.crc32(kept) if line.startswith(b"check") else line
    (HERE / "version2.txt").write_bytes(kept)


if __name__ == "__main__":
    main()
