#!/usr/bin/env python3
"""Measures the terminal app on the practice shop: first frame, idle processor time and memory. Linux only.

usage: benches/app.py BINARY
"""

import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import LOOPBACK_ONLY, environment, open_terminal

STARTS, IDLE_SECONDS = 7, 20


class App:
    """The app in a 140x40 terminal that answers no query. Its model is never called."""

    def __init__(self, binary: str, home: str) -> None:
        self.terminal, inner = open_terminal()
        env = environment(home)
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            [binary, "demo", LOOPBACK_ONLY], stdin=inner, stdout=inner, stderr=inner, env=env, cwd=home
        )
        os.close(inner)

    def drain(self, seconds: float, until: bytes | None = None) -> None:
        deadline, seen = time.monotonic() + seconds, b""
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self.terminal], [], [], left)[0]:
                seen += os.read(self.terminal, 1 << 16)
            if until and until in seen:
                return
        if until:
            sys.exit(f"the app never showed {until!r}")

    def ticks(self) -> int:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(") ")[2].split()
        return int(fields[11]) + int(fields[12])

    def idle_share(self) -> float:
        self.drain(10)
        before = self.ticks()
        self.drain(IDLE_SECONDS)
        return 100 * (self.ticks() - before) / os.sysconf("SC_CLK_TCK") / IDLE_SECONDS

    def peak_megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    def close(self) -> None:
        self.process.terminate()
        os.close(self.terminal)
        self.process.wait()


def main() -> None:
    binary = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as home:
        frames = []
        for _ in range(STARTS):
            app = App(binary, home)
            app.drain(10, until=b"supervised")  # The mode is on the last row of a frame.
            frames.append(1000 * (time.perf_counter() - app.started))
            app.drain(2)
            app.close()
        print(f"first frame: median {statistics.median(frames):.0f} ms, slowest {max(frames):.0f} ms")

        app = App(binary, home)
        app.drain(30, until=b"Kettles")
        print(f"idle: {app.idle_share():.2f}% of a core")
        os.write(app.terminal, b"/type 2 steel\r")
        app.drain(30, until=b"Typed")
        print(f"idle, with a caret blinking in the preview: {app.idle_share():.2f}% of a core")
        print(f"peak memory: {app.peak_megabytes():.1f} MB")
        app.close()


if __name__ == "__main__":
    main() if len(sys.argv) == 2 else sys.exit(__doc__)
