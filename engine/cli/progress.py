"""A line on standard error that says what a command is doing, once that takes a while."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

QUIET_SECONDS = 2.0
LOG_SECONDS = 30.0  # Between lines, when standard error is not a terminal.
_ERASE = "\r\x1b[K"

_stage = ""


def stage(description: str) -> None:
    """Name the work that starts now, as in "reading edges.csv"."""
    global _stage
    _stage = description


def tell(line: str) -> None:
    """Print a line that stays, in place of any progress line."""
    sys.stderr.write(f"{_ERASE if sys.stderr.isatty() else ''}{line}\n")


@contextmanager
def showing_progress() -> Iterator[None]:
    start, done, terminal = time.monotonic(), threading.Event(), sys.stderr.isatty()

    def show() -> None:
        pause = QUIET_SECONDS if terminal else LOG_SECONDS
        while not done.wait(pause):
            line = f"{_stage}... {time.monotonic() - start:.0f} s"
            sys.stderr.write(f"{_ERASE}{line}" if terminal else f"{line}\n")
            sys.stderr.flush()
            pause = 0.5 if terminal else LOG_SECONDS

    stage("starting")
    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        if terminal:
            sys.stderr.write(_ERASE)
            sys.stderr.flush()
