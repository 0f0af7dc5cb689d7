"""A line on standard error that says what a command is doing, once that takes a while."""

import re
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 2.0
LOG_SECONDS = 30.0  # Between lines, when standard error is not a terminal.
_ERASE = "\r\x1b[K"

_stage = ""


def printable(text: str) -> str:
    """Spell out control characters, so that a node's name cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def stage(description: str) -> None:
    """Name the work that starts now, as in "reading edges.csv"."""
    global _stage
    _stage = description


def counting(first: str, rounds: str) -> Callable[[int, int], None]:
    """Start the stage `first`, and return a `progress` callback for the `rounds` that follow."""
    stage(first)
    mark: tuple[int, float] | None = None

    def update(done: int, total: int) -> None:
        nonlocal mark
        if not done:
            return
        mark = mark or (done, time.monotonic())
        left = ""
        if done > mark[0]:
            seconds = (time.monotonic() - mark[1]) * (total - done) / (done - mark[0])
            left = f", about {seconds:.0f} s left"
        stage(f"{rounds}: {done:,} of {total:,}{left}" if done < total else "finishing")

    return update


def tell(line: str) -> None:
    """Print a line that stays, in place of any progress line."""
    sys.stderr.write(f"{_ERASE if sys.stderr.isatty() else ''}{line}\n")


@contextmanager
def showing_progress() -> Iterator[None]:
    start, done, terminal = time.monotonic(), threading.Event(), sys.stderr.isatty()

    def show() -> None:
        pause = QUIET_SECONDS if terminal else LOG_SECONDS
        while not done.wait(pause):
            line = f"[{time.monotonic() - start:.0f} s] {_stage}"
            # A line that wraps cannot be erased.
            line = printable(line)[: shutil.get_terminal_size().columns - 1 if terminal else None]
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
