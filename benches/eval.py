#!/usr/bin/env python3
"""Measures a batch: tasks a minute and memory by the number of jobs, and memory by the number of tasks. Linux only.

usage: benches/eval.py BINARY [--jobs 1,4,16] [--tasks 96] [--sizes 100,1000] [--delay SECONDS]

Each task opens the practice shop, searches it and answers: two model calls, graded by the answer and the last address.
A scripted model answers at once, or after --delay. The time is that of the whole command. Our memory is the program's
peak resident size, and the browser's is the highest sum of its processes' proportional sizes, read every second.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import LOOPBACK_ONLY, environment, practice_shop
from memory import browser_megabytes, megabytes
from mock_model import Calls, Request, Response, chat, serve

JOBS_FOR_SIZES, POLL_SECONDS = 4, 0.02


@dataclass
class Figures:
    a_minute: float = 0
    own: float = 0  # Megabytes, as are the next two.
    own_at_last_task: float = 0
    browser: float = 0


@dataclass
class Model:
    shop: str
    delay: float
    answered: int = 0

    def respond(self, request: Request) -> Response:
        calls: Calls = [("navigate", {"url": f"{self.shop}search?q=kettle"})]
        if request.replies:
            calls = [("done", {"answer": "It sells kettles.", "success": True})]
            self.answered += 1
        time.sleep(self.delay)
        return chat(calls, request.replies, request.tokens, 40)


def measure(binary: str, model: Model, count: int, jobs: int) -> Figures:
    figures, model.answered = Figures(), 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, serve(model.respond) as origin:
        checks = {"url": model.shop, "answer": "kettles", "final_url": "q=kettle"}
        lines = (json.dumps({"task": f"What does the shop sell? ({number})", **checks}) for number in range(count))
        Path(home, "tasks.jsonl").write_text("\n".join(lines))
        env = environment(home, origin)
        command = [binary, "eval", "tasks.jsonl", "--out", "out", "--jobs", str(jobs), LOOPBACK_ONLY]
        log, started, sampled = Path(home, "log"), time.perf_counter(), 0.0
        with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env=env, cwd=home) as run:
            while run.poll() is None:
                figures.own = max(figures.own, megabytes(run.pid, "status", "VmHWM"))
                if model.answered < count:
                    figures.own_at_last_task = megabytes(run.pid, "status", "VmRSS")
                if time.perf_counter() - sampled > 1:
                    figures.browser, sampled = max(figures.browser, browser_megabytes(run.pid)), time.perf_counter()
                time.sleep(POLL_SECONDS)
        figures.a_minute = 60 * count / (time.perf_counter() - started)
        if f"{count} of {count} passed" not in log.read_text():
            sys.exit(f"not every task passed:\n{log.read_text()[-2000:]}")
    return figures


def table(binary: str, model: Model, rows: list[tuple[int, int]]) -> None:
    print("\n| Tasks | Jobs | Tasks a minute | Our peak | Ours at the last task | The browser's peak |")
    print("|--:|--:|--:|--:|--:|--:|")
    for count, jobs in rows:
        it = measure(binary, model, count, jobs)
        memory = f"{it.own:.1f} MB | {it.own_at_last_task:.1f} MB | {it.browser:.0f} MB"
        print(f"| {count} | {jobs} | {it.a_minute:.0f} | {memory} |", flush=True)


def numbers(text: str) -> list[int]:
    return [int(number) for number in text.split(",") if number]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--jobs", type=numbers, default="1,4,16", help="the numbers of jobs to compare")
    parser.add_argument("--tasks", type=int, default=96, help="the tasks for each of those")
    parser.add_argument("--sizes", type=numbers, default="100,1000", help="the numbers of tasks to compare, at 4 jobs")
    parser.add_argument("--delay", type=float, default=0, help="the seconds that the model takes")
    options = parser.parse_args()
    binary = str(options.binary.resolve())
    with practice_shop(binary) as shop:
        model = Model(shop, options.delay)
        table(binary, model, [(options.tasks, jobs) for jobs in options.jobs])
        table(binary, model, [(count, JOBS_FOR_SIZES) for count in options.sizes])


if __name__ == "__main__":
    main()
