"""`--grid` against a real Selenium Grid and a real chromedriver, on loopback. No check may leave a session behind."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from driver import LOOPBACK_ONLY, Browser, Failure

# The Grid's browser is not ours to launch, so this is the user's to say.
AS_ROOT = ["--browser-arg=--no-sandbox"] if os.geteuid() == 0 else []
# Longer than the time between two of a session's heartbeats.
IDLE_SECONDS = 12
# Two slots, on loopback, and no search for drivers on the network.
GRID = """
[server]
host = "127.0.0.1"
port = {port}
bind-host = true
[node]
detect-drivers = false
selenium-manager = false
max-sessions = 2
override-max-sessions = true
[[node.driver-configuration]]
display-name = "Chromium"
webdriver-executable = "{driver}"
max-sessions = 2
stereotype = '{{"browserName": "chrome"}}'
"""


@dataclass(frozen=True)
class Bench:
    binary: Path
    grid: str
    shop: str

    def browser(self, path: str, *options: str) -> Browser:
        return Browser(self.binary, "--grid", self.grid, "--url", self.shop + path, *AS_ROOT, *options)

    def ask(self, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.grid + path, data, {"Content-Type": "application/json; charset=utf-8"})
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return json.load(response)["value"]

    def sessions(self) -> list[str]:
        nodes = self.ask("/status").get("nodes")
        if nodes is None:
            return [session["id"] for session in self.ask("/sessions")]
        return [slot["session"]["sessionId"] for node in nodes for slot in node["slots"] if slot["session"]]

    def holds(self, count: int) -> bool:
        """A Grid frees a slot a moment after its session is deleted."""
        deadline = time.monotonic() + 5
        while len(self.sessions()) != count and time.monotonic() < deadline:
            time.sleep(0.1)
        return len(self.sessions()) == count

    def command(self, method: str) -> Any:
        """Sends a DevTools command to the one session's browser."""
        (session,) = self.sessions()
        return self.ask(f"/session/{session}/goog/cdp/execute", {"cmd": method, "params": {}})


def expect(holds: bool, what: str) -> None:
    if not holds:
        raise Failure(what)


def a_form_in_a_popup(bench: Bench) -> None:
    with bench.browser("offers") as browser:
        browser.wait()
        code = browser.click("Show the voucher").search(r"STEAM-\d+")[0]
        browser.call("close_tab", tab=2)
        browser.click("Redeem a voucher")
        browser.type("Code", code, submit=True).search("The code is noted")
        arguments = bench.command("Browser.getBrowserCommandLine")["arguments"]
        expect(LOOPBACK_ONLY.removeprefix("--browser-arg=") in arguments, "--browser-arg did not reach the browser.")


def a_dialog_outlasts_a_heartbeat(bench: Bench) -> None:
    with bench.browser("wishes") as browser:
        browser.click(browser.wait().after("Camp mug", "$")[0])
        time.sleep(IDLE_SECONDS)
        browser.call("dialog", accept=True)
        expect(not browser.page.all("Camp mug"), "The driver answered the dialog.")


def two_sessions_at_once(bench: Bench) -> None:
    with bench.browser("help") as first, bench.browser("stores") as second:
        first.wait().search("Common questions")
        second.wait().search("Closes at 13:45")
        expect(bench.holds(2), "They share a session.")


def a_lost_browser_is_replaced(bench: Bench) -> None:
    with bench.browser("help") as browser:
        browser.wait()
        lost = bench.sessions()
        # The browser may be gone before the driver has its answer.
        with suppress(OSError):
            bench.command("Browser.close")
        deadline = time.monotonic() + 60
        while not (browser.attempt("wait", seconds=0.5) and bench.sessions() not in ([], lost)):
            expect(time.monotonic() < deadline, "No new session was made.")
        browser.page.search("Common questions")
        expect(bench.holds(1), "The lost session was not deleted.")


def a_browser_that_cannot_start_is_reported(bench: Bench) -> None:
    with bench.browser("help", "--browser-arg=--user-data-dir=/dev/null/none") as browser:
        expect(not browser.attempt("wait", seconds=0), "It started.")
        expect("Could not get a browser from the Grid" in browser.outcome, browser.outcome)
        expect("session not created" in browser.outcome, browser.outcome)


CHECKS: list[Callable[[Bench], None]] = [
    a_form_in_a_popup,
    a_dialog_outlasts_a_heartbeat,
    two_sessions_at_once,
    a_lost_browser_is_replaced,
    a_browser_that_cannot_start_is_reported,
]


@contextmanager
def server(command: list[str], ready: str, home: str) -> Iterator[str]:
    """Runs a server, and gives what the group in `ready` matches in its output."""
    variables = {**os.environ, "HOME": home, "WEBAGENT_HOME": home, "SE_OFFLINE": "true", "SE_AVOID_STATS": "true"}
    pipe, same = subprocess.PIPE, subprocess.STDOUT
    with subprocess.Popen(command, stdout=pipe, stderr=same, text=True, env=variables, cwd=home) as process:
        try:
            assert process.stdout
            address = next(found[1] for line in process.stdout if (found := re.search(ready, line)))
            threading.Thread(target=process.stdout.read, daemon=True).start()
            yield address
        finally:
            process.terminate()


def selenium(jar: Path, home: str) -> list[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path(home, "grid.toml").write_text(GRID.format(port=port, driver=shutil.which("chromedriver")))
    return ["java", "-jar", str(jar), "standalone", "--config", "grid.toml"]


def failures(bench: Bench) -> int:
    failed = 0
    for check in CHECKS:
        try:
            check(bench)
            expect(bench.holds(0), "A session was left behind.")
            print("ok    ", check.__name__, flush=True)
        except Failure as failure:
            failed += 1
            print("FAILED", check.__name__, failure, flush=True)
    return failed


def main(jar: Path, binary: Path) -> int:
    failed = 0
    for name in ["Selenium Grid", "chromedriver"]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            command = ["chromedriver", "--port=0"] if name == "chromedriver" else selenium(jar, home)
            with (
                server(command, r"(?:successfully on port |Started Selenium.*:)(\d+)", home) as port,
                server([str(binary), "demo", "--serve", "--port", "0"], r"(http://\S+)", home) as shop,
            ):
                print(name, flush=True)
                failed += failures(Bench(binary, f"http://127.0.0.1:{port}", shop))
    return 1 if failed else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: tests/suites/grid/run BINARY")
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]).resolve()))
