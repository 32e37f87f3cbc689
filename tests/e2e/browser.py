"""Headless browsers: Chromium by the DevTools protocol over a pipe, Firefox by WebDriver BiDi."""

import base64
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import websocket

from harness import wait_until

PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


class Browser:
    """One tab. `problems` collects its errors, console messages and requests."""

    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.sent, self.envelope, self.problems, self.url = 0, {}, [], None
        self.loads = 0

    def launch(self, *command, **options):
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            start_new_session=True, **options)

    def __enter__(self):
        try:
            self.connect()
            self.appearance()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.disconnect()
        self.profile.cleanup()

    def call(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.envelope}
        self.send(json.dumps(message))
        while (answer := json.loads(self.receive())).get("id") != self.sent:
            self.note(answer.get("method"), answer.get("params"))
        assert "error" not in answer, answer
        return answer["result"]

    def load(self, method, **params):
        """Firefox's own wait would end early, when the old page saves its scroll in the history."""
        before = self.loads
        self.call(method, **params)
        while self.loads == before:
            message = json.loads(self.receive())
            self.note(message.get("method"), message.get("params"))

    def note(self, event, details):
        self.loads += event == self.LOADED
        url = details["request"]["url"].partition("#")[0] if event == self.REQUEST else self.url
        # Firefox draws the triangle of a `details` with a font of its own.
        if event in self.COMPLAINTS or (url != self.url and not url.startswith("data:font/")):
            self.problems.append(details)

    def take_problems(self):
        self.evaluate("0")
        problems, self.problems = self.problems, []
        return problems

    def open(self, path, place=""):
        """Returns once the page is loaded afresh, and painted."""
        self.url = "about:blank"
        self.navigate(self.url)
        self.url = path.as_uri()
        self.navigate(self.url + place)
        self.evaluate(PAINTED)

    def travel(self, steps):
        """Back or Forward, within the page."""
        self.evaluate(f"""new Promise(done => {{
            addEventListener('popstate', () => done(), {{once: true}});
            history.go({steps});
        }})""")

    def each(self, selector, expression):
        """The value of `expression` for each element `e` that matches."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def click(self, selector, text=""):
        """Clicks the first match whose text starts with `text`."""
        self.evaluate(f"""(e => (e.focus(), e.click()))(
            [...document.querySelectorAll({json.dumps(selector)})]
            .find(e => e.textContent.startsWith({json.dumps(text)})))""")

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.capture()["data"]))


class Chromium(Browser):
    PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")
    FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
             "--disable-background-networking", "--disable-component-update",
             "--disable-dev-shm-usage", "--disable-ipc-flooding-protection",
             "--remote-debugging-pipe"]
    COMPLAINTS = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
    REQUEST = "Network.requestWillBeSent"
    LOADED = "Page.loadEventFired"
    KEY_CODES = {"Enter": 13, "Tab": 9}

    def __init__(self):
        super().__init__()
        its_input, self.commands = os.pipe()
        self.answers, its_output = os.pipe()

        def on_descriptors_3_and_4():
            moved = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5) for fd in (its_input, its_output)]
            os.dup2(moved[0], 3)
            os.dup2(moved[1], 4)

        self.launch(self.PROGRAM, *self.FLAGS, f"--user-data-dir={self.profile.name}",
                    *(["--no-sandbox"] if os.geteuid() == 0 else []),
                    preexec_fn=on_descriptors_3_and_4, close_fds=False)
        os.close(its_input)
        os.close(its_output)
        self.unread = b""

    def connect(self):
        target = self.call("Target.createTarget", url="about:blank")
        self.envelope = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def disconnect(self):
        os.close(self.commands)
        os.close(self.answers)

    def send(self, text):
        os.write(self.commands, text.encode() + b"\0")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], 120)[0], "Chromium does not answer"
            more = os.read(self.answers, 1 << 20)
            assert more, "Chromium ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        return text

    def navigate(self, url):
        self.load("Page.navigate", url=url)
        self.call("Page.resetNavigationHistory")  # a full one drops the page's own entries first

    def reload(self):
        self.load("Page.reload")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def appearance(self, width=1280, height=800, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def press(self, *keys):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=self.KEY_CODES.get(key, 0))

    def capture(self):
        return self.call("Page.captureScreenshot")


class Firefox(Browser):
    PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
    PREFERENCES = {"network.dns.disabled": True, "dom.navigation.navigationRateLimit.count": 0,
                   "dom.navigation.locationChangeRateLimit.count": 0}
    COMPLAINTS = ("log.entryAdded",)
    REQUEST = "network.beforeRequestSent"
    LOADED = "browsingContext.load"
    KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Escape": "\ue00c", "ArrowLeft": "\ue012",
            "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}

    def __init__(self):
        super().__init__()
        folder = self.profile.name
        Path(folder, "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in self.PREFERENCES.items()))
        self.socket = None
        self.launch(self.PROGRAM, "--headless", "--no-remote", "--profile", folder,
                    "--remote-debugging-port", "0", env={**os.environ, "HOME": folder})

    def connect(self):
        told = Path(self.profile.name, "WebDriverBiDiServer.json")
        wait_until(lambda: told.exists() and told.read_text().rstrip().endswith("}"), 120)
        self.socket = websocket.create_connection(
            f"ws://127.0.0.1:{json.loads(told.read_text())['ws_port']}/session", timeout=120,
            suppress_origin=True, skip_utf8_validation=True, http_no_proxy=["127.0.0.1"])
        self.call("session.new", capabilities={})
        self.tab = {"context": self.call("browsingContext.create", type="tab")["context"]}
        self.call("session.subscribe", events=[*self.COMPLAINTS, self.REQUEST, self.LOADED],
                  contexts=[self.tab["context"]])

    def disconnect(self):
        if self.socket:
            self.socket.shutdown()

    def send(self, text):
        self.socket.send(text)

    def receive(self):
        return self.socket.recv()

    def navigate(self, url):
        self.load("browsingContext.navigate", url=url, wait="none", **self.tab)

    def reload(self):
        self.load("browsingContext.reload", wait="none", **self.tab)

    def evaluate(self, expression):
        answer = self.call(
            "script.evaluate", target=self.tab, awaitPromise=True,
            expression=f"Promise.resolve({expression}).then(value => JSON.stringify([value]))")
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])[0]

    def appearance(self, width=1280, height=800, scheme="light"):
        """The colour scheme stays the system's."""
        self.call("browsingContext.setViewport", viewport={"width": width, "height": height},
                  **self.tab)

    def press(self, *keys):
        strokes = [{"type": kind, "value": self.KEYS.get(key, key)}
                   for key in keys for kind in ("keyDown", "keyUp")]
        self.call("input.performActions", **self.tab,
                  actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def capture(self):
        return self.call("browsingContext.captureScreenshot", **self.tab)
