#!/usr/bin/env python3
"""Measures the debugger on a stored run of 5,000 steps: the time to open it, and to move one step in each view.

usage: benches/debugger.py BINARY [STEPS]

The run is the worst case: its history is never compacted, so its last request holds 10,001 messages. Times are
taken at a 140x40 pseudo-terminal, from the start of the process or from the key to the end of the frame.
"""

import hashlib
import json
import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import environment, open_terminal

OPENS, MOVES = 5, 30
RUN = "20260101-000000-000000"
SAMPLE = Path(__file__).resolve().parent.parent / "tests/journals/format-1"
VIEWS = {"1": "Step", "3": "Request", "4": "JSON", "5": "Reply", "6": "Changes"}
END_OF_FRAME = b"\x1b[?25l"  # The cursor is hidden once all else has been written.


class Writer:
    """A journal with the instructions, tools and screenshot of the stored sample, and a new page at each step."""

    def __init__(self, folder: Path) -> None:
        self.blobs = folder / "blobs"
        self.blobs.mkdir(parents=True)
        self.lines: list[str] = []
        self.known: set[str] = set()
        sample = [json.loads(line) for line in (SAMPLE / "journal.jsonl").read_text().splitlines()]
        request = next(event["request"] for event in sample if "request" in event)
        image = next(event["image"] for event in sample if "image" in event)
        head, system, self.jpeg = (
            (SAMPLE / "blobs" / name).read_bytes() for name in (request["head"], request["added"][0], image)
        )
        self.head = self.blob(head)
        self.instructions = self.json({"instructions": json.loads(system)["content"]})
        task = self.json({"role": "user", "text": "Compare the kettles."})
        self.wire = [self.blob(system), self.json({"role": "user", "content": "Compare the kettles."})]
        self.neutral = [task]
        self.event("run_started", format=1, run=RUN, mode="auto", url=None, limits=sample[0]["limits"])
        self.event("task_started", text="Compare the kettles.")

    def blob(self, content: bytes) -> str:
        name = hashlib.sha256(content).hexdigest()
        if name not in self.known:
            self.known.add(name)
            (self.blobs / name).write_bytes(content)
        return name

    def json(self, value: object) -> str:
        return self.blob(json.dumps(value).encode())

    def event(self, kind: str, /, **fields: object) -> None:
        source = {"at": 1767225600000 + len(self.lines), "agent": 0, "parent": None, "role": "executor"}
        self.lines.append(json.dumps(source | {"type": kind} | fields, separators=(",", ":")))

    def step(self, step: int) -> None:
        rect = {"x": 8, "y": 100, "width": 90, "height": 20}
        rows = [f"Kettle {step}-{row} | Steel, 1.7 litres | Rated 4.{row % 10} | {row + 20}.00 | " for row in range(40)]
        elements = [{"tag": tag, "role": "button", "label": "Add to basket", "rect": rect} for tag in range(1, 41)]
        lines = [[text, tag, "Add to basket"] for tag, text in enumerate(rows, 1)]
        page = {"url": f"https://shop.example/{step}", "tab": 1, "lines": lines, "elements": elements}
        text = "\n".join(f"{row}[${tag}] Add to basket" for tag, row in enumerate(rows, 1))
        self.event("observed", id=step, page=self.json(page))
        self.event("screenshot_taken", observation=step, image=self.blob(self.jpeg + bytes([step % 50])))

        def record(head: str, messages: list[str], page: object) -> object:
            kept = 0 if step == 1 else len(messages) - 2
            return {"head": head, "kept": kept, "added": [*messages[kept:], self.json(page)]}

        self.event(
            "model_requested",
            step=step,
            model="gpt-5.5",
            request=record(self.head, self.wire, {"role": "user", "content": text}),
            prompt=record(self.instructions, self.neutral, {"role": "user", "text": text}),
            parts={"instructions": 400, "tools": 1200, "history": 30 * step, "page": 800},
            template={"version": "00000000", "source": "built-in", "date": "Thursday 2026-01-01"},
        )
        tag, name, said = step % 40 + 1, f"call_{step}", 'Clicked "Add to basket".'
        function = {"name": "click", "arguments": json.dumps({"id": tag, "why": "the next one to compare"})}
        raw = {"role": "assistant", "tool_calls": [{"id": name, "type": "function", "function": function}]}
        usage = {"input": 2400 + 30 * step, "cached": 1600, "output": 30}
        reply = {"text": "", "calls": [{"id": name} | function], "raw": [raw], "usage": usage, "cost_usd": 0.002}
        action = {"tool": "click", "args": {"id": tag}, "why": "the next one to compare"}
        proposal = {"id": step, "summary": f'click [${tag}] "Add to basket"', "site": "shop.example", "kind": "action"}
        subject = {"action": action, "observation": step, "element": elements[tag - 1]}
        self.event("model_replied", step=step, reply=reply, millis=900)
        self.event("planned", actions=[action])
        self.event("proposed", step=step, proposal=proposal | subject, waiting=False)
        self.event("decided", proposal=step, decision="approve", by="mode")
        self.event("acted", proposal=step, outcome={"ok": True, "text": said, "navigated": False}, millis=90)
        self.wire += [self.json(raw), self.json({"role": "tool", "tool_call_id": name, "content": said})]
        outcome = {"role": "outcome", "call": name, "text": said}
        self.neutral += [self.json({"role": "assistant"} | reply), self.json(outcome)]


class Debugger:
    def __init__(self, binary: str, home: str, steps: int) -> None:
        self.terminal, inner = open_terminal()
        env = environment(home)
        started = time.perf_counter()
        self.process = subprocess.Popen([binary, "open", RUN], stdin=inner, stdout=inner, env=env, cwd=home)
        os.close(inner)
        if str(steps).encode() not in self.frame():
            sys.exit("the debugger did not open at the last step")
        self.opening = time.perf_counter() - started

    def frame(self) -> bytes:
        seen = b""
        while END_OF_FRAME not in seen:
            if not select.select([self.terminal], [], [], 60)[0]:
                sys.exit("no frame came")
            seen += os.read(self.terminal, 1 << 16)
        return seen

    def rest(self, seconds: float) -> None:
        while select.select([self.terminal], [], [], seconds)[0]:
            os.read(self.terminal, 1 << 16)

    def move(self) -> float:
        """Milliseconds for one step back. The rest lets the screenshot, which follows the text, be drawn first."""
        self.rest(0.25)
        started = time.perf_counter()
        os.write(self.terminal, b"h")
        self.frame()
        return 1000 * (time.perf_counter() - started)

    def close(self) -> None:
        self.process.terminate()
        os.close(self.terminal)
        self.process.wait()


def main() -> None:
    binary, steps = str(Path(sys.argv[1]).resolve()), int(sys.argv[2]) if len(sys.argv) > 2 else 5000
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home) / "runs" / RUN
        writer = Writer(folder)
        for step in range(1, steps + 1):
            writer.step(step)
        size = (folder / "journal.jsonl").write_text("\n".join(writer.lines) + "\n")
        print(f"{steps} steps, {len(writer.lines)} events, {size / 1e6:.1f} MB of journal")

        openings = []
        for _ in range(OPENS):
            debugger = Debugger(binary, home, steps)
            openings.append(1000 * debugger.opening)
            debugger.close()
        print(f"open: median {statistics.median(openings):.0f} ms, slowest {max(openings):.0f} ms")

        debugger = Debugger(binary, home, steps)
        for key, name in VIEWS.items():
            os.write(debugger.terminal, key.encode())
            moves = [debugger.move() for _ in range(MOVES)]
            print(f"one step in {name}: median {statistics.median(moves):.1f} ms, slowest {max(moves):.1f} ms")
        debugger.close()


if __name__ == "__main__":
    main() if len(sys.argv) in (2, 3) else sys.exit(__doc__)
