#!/usr/bin/env python3
"""Measures our own share of a fast step, against a classifier on loopback that answers at once.

usage: benches/fast.py BINARY

Each step clicks a button that changes the page. A step lasts from one request's arrival at the classifier to the
next one's. Our share is that, less the classifier's time and less the click itself with the wait for the page, which
the journal gives. So it holds reading the answers, the gate, observing, the journal, and making and sending a request.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import LOOPBACK_ONLY, environment
from mock_model import Request, Response, classification, serve

STEPS = 60
PAGES = {"usual": 40, "crowded": 400}  # Links on the screen.

# For each request: when it had arrived, when its answer was ready, its bytes, and its number of targets.
calls: list[tuple[float, float, int, int]] = []


def page(links: int) -> str:
    # Four lines change, since a page that changes in fewer is watched for clocks.
    button = "<button onclick=\"n++; for (const p of document.querySelectorAll('p')) p.textContent = n\">Next</button>"
    anchors = " ".join(f"<a href='/item/{number}'>Item {number}</a>" for number in range(links))
    return f"<title>List</title><script>n = 0</script>{button}{'<p>0</p>' * 4}<div style='font-size:12px'>{anchors}"


def respond(request: Request) -> Response:
    if not request.body:
        return Response("text/html", page(PAGES.get(request.path.strip("/"), 0)))
    response = classification(request, "DONE" if len(calls) == STEPS else "CLICK", lambda it: it.startswith("Next"))
    questions = request.json["questions"]
    targets = sum(len(question["criteria"]) for name, question in questions.items() if name != "operation")
    calls.append((request.arrived, time.perf_counter(), len(request.body), targets))
    return response


def measure(binary: str, address: str, name: str) -> None:
    calls.clear()
    with tempfile.TemporaryDirectory() as home:
        env = environment(home) | {"TYPESAFE_BASE_URL": address}
        options = ["--agent", "fast", "--mode", "auto", "--url", f"{address}/{name}", LOOPBACK_ONLY]
        command = [binary, "run", "Press Next.", *options]
        run = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True)
        if run.returncode or len(calls) != STEPS + 1:
            sys.exit(f"the run failed:\n{run.stderr}")
        events = map(json.loads, next(Path(home).glob("runs/*/journal.jsonl")).read_text().splitlines())
        clicks = [event["millis"] for event in events if event["type"] == "acted"]
    steps = [1000 * (after[0] - before[1]) for before, after in zip(calls, calls[1:], strict=False)]
    ours = sorted(step - click for step, click in zip(steps, clicks, strict=True))
    _, _, size, targets = calls[-1]
    print(
        f"{name} page, {targets} options, {size / 1000:.0f} kB a request: "
        f"our share median {statistics.median(ours):.1f} ms, 95th percentile {ours[len(ours) * 95 // 100]:.1f} ms; "
        f"with the click and its wait, median {statistics.median(steps):.1f} ms"
    )


def main() -> None:
    with serve(respond) as address:
        for name in PAGES:
            measure(str(Path(sys.argv[1]).resolve()), address, name)


if __name__ == "__main__":
    main() if len(sys.argv) == 2 else sys.exit(__doc__)
