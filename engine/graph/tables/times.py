"""A table's column of times, and the windows that cut it."""

import contextlib
import math
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array
from engine.errors import InputError
from engine.graph.tables import headings
from engine.graph.tables.columns import as_text, is_text, matches, numpy_of
from engine.graph.tables.edge_tables import is_clock
from engine.graph.tables.table import Table

_DAY = 86_400
_SECONDS = {
    "s sec second": 1,
    "min minute": 60,
    "h hr hour": 3600,
    "d day": _DAY,
    "w week": 7 * _DAY,
}
_MONTHS = {"mo month": 1, "y yr year": 12}
_MONDAY = 4 * _DAY  # The first after the Unix epoch.
_LATEST = 1e11  # In seconds this is the year 5138, so a larger Unix time is in a finer unit.
_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"


@dataclass(frozen=True)
class Window:
    size: float
    unit: str  # "second", "month", or "" for plain numbers.

    @classmethod
    def of(cls, every: Any) -> Self:
        if isinstance(every, timedelta):
            every = f"{every.total_seconds()}s"
        found = re.fullmatch(r"(\d*\.?\d+(?:e[+-]?\d+)?)?\s*([a-z]*)", str(every).strip().lower())
        size, word = (float(found[1] or bool(found[2])), found[2]) if found else (0, "")
        word = word.removesuffix("s") if len(word) > 2 else word
        if 0 < size < math.inf and not word:
            return cls(size, "")
        for unit, factors in ("second", _SECONDS), ("month", _MONTHS):
            for words, factor in factors.items():
                whole = unit == "second" or size * factor % 1 == 0
                if 0 < size < 1e9 and word in words.split() and whole:
                    return cls(size * factor, unit)
        raise InputError(
            "every must be a positive number, or a length of time such as 30s, 20min, 6h, 1d, 1w, "
            f"1mo or 1y, not {every!r}"
        )

    @property
    def _origin(self) -> int:
        return _MONDAY if self.unit == "second" and self.size % (7 * _DAY) == 0 else 0

    def numbers(self, times: Array) -> Array:
        """Each time's window, as a whole float. Windows start on the clock: 12:00, 12:20, …"""
        if self.unit == "month":
            times = np.floor(times).astype("M8[s]").astype("M8[M]").astype(float)
        return np.floor((times - self._origin) / self.size + 1e-9)  # 0.3 / 0.1 is just below 3.

    def starts(self, numbers: Array) -> Array:
        starts = numbers * self.size + self._origin
        if self.unit == "month":
            return starts.astype(np.int64).astype("M8[M]")
        if not self.unit:
            whole = self.size % 1 == 0 and abs(starts).max() < 2**63
            return starts.astype(np.int64) if whole else starts.round(12)
        fitting = (("D", _DAY), ("m", 60), ("s", 1))
        unit, seconds = next((each for each in fitting if self.size % each[1] == 0), ("us", 1e-6))
        return (starts / seconds).round().astype(np.int64).astype(f"M8[{unit}]")


def time_column(table: Table, choice: str | int | None) -> int:
    """The user's; or the one headed as times, or holding dates, or the last if it rises."""
    if choice is not None:
        return table.pick(choice)
    filled = table.filled()
    found = headings.find(table.header or (), (*headings.TIMES, "t"))
    found = found or [column for column in filled if is_clock(table, column)]
    last = filled[-1]
    if not (found or table.header) and len(filled) > 2 and table.is_numeric(last):
        found = [last] if (np.diff(table.numbers(last, "time")) >= 0).all() else []
    if len(found) != 1:
        problem = " or ".join(map(table.title, found)) or "no column is known to"
        problem += " could" * bool(found)
        raise table.source.error(f"{problem} hold the times; name one with the time option")
    return found[0]


def times_of(table: Table, column: int, window: Window) -> Array:
    """Seconds since 1970 in UTC if the window has a unit, and else the numbers as they are."""
    cells = table.require(column, "time")
    if table.is_numeric(column):
        if not window.unit:
            return table.numbers(column, "time")
        if not matches(as_text(cells[:1000]), _COMPACT_DATE).all():
            return _unix_seconds(table, table.numbers(column, "time"))
        cells = pc.replace_substring_regex(as_text(cells), r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
    if (stamps := _stamps(cells)) is None:
        low, high = 0, len(cells)  # Arrow does not say where it failed.
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if _stamps(cells[:middle]) is None else (middle, high)
        raise table.error(
            f"the time {cells[low].as_py()!r} is not a number or a date like the others; write "
            "dates as 2024-01-31, 2024-01-31 14:05:00 or 2024-01-31T14:05:00+01:00",
            low,
        )
    if not window.unit:
        raise table.source.error(
            f"{table.title(column)} holds dates, so every needs a unit, as in 1d"
        )
    return numpy_of(stamps.cast(pa.int64())) / 1e6


def _unix_seconds(table: Table, values: Array) -> Array:
    usual = abs(np.median(values))
    seconds = values / next((unit for unit in (1, 1e3, 1e6) if usual / unit < _LATEST), 1e9)
    if (wild := abs(seconds) > _LATEST).any():
        problem = f"{values[wild][0]:g} is not a Unix time in the unit of the others"
        raise table.error(problem, int(wild.argmax()))
    return seconds


def _stamps(cells: Any) -> Any:
    """Microseconds, or None. Arrow takes times that all have a zone, or that all lack one."""
    for zone in None, "UTC":
        with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return cells.cast(pa.timestamp("us", zone), safe=is_text(cells))
    return None
