#!/usr/bin/env python3
"""Measures how fast the dashboard opens on many stored runs, and checks its total.

usage: benches/cost.py BINARY [RUNS]

One run of 20 steps is recorded on the practice shop with a scripted model. Its journal is then copied RUNS times
(10,000 if not given, which takes about 600 MB), spread over 90 days and four models. The copies share their blobs.
"""

import json
import os
import re
import select
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

from harness import LOOPBACK_ONLY, environment, open_terminal, practice_shop
from mock_model import Calls, Request, Response, chat, serve

MODELS = ["gpt-5.5", "gpt-6.1-terra", "anthropic/claude-haiku-5-5", "gemini/gemini-3.8-flash"]
STEPS, DAYS, TRIES = 20, 90, 9


def record(binary: str, home: Path) -> Path:
    """Runs a model that searches the shop for something else at each step, and then says done."""
    steps = iter(range(1, STEPS + 1))

    def respond(request: Request) -> Response:
        step = next(steps)
        calls: Calls = [("navigate", {"url": f"{shop}search?q=kettle+{step}"})]
        if step == STEPS:
            calls = [("done", {"answer": "Found.", "success": True})]
        return chat(calls, step, request.tokens, 60, cached_tokens=request.tokens * 2 // 3)

    with practice_shop(binary) as shop, serve(respond) as model:
        command = [binary, "run", "Find a kettle", "--mode", "auto", "--url", shop, "--model", MODELS[0], LOOPBACK_ONLY]
        subprocess.run(command, env=environment(home, model), cwd=home, check=True, capture_output=True)
    return next((home / "runs").iterdir())


def multiply(original: Path, home: Path, count: int) -> Decimal:
    """Returns what the copies cost in all."""
    text = (original / "journal.jsonl").read_text()
    pieces = re.split(r'(?<=^\{"at":)(\d+)', text, flags=re.MULTILINE)
    for number in range(count):
        earlier = number * DAYS * 86_400_000 // count
        copy = "".join(str(int(piece) - earlier) if at % 2 else piece for at, piece in enumerate(pieces))
        name = time.strftime("%Y%m%d-%H%M%S", time.gmtime((int(pieces[1]) - earlier) / 1000)) + f"-{number:06x}"
        folder = home / "runs" / name
        folder.mkdir(parents=True)
        (folder / "blobs").symlink_to(original / "blobs")
        (folder / "journal.jsonl").write_text(copy.replace(original.name, name).replace(MODELS[0], MODELS[number % 4]))
    events = [json.loads(line, parse_float=Decimal) for line in text.splitlines()]
    costs: list[Decimal] = [event["reply"]["cost_usd"] for event in events if event["type"] == "model_replied"]
    assert len(costs) == STEPS, f"the recorded run has {len(costs)} steps"
    return sum(costs, Decimal()) * count


def first_frame(binary: str, home: Path) -> float:
    """Milliseconds until `cost --watch` shows its table."""
    terminal, inner = open_terminal()
    started, seen = time.perf_counter(), b""
    command = [binary, "cost", "--watch"]
    with subprocess.Popen(command, stdin=inner, stdout=inner, env=environment(home), cwd=home) as process:
        try:
            while b"kettle" not in seen:
                if not select.select([terminal], [], [], 60)[0]:
                    sys.exit("the dashboard never showed a run")
                seen += os.read(terminal, 1 << 16)
            return 1000 * (time.perf_counter() - started)
        finally:
            process.kill()
            os.close(inner)
            os.close(terminal)


def main() -> None:
    binary, count = str(Path(sys.argv[1]).resolve()), int(sys.argv[2]) if len(sys.argv) > 2 else 10_000
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        home = Path(second)
        total = multiply(record(binary, Path(first)), home, count)
        os.sync()

        def cost(*args: str) -> float:
            started, command = time.perf_counter(), [binary, "cost", *args]
            done = subprocess.run(command, env=environment(home), cwd=home, check=True, capture_output=True)
            taken = 1000 * (time.perf_counter() - started)
            if "--json" in args and (found := json.loads(done.stdout, parse_float=Decimal)["cost_usd"]) != total:
                sys.exit(f"the total is {found}, and the journals add up to {total}")
            return taken

        def after_a_change() -> float:
            (next((home / "runs").iterdir()) / "journal.jsonl").touch()
            return cost("--json")

        print(f"{count:,} runs of {STEPS} steps, ${total} in all")
        print(f"building the index from the journals: {cost('--json'):.0f} ms")
        print(f"the index: {(home / 'cost-index').stat().st_size / 1e6:.1f} MB")
        cases: dict[str, Callable[[], float]] = {
            "cost": cost,
            "cost --json": lambda: cost("--json"),
            "cost --json, after a run has changed": after_a_change,
            "cost --json --by run": lambda: cost("--json", "--by", "run"),
            "cost --csv --by run": lambda: cost("--csv", "--by", "run"),
            "cost --watch, to its first table": lambda: first_frame(binary, home),
        }
        for name, case in cases.items():
            times = [case() for _ in range(TRIES)]
            print(f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main() if len(sys.argv) in (2, 3) else sys.exit(__doc__)
