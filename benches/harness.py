"""What the benches share around the binary: its environment, a terminal and the practice shop."""

import fcntl
import os
import pty
import struct
import subprocess
import tempfile
import termios
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LOOPBACK_ONLY = "--browser-arg=--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


def environment(home: str | Path, model: str = "http://127.0.0.1:1") -> dict[str, str]:
    """None of this machine's settings. `model` is the origin of a mock model, and by default a closed port."""
    env = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "HOME": str(home), "WEBAGENT_HOME": str(home)}
    return env | {"OPENAI_API_KEY": "unused", "OPENAI_BASE_URL": f"{model}/v1"}


def open_terminal() -> tuple[int, int]:
    """Our end and the program's end of a 140x40 pseudo-terminal."""
    terminal, inner = pty.openpty()
    fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 140, 0, 0))
    return terminal, inner


@contextmanager
def practice_shop(binary: str) -> Iterator[str]:
    """Serves the shop and gives its address, which ends in a slash."""
    command = [binary, "demo", "--serve", "--port", "0"]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment(home), cwd=home) as shop,
    ):
        try:
            assert shop.stdout
            yield shop.stdout.readline().strip()
        finally:
            shop.terminate()
