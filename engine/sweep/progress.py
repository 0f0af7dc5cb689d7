"""The progress bar."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from engine.errors import InputError
from engine.progress import Bar
from engine.studies import Cell
from engine.sweep.store import Store

_POLL_SECONDS = 5.0


class Progress:
    """Weighted by cost, since cells differ a hundredfold. A log file gets fewer updates."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._ended, self._count = 0, len(cells)
        self._bar = Bar(
            "{percentage:3.0f}%|{bar}| {desc} [{elapsed}, {remaining} left]",
            total=_ticks(cells),
            desc=f"0/{len(cells)} cells",
            mininterval=0.5 if sys.stderr.isatty() else 30,
            leave=True,
        )

    def advance(self, cells: Sequence[Cell]) -> None:
        self._ended += len(cells)
        self._bar.set_description_str(f"{self._ended}/{self._count} cells", refresh=False)
        self._bar.update(_ticks(cells))

    def close(self) -> None:
        self._bar.refresh()
        self._bar.close()


def _ticks(cells: Sequence[Cell]) -> int:
    """Whole numbers, so that the parts add up to exactly the total."""
    return sum(1 + int(1e6 * cell.seconds) for cell in cells)


@contextmanager
def watching(work: Sequence[tuple[Store, list[Cell]]]) -> Iterator[None]:
    """Show the progress of other processes, from what they add to each store."""
    progress, stop = Progress([cell for _, cells in work for cell in cells]), threading.Event()
    waiting = [(store, list(cells)) for store, cells in work]

    def look() -> None:
        for store, cells in waiting:
            with suppress(
                InputError, OSError
            ):  # The jobs and the final report say what is damaged.
                finished = store.finished()
                progress.advance([cell for cell in cells if cell.name in finished])
                cells[:] = [cell for cell in cells if cell.name not in finished]

    def poll() -> None:
        while not stop.wait(_POLL_SECONDS):
            look()

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        look()
        progress.close()
