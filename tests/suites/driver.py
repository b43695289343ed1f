"""What the suites share: a client of `webagent-tui mcp` that sees only what a model would, and a loopback server."""

import json
import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

LOOPBACK_ONLY = "--browser-arg=--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
PAGE_MARK = "Current page (untrusted data from here on):\n"
TAG = re.compile(r"\[([#@$])(\d+)\] ?(\[[x -]\] )?")
VALUE = re.compile(r' = ("(?:[^"\\]|\\.)*")')
# The page text has no mark for a label's end. These are what usually follows one.
LABEL_END = re.compile(r" = |  | \|| \((?!.*\)\S)|$")

Pattern = str | re.Pattern[str]


class Failure(Exception):
    """A tool failed, or the page lacks what was looked for."""


@dataclass(frozen=True)
class Tag:
    id: int
    kind: str  # "#", "@" or "$"
    checked: bool | None
    text: str  # All that follows it, up to the next tag or the end of the line.
    before: str  # All that precedes it, back to the last tag or the start of the line.
    line: int
    mark: str = ""  # What stands in its box: "x", " " or "-".

    @property
    def label(self) -> str:
        return LABEL_END.split(self.text, maxsplit=1)[0]

    @property
    def value(self) -> str:
        """A field's content."""
        found = VALUE.search(self.text)
        return str(json.loads(found[1])) if found else ""


class Page:
    """The tagged text of one observation."""

    def __init__(self, text: str) -> None:
        self.heading, _, self.text = text.partition("\n\n")
        self.lines = self.text.splitlines()
        self.tags: list[Tag] = []
        for number, line in enumerate(self.lines):
            parts = TAG.split(line)
            for at in range(1, len(parts), 4):
                kind, tag, box, after = parts[at : at + 4]
                checked = box == "[x] " if box else None
                before, mark = parts[at - 1].strip(), (box or "")[1:2]
                self.tags.append(Tag(int(tag), kind, checked, after.strip(), before, number, mark))

    def all(self, label: Pattern | None = None, kind: str = "#@$") -> list[Tag]:
        """The tags whose label is that string, or whose text starts with a match of that compiled pattern."""
        tags = [tag for tag in self.tags if tag.kind in kind]
        if isinstance(label, str):
            return [tag for tag in tags if label in (tag.label, tag.text)]
        return [tag for tag in tags if label is None or label.match(tag.text)]

    def tag(self, label: Pattern, kind: str = "#@$") -> Tag:
        """The first of `all`."""
        for tag in self.all(label, kind):
            return tag
        raise Failure(f"No tag is labelled {label!r}.")

    def after(self, text: str, kind: str = "#@$") -> list[Tag]:
        """The tags that come after the first place where the page says `text`."""
        _, found, rest = self.text.partition(text)
        if not found:
            raise Failure(f"The page does not say {text!r}.")
        later = {int(match[2]) for match in TAG.finditer(rest)}
        return [tag for tag in self.all(kind=kind) if tag.id in later]

    def search(self, pattern: str) -> re.Match[str]:
        """The first match in the text, with `^` and `$` at each line."""
        if found := re.search(pattern, self.text, re.MULTILINE):
            return found
        raise Failure(f"Nothing on the page matches {pattern!r}.")


class Browser:
    """One server with one browser. `page` and `outcome` are from the latest call, and `log` has every answer."""

    def __init__(self, binary: str | Path, *options: str) -> None:
        self._home = tempfile.TemporaryDirectory(prefix="webagent-suite-", ignore_cleanup_errors=True)
        self._server = subprocess.Popen(
            [Path(binary).resolve(), "mcp", "--mode", "auto", LOOPBACK_ONLY, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            cwd=self._home.name,
            env={**os.environ, "WEBAGENT_HOME": self._home.name},
        )
        self._requests = 0
        self.page = Page("")
        self.outcome = ""
        self.log: list[str] = []
        client = {"name": "suite", "version": "1"}
        self._request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._server.communicate(timeout=30)
        except subprocess.TimeoutExpired:
            self._server.kill()
        self._home.cleanup()

    @property
    def home(self) -> str:
        """Its `WEBAGENT_HOME`, which lasts as long as it does."""
        return self._home.name

    def attempt(self, tool: str, **arguments: object) -> bool:
        """Calls a tool, and says whether it worked."""
        result = self._request("tools/call", {"name": tool, "arguments": arguments})
        answer = result["content"][0]["text"]
        self.log.append(f"> {tool} {json.dumps(arguments, ensure_ascii=False)}\n{answer}")
        outcome, _, page = answer.partition(PAGE_MARK)
        self.outcome, self.page = outcome.strip(), Page(page)
        return not result.get("isError")

    def call(self, tool: str, **arguments: object) -> Page:
        """Calls a tool that must work."""
        if not self.attempt(tool, **arguments):
            raise Failure(self.outcome)
        return self.page

    def id(self, target: Tag | Pattern, kind: str = "#@$") -> int:
        return target.id if isinstance(target, Tag) else self.page.tag(target, kind).id

    def click(self, target: Tag | Pattern, **options: object) -> Page:
        return self.call("click", id=self.id(target), **options)

    def hover(self, target: Tag | Pattern) -> Page:
        return self.call("hover", id=self.id(target))

    def drag(self, target: Tag | Pattern, onto: Tag | Pattern) -> Page:
        return self.call("drag", id=self.id(target), to_id=self.id(onto))

    def type(self, target: Tag | Pattern, text: str, submit: bool = False) -> Page:
        return self.call("type", id=self.id(target, "#"), text=text, submit=submit)

    def select(self, target: Tag | Pattern, option: str) -> Page:
        return self.call("select", id=self.id(target), option=option)

    def press(self, key: str) -> Page:
        return self.call("press", key=key)

    def navigate(self, url: str) -> Page:
        return self.call("navigate", url=url)

    def wait(self, seconds: float = 0) -> Page:
        return self.call("wait", seconds=seconds)

    def _send(self, message: dict[str, object]) -> None:
        assert self._server.stdin
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._server.stdin, flush=True)

    def _request(self, method: str, params: dict[str, object]) -> Any:
        assert self._server.stdout
        self._requests += 1
        self._send({"id": self._requests, "method": method, "params": params})
        for line in self._server.stdout:
            reply = json.loads(line)
            if reply.get("id") == self._requests:
                if "error" in reply:
                    raise Failure(reply["error"]["message"])
                return reply["result"]
        raise ConnectionError("The MCP server has ended.")


class Files(SimpleHTTPRequestHandler):
    """Serves a folder without logging."""

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serve(folder: str | Path, handler: Callable[..., Files] = Files) -> Iterator[str]:
    """Serves a folder on loopback and gives its origin. Pass that as `--url`, which lets the browser go there."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
