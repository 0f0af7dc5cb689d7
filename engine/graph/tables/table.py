"""A table as Arrow columns, with each row traceable to its line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array
from engine.errors import InputError
from engine.graph.tables.columns import (
    as_text,
    counts_of,
    first_true,
    floats_of,
    is_text,
    matches,
    numpy_of,
    strings,
)
from engine.graph.tables.origin import Origin
from engine.graph.tables.spellings import MISSING, PLAIN_NUMBER

_GROUPED = r"^[+-]?[1-9]\d{{0,2}}[{0}]\d{{3}}$"
_SAMPLED = 1000


@dataclass(frozen=True)
class Table:
    source: Origin
    columns: list[pa.ChunkedArray]  # From a text file: strings, null where a cell is empty.
    header: tuple[str, ...] | None = None
    line_of: Callable[[int], int] | None = None  # These three are of a text file.
    separator: str = ""
    preamble: str = ""

    def __len__(self) -> int:
        return len(self.columns[0])

    def error(self, problem: str, row: int) -> InputError:
        if self.line_of is None:
            return InputError(f"{self.source.name}, row {row + 1}: {problem}")
        return self.source.error(problem, self.line_of(row))

    def title(self, column: int) -> str:
        named = self.header and self.header[column]
        return f"column {named!r}" if named else f"column {column + 1}"

    def pick(self, choice: Any) -> int:
        """The column that a user chose by heading, in any letter case, or by number from 1."""
        wanted = str(choice).strip()
        for fold in (str, str.casefold):
            if fold(wanted) in (names := [fold(name) for name in self.header or ()]):
                return names.index(fold(wanted))
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return int(wanted) - 1
        have = ", ".join(self.header[:20]) if self.header else f"1 to {len(self.columns)}"
        raise self.source.error(f"there is no column {choice!r}; the columns are {have}")

    def without(self, column: int) -> "Table":
        """With that column emptied, so that the others keep their numbers."""
        blank = pa.chunked_array([pa.nulls(len(self), pa.string())])
        return replace(self, columns=[*self.columns[:column], blank, *self.columns[column + 1 :]])

    def filled(self) -> list[int]:
        return [at for at, cells in enumerate(self.columns) if cells.null_count < len(cells)]

    def require(self, column: int, what: str) -> pa.ChunkedArray:
        cells = self.columns[column]
        if cells.null_count:
            problem = f"the {what} is missing from {self.title(column)}"
            raise self.error(problem, first_true(cells.is_null()))
        return cells

    def is_numeric(self, column: int) -> bool:
        """Whether most of the first cells hold numbers."""
        cells = self.columns[column][:_SAMPLED].drop_null()
        if not is_text(cells):
            return pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        numeric = matches(cells, r"^[+−-]?[\d.,]*\d\.?([eE][+-]?\d+)?$")
        return bool(len(cells) and numeric.mean() >= 0.5)

    def numbers(self, column: int, what: str = "weight") -> Array:
        """A column as finite float64."""
        values = self._floats(self.require(column, what), what)
        if not (finite := np.isfinite(values)).all():
            raise self._refuse(self.columns[column], what, ~finite, "is not a finite number")
        return values

    def whole_numbers(self, column: int, what: str, least: int, most: int = 2**53) -> Array:
        cells = self.require(column, what)
        counts = counts_of(cells) if cells.type == pa.string() and len(cells) else None
        if counts is not None and least <= counts.min() and counts.max() <= most:
            return counts
        values = self.numbers(column, what)
        whole = values.clip(least, most).astype(np.int64)
        if (wrong := whole != values).any():
            bounds = f"from {least}" + f" to {most}" * (most < 2**53)
            raise self._refuse(self.columns[column], what, wrong, f"is not a whole number {bounds}")
        return whole

    def block(self, columns: Sequence[int], what: str) -> Array:
        """(rows, columns) float64, with NaN for an empty cell, NA and the like."""
        parts = [self.columns[column] for column in columns]
        if len({part.type for part in parts}) > 1:
            parts = [as_text(part) for part in parts]
        cells = pa.chunked_array([chunk for part in parts for chunk in part.chunks])
        line_of = self.line_of or (lambda row: row + 1)
        stacked = replace(self, line_of=lambda row: line_of(row % len(self)))
        return stacked._floats(cells, what).reshape(-1, len(self)).T

    def _floats(self, written: Any, what: str) -> Array:
        """Decimal commas are read unless they could mark thousands."""
        if is_text(written) and self.separator == ";":
            self._refuse_thousands(written, what, ".")
        try:
            return floats_of(written)
        except pa.ArrowNotImplementedError:
            raise self.source.error(f"the {what} must be a number, not {written.type}") from None
        except pa.ArrowInvalid:
            self._refuse_thousands(written, what, ",")
        cells = pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(written)), "−", "-")
        cells = pc.if_else(pc.is_in(cells, strings([*MISSING])), strings(["nan"])[0], cells)
        if not matches(cells, r"\.").any():
            cells = pc.replace_substring(cells, ",", ".")
        elif (commas := matches(cells, r"\d,\d")).any():
            problem = "has a comma, in a column that also has points; write numbers as 1234.5"
            raise self._refuse(written, what, commas, problem)
        plain = pc.match_substring_regex(cells, f"{PLAIN_NUMBER}|^[+-]?(nan|inf)$")
        if (wrong := numpy_of(pc.invert(plain))).any():
            raise self._refuse(written, what, wrong, "is not a plain number, such as 1234.5")
        return floats_of(cells)

    def _refuse_thousands(self, cells: Any, what: str, mark: str) -> None:
        marked = pc.match_substring(cells, mark)
        if not pc.any(marked).as_py() or (mark == "." and pc.all(marked).as_py()):
            return
        if matches(cells.filter(marked), _GROUPED.format(mark)).all():
            problem = f"is ambiguous: {mark!r} may mark decimals or thousands"
            raise self._refuse(cells, what, marked, problem)

    def _refuse(self, cells: Any, what: str, wrong: Any, problem: str) -> InputError:
        row = first_true(wrong)
        return self.error(f"the {what} {cells[row].as_py()!r} {problem}", row)


def table_of(source: Origin, columns: list[Any], header: tuple[str, ...] | None = None) -> Table:
    """A table of typed Arrow, pandas or NumPy columns, with NaN and "" as missing."""

    def plain(cells: Any) -> pa.ChunkedArray:
        cells = cells if isinstance(cells, pa.ChunkedArray) else pa.array(cells)
        cells = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if pa.types.is_decimal(cells.type) or pa.types.is_null(cells.type):
            cells = cells.cast(pa.string())  # Exact, should they be ids.
        if pa.types.is_floating(cells.type):
            cells = cells.cast(pa.float64())
            return pc.if_else(pc.is_nan(cells), None, cells)
        return pc.if_else(pc.equal(cells, ""), None, cells) if is_text(cells) else cells

    if not columns or not len(columns[0]):
        raise source.error("there are no rows")
    try:
        return Table(source, [plain(cells) for cells in columns], header)
    except (pa.ArrowException, OverflowError) as error:
        raise source.error(f"the columns hold neither text nor real numbers: {error}") from None
