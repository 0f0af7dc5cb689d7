"""A line on standard error that says what a command is doing, once that takes a while."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

QUIET_SECONDS = 2.0
LOG_SECONDS = 30.0  # Between lines, when standard error is not a terminal.
_ERASE = "\r\x1b[K"


class _Stage(NamedTuple):
    description: str
    done: int = 0
    total: int | None = None

    def __str__(self) -> str:
        count = f": {self.done:,}" if self.done else ""
        return printable(self.description) + count + (f" of {self.total:,}" if self.total else "")


_stage = _Stage("starting")


def printable(text: str) -> str:
    """Spell out control characters, so that a node's name cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def stage(description: str) -> None:
    """Name the work that starts now, as in "reading edges.csv"."""
    global _stage
    _stage = _Stage(description)


def counting(first: str, rounds: str) -> Callable[[int, int | None], None]:
    """Start the stage `first`, and return a `progress` callback for the `rounds` that follow.

    Their total is None if it is not known.
    """
    stage(first)

    def update(done: int, total: int | None) -> None:
        global _stage
        if done:
            _stage = _Stage("finishing") if done == total else _Stage(rounds, done, total)

    return update


def tell(line: str) -> None:
    """Print a line that stays, in place of any progress line."""
    sys.stderr.write(f"{_ERASE if sys.stderr.isatty() else ''}{line}\n")


@contextmanager
def showing_progress() -> Iterator[None]:
    finished = threading.Event()
    stage("starting")
    thread = threading.Thread(target=_show_until, args=(finished,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _show_until(finished: threading.Event) -> None:
    """One bar for each stage. Its clock runs on while a long kernel reports nothing."""
    start, terminal = time.monotonic(), sys.stderr.isatty()
    if finished.wait(QUIET_SECONDS if terminal else LOG_SECONDS):
        return
    from engine.progress import Bar  # Late, so that a quick command does not import tqdm.

    def caption() -> str:
        return f"[{time.monotonic() - start:.0f} s] {_stage}"

    while not finished.is_set():
        shown = _stage
        layout = "{desc} |{bar:20}| {remaining} left" if shown.total else "{desc}"
        with Bar(layout, desc=caption(), initial=shown.done, total=shown.total) as bar:
            while not finished.wait(0.5 if terminal else LOG_SECONDS):
                now = _stage
                if (now.description, now.total) != (
                    shown.description,
                    shown.total,
                ) or now.done < bar.n:
                    break
                bar.n = now.done
                bar.set_description_str(caption())
