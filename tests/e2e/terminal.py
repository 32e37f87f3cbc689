"""A pseudo-terminal with a program in it, and the screen that a terminal would show."""

import contextlib
import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time

import pyte

UP, DOWN, LEFT, ENTER, ESCAPE = "\x1bOA", "\x1bOB", "\x1bOD", "\r", "\x1b"
TAKES_SCREEN, LEAVES_SCREEN = b"\x1b[?1049h", b"\x1b[?1049l"
HIDES_CURSOR, SHOWS_CURSOR = b"\x1b[?25l", b"\x1b[?25h"


class Screen(pyte.Screen):
    """With xterm's codes for scrolling and repeating, which pyte lacks."""

    def draw(self, data):
        self.last = data[-1]
        super().draw(data)

    def repeat(self, count=1):
        self.draw(self.last * count)

    def scroll(self, count, edge, step):
        row = self.cursor.y
        self.cursor.y = (self.margins or (0, self.lines - 1))[edge]
        for _ in range(count or 1):
            step()
        self.cursor.y = row

    def scroll_up(self, count=1):
        self.scroll(count, 1, self.index)

    def scroll_down(self, count=1):
        self.scroll(count, 0, self.reverse_index)


class Stream(pyte.ByteStream):
    csi = {**pyte.ByteStream.csi, "b": "repeat", "S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | set(csi.values())


class Terminal(contextlib.AbstractContextManager):
    def __init__(self, *command, columns=80, rows=24, env=(), cwd=None):
        self.master, self.slave = os.openpty()
        self.screen = Screen(columns, rows)
        self.stream = Stream(self.screen)
        self.output = b""
        self.resize(columns, rows)
        self.modes = termios.tcgetattr(self.slave)
        unset = ("COLUMNS", "LINES", "NO_COLOR")
        inherited = {name: value for name, value in os.environ.items() if name not in unset}
        self.process = subprocess.Popen(
            list(map(str, command)), stdin=self.slave, stdout=self.slave, stderr=self.slave,
            env={**inherited, "TERM": "xterm-256color", **dict(env)}, cwd=cwd,
            start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.hang_up()
        os.close(self.slave)

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
        self.master = None

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def press(self, *keys):
        os.write(self.master, "".join(keys).encode())

    def read_block(self, seconds):
        ready = select.select([self.master], [], [], seconds)[0]
        data = os.read(self.master, 1 << 16) if ready else b""
        self.output += data
        self.stream.feed(data)
        return data

    def read(self, seconds=0.02):
        """Takes in what has come, up to a gap, so as not to stop in the middle of a drawing."""
        while self.read_block(seconds):
            seconds = 0

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def until(self, condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, f"waited in vain, on this screen:\n{self.text}"
            self.read()
        return value

    def shows(self, pattern):
        return self.until(lambda: re.search(pattern, self.text, re.M))

    def status(self):
        self.until(lambda: self.process.poll() is not None)
        self.read(0)
        return self.process.returncode

    def has_screen(self):
        return self.output.rfind(TAKES_SCREEN) > self.output.rfind(LEAVES_SCREEN)

    def is_restored(self):
        return (TAKES_SCREEN in self.output and not self.has_screen()
                and self.output.rfind(SHOWS_CURSOR) > self.output.rfind(HIDES_CURSOR)
                and termios.tcgetattr(self.slave) == self.modes)
