"""The progress bar of commands and sweeps, on standard error."""

import shutil
import sys
from typing import Any

from tqdm import tqdm


class Bar(tqdm):
    """Redrawn in place on a terminal. A log file gets whole lines, with no control characters."""

    monitor_interval = 0  # tqdm's own thread only tunes `miniters`, which is fixed here.

    def __init__(self, layout: str, *, leave: bool = False, **options: Any) -> None:
        self._on_terminal = sys.stderr.isatty()
        columns, rows = shutil.get_terminal_size()
        super().__init__(
            bar_format=layout,
            leave=leave and self._on_terminal,
            # tqdm's own measure hides the bar on a terminal that reports no size.
            ncols=columns - 1 if self._on_terminal else None,
            nrows=rows,
            miniters=0,
            smoothing=0,
            **options,
        )

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if self._on_terminal:
            return super().display(msg, pos)
        if msg is None:  # Otherwise tqdm is erasing the bar.
            print(self, file=sys.stderr, flush=True)
        return False
