"""A Chromium that the program attaches to by its port, while this script asks it questions over a pipe."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any


class Chromium:
    def __init__(self, *options: str) -> None:
        self._profile = tempfile.TemporaryDirectory(prefix="webagent-suite-", ignore_cleanup_errors=True)
        (commands, self._commands), (self._replies, replies) = os.pipe(), os.pipe()
        program = os.environ.get("WEBAGENT_BROWSER") or shutil.which("chromium") or "google-chrome"
        flags = ["--headless", "--no-first-run", "--disable-background-networking", "--disable-component-update"]
        flags += ["--remote-debugging-pipe", "--remote-debugging-port=0", f"--user-data-dir={self._profile.name}"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        # It reads from descriptor 3 and writes to 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags, *options, "about:blank"],
            stdin=commands,
            stdout=replies,
            stderr=subprocess.DEVNULL,
        )
        os.close(commands)
        os.close(replies)
        self._calls = 0
        self._unread = b""
        self.call("Browser.getVersion")

    def __enter__(self) -> "Chromium":
        return self

    def __exit__(self, *_: object) -> None:
        # It ends when its pipe does.
        os.close(self._commands)
        try:
            self._process.wait(timeout=30)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._profile.cleanup()

    @property
    def endpoint(self) -> str:
        written = Path(self._profile.name, "DevToolsActivePort")
        for _ in range(100):
            if written.exists() and "\n" in written.read_text():
                return f"http://127.0.0.1:{written.read_text().split()[0]}"
            time.sleep(0.1)
        raise ConnectionError("Chromium opened no port.")

    def attach(self) -> str:
        """A session in the tab that shows a web page."""
        tabs = [each for each in self.call("Target.getTargets")["targetInfos"] if each["type"] == "page"]
        tab = next(each for each in tabs if each["url"].startswith("http"))
        return str(self.call("Target.attachToTarget", targetId=tab["targetId"], flatten=True)["sessionId"])

    def call(self, method: str, session: str | None = None, **params: object) -> Any:
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params} | ({"sessionId": session} if session else {})
        os.write(self._commands, json.dumps(message).encode() + b"\0")
        while True:
            chunks = [self._unread]
            while b"\0" not in chunks[-1]:
                chunks.append(os.read(self._replies, 1 << 20))
                if not chunks[-1]:
                    raise ConnectionError("Chromium has ended.")
            text, _, self._unread = b"".join(chunks).partition(b"\0")
            reply = json.loads(text)
            if reply.get("id") == self._calls:
                if "error" in reply:
                    raise RuntimeError(f"{method}: {reply['error']['message']}")
                return reply["result"]
