#!/usr/bin/env python3
"""Measures a script's loop over forms beside Playwright's own, and how its cost grows with the items. Linux only.

usage: benches/scripts.py BINARY NODE_MODULES

NODE_MODULES holds playwright-core; `tests/suites/playwright/run` installs one. Both run the same three lines for each
item in the same Chromium build: open a form, fill in a field, and submit it, which redirects. A time is taken at the
server, from the first form's request to the last redirect's, so it leaves out the launch. Ours is in guarded mode, and
is told "the rest like this" at the first request, or else previews all and applies them. Memory is our peak without
the browser, and the journal counts its pages and screenshots. Last, a table of 50,000 rows is written to a file.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness import LOOPBACK_ONLY, environment
from memory import megabytes
from mock_model import Calls, Request, Response, chat, serve

ROUNDS, ROWS = 3, 50_000
ITEM = """await page.goto(`${site}/items/${id}`);
await page.getByLabel('Price').fill(`${id}.50`);
await page.getByRole('button', { name: 'Save' }).click();"""
PLAYWRIGHT = """const [modules, executablePath, rules, site, count] = process.argv.slice(1);
(async () => {
  const browser = await require(modules + '/playwright-core').chromium.launch({ executablePath, args: [rules] });
  const page = await browser.newPage();
  await page.goto(site);
  for (let id = 1; id <= count; id++) { ITEM await page.waitForURL('**/saved'); }
  await browser.close();
})();""".replace("ITEM", ITEM)


@dataclass
class Site:
    origin: str
    times: list[float]
    posts: list[str]

    def seconds(self, count: int) -> float:
        assert sorted(self.posts) == sorted(f"/items/{n}" for n in range(1, count + 1)), "each item is sent once"
        return self.times[-1] - self.times[0]


@dataclass
class Run:
    megabytes: float
    journal_bytes: int
    largest_request: int
    written_lines: int
    script_seconds: float


def page(path: str) -> str:
    if path == "/table":
        rows = "".join(f"<tr><td>{n:06}<td>Item {n}<td>{n % 97}.50" for n in range(ROWS))
        return f"<table><thead><tr><th>Number<th>Name<th>Price</thead>{rows}</table>"
    if not path.startswith("/items/"):
        return "<h1>Items</h1>"
    fields = "".join(f'<p><label>{name} <input name="{name}" value="1"></label>' for name in ["Name", "Price", "Stock"])
    return f'<h1>{path}</h1><form method="post">{fields}<p><button>Save</button></form>'


@contextmanager
def forms() -> Iterator[Site]:
    site = Site("", [], [])

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self, status: int, header: str, value: str, body: str) -> None:
            self.send_response(status)
            self.send_header(header, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def do_GET(self) -> None:
            if self.path.startswith(("/items/", "/saved")):
                site.times.append(time.perf_counter())
            head = '<!doctype html><link rel="icon" href="data:,">'
            self.answer(200, "Content-Type", "text/html", head + page(self.path))

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            site.posts.append(self.path)
            self.answer(303, "Location", "/saved", "")

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site.origin = f"http://127.0.0.1:{server.server_port}"
        try:
            yield site
        finally:
            server.shutdown()


def run_script(binary: str, url: str, code: str, decision: str) -> Run:
    requests: list[Request] = []

    def respond(request: Request) -> Response:
        requests.append(request)
        calls: Calls = [("done", {"answer": "Done."})] if request.replies else [("script", {"code": code})]
        return chat(calls, request.replies, request.tokens, 40)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, serve(respond) as model:
        command = [binary, "run", "Do it.", "--json", "--mode", "guarded", "--url", url, "--files", "out"]
        command.append(LOOPBACK_ONLY)
        pipe, peak, env = subprocess.PIPE, 0.0, environment(home, model)
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env, cwd=home) as app:
            assert app.stdin and app.stdout
            for event in map(json.loads, app.stdout):
                if event["type"] == "proposed" and event["waiting"]:
                    kind = decision if decision in event["proposal"].get("offers", []) else "approve"
                    print(json.dumps({"type": kind, "proposal": event["proposal"]["id"]}), file=app.stdin, flush=True)
                elif event["type"] == "model_replied":
                    peak = megabytes(app.pid, "status", "VmHWM")
        stored = sum(file.stat().st_size for file in Path(home, "runs").rglob("*") if file.is_file())
        lines = sum(len(file.read_bytes().splitlines()) for file in Path(home, "out").glob("*"))
    seconds = requests[-1].arrived - requests[0].arrived
    return Run(peak, stored, max(len(request.body) for request in requests), lines, seconds)


def our_loop(binary: str, count: int, decision: str) -> tuple[float, Run]:
    with forms() as site:
        items = f"Array.from({{ length: {count} }}, (_, index) => index + 1)"
        code = f"const site = '{site.origin}'; await each({items}, async id => {{ {ITEM} }})"
        run = run_script(binary, site.origin, code, decision)
        return site.seconds(count), run


def playwright_loop(modules: str, count: int) -> float:
    with forms() as site:
        rules = LOOPBACK_ONLY.removeprefix("--browser-arg=")
        arguments = [modules, shutil.which("chromium") or "chromium", rules, site.origin, str(count)]
        subprocess.run(["node", "-e", PLAYWRIGHT, *arguments], check=True)
        return site.seconds(count)


def main(binary: str, modules: str) -> None:
    rounds = [(playwright_loop(modules, 100), our_loop(binary, 100, "approve_like")[0]) for _ in range(ROUNDS)]
    theirs, ours = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"100 forms, median of {ROUNDS}: Playwright {theirs:.1f} s, ours {ours:.1f} s, {ours / theirs:.2f} times")
    print(f"100 forms, previewed and then applied: {our_loop(binary, 100, 'preview')[0]:.1f} s")
    for count in [100, 1000]:
        seconds, run = our_loop(binary, count, "approve_like")
        each = f"{seconds / count * 1000:.0f} ms and {run.journal_bytes / count / 1000:.1f} kB of journal each"
        print(f"{count} items: {each}; peak {run.megabytes:.1f} MB")
    with forms() as site:
        run = run_script(binary, f"{site.origin}/table", "await files.write('all.csv', await page.table())", "approve")
    assert run.written_lines == ROWS + 1, run
    sizes = f"largest model request {run.largest_request / 1000:.0f} kB, journal {run.journal_bytes / 1000:.0f} kB"
    print(f"{ROWS} rows to a file: {run.script_seconds:.1f} s, peak {run.megabytes:.0f} MB, {sizes}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*(str(Path(argument).resolve()) for argument in sys.argv[1:]))
