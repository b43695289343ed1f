"""Serves the fixture pages and Gitea on loopback, and reads their state without going through the tools."""

import base64
import json
import os
import pwd
import queue
import secrets
import shutil
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from driver import Browser, Failure, Files, serve

TIMEOUT = 60  # Seconds.

State = dict[str, object]


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"Wanted {wanted!r}, found {found!r}.")


@dataclass
class Widgets:
    """The fixture pages. The other end of `/questions` and `/state` is `report` in fixture.js."""

    origin: str = ""
    listeners: queue.Queue[socket.socket] = field(default_factory=queue.Queue)
    states: queue.Queue[State] = field(default_factory=queue.Queue)

    @classmethod
    @contextmanager
    def serve(cls, folder: Path) -> Iterator["Widgets"]:
        widgets = cls()

        class Handler(Files):
            def do_GET(self) -> None:
                if self.path != "/questions":
                    return super().do_GET()
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                widgets.listeners.put(self.connection)
                with suppress(ConnectionError):
                    self.rfile.read()

            def do_POST(self) -> None:
                widgets.states.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(204)
                self.end_headers()

        with serve(folder, Handler) as widgets.origin:
            yield widgets

    def visit(self, browser: Browser, page: str, task: Callable[[Browser], State]) -> None:
        """Plays a task on a fresh page, and compares the widgets' state with what the task wanted."""
        browser.navigate(f"{self.origin}/{page}.html")
        listener = self.listeners.get(timeout=TIMEOUT)
        wanted = task(browser)
        listener.sendall(b"data: state\n\n")
        state = self.states.get(timeout=TIMEOUT)
        expect({key: state.get(key) for key in wanted}, wanted)


SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


@dataclass
class Gitea:
    """A Gitea with one user and throwaway data."""

    origin: str
    user: str = "tester"
    password: str = field(default_factory=lambda: secrets.token_hex(8))

    @classmethod
    @contextmanager
    def serve(cls, binary: Path, folder: Path) -> Iterator["Gitea"]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        gitea, home = cls(f"http://127.0.0.1:{port}"), folder / "gitea"
        home.mkdir()
        (home / "app.ini").write_text(SETTINGS.format(port=port))
        how: dict[str, Any] = {"cwd": home, "stdout": subprocess.DEVNULL}
        how["env"] = {"PATH": os.environ["PATH"], "HOME": str(home), "GITEA_WORK_DIR": str(home)}
        if os.getuid() == 0:
            # Gitea does not run as root, and nobody else can reach root's cache.
            nobody = pwd.getpwnam("nobody")
            how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            binary = Path(shutil.copy(binary, home))
            folder.chmod(0o711)
            for path in home, home / "app.ini":
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        command = [str(binary), "--config", str(home / "app.ini")]
        account = ["--username", gitea.user, "--password", gitea.password, "--email", "tester@example.com"]
        subprocess.run([*command, "migrate"], check=True, **how)
        subprocess.run([*command, "admin", "user", "create", *account], check=True, **how)
        with subprocess.Popen([*command, "web"], **how) as server:
            try:
                gitea.wait_for(server)
                yield gitea
            finally:
                server.kill()

    def wait_for(self, server: "subprocess.Popen[bytes]") -> None:
        deadline = time.monotonic() + TIMEOUT
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                self.api("version")
                return
            time.sleep(0.2)
        raise RuntimeError("Gitea did not start.")

    def api(self, path: str, **body: object) -> Any:
        """Gets from the REST API, or posts `body` to it."""
        login = base64.b64encode(f"{self.user}:{self.password}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            f"{self.origin}/api/v1/{path}", json.dumps(body).encode() if body else None, headers
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=TIMEOUT) as reply:
            return json.load(reply)
