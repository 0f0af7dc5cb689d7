"""Text and Parquet files as columns, with each row traceable to its line."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from engine import _kernels as kernels
from engine.arrays import Array
from engine.errors import InputError
from engine.io.layout import PLAIN_NUMBER, Layout, recognise
from engine.io.sources import Source
from engine.io.spellings import SPREADSHEET_ERROR

_BLOCK_BYTES = 1 << 22
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}[{0}]\d{{3}}$"


@dataclass(frozen=True)
class Table:
    source: Source
    columns: list[pa.ChunkedArray]  # From a text file: strings, null where a cell is empty.
    header: tuple[str, ...] | None
    layout: Layout | None = None  # Of a text file.
    line_of: Callable[[int], int] | None = None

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

    def require(self, column: int, what: str) -> pa.ChunkedArray:
        cells = self.columns[column]
        if cells.null_count:
            problem = f"the {what} is missing from {self.title(column)}"
            raise self.error(problem, first_true(cells.is_null()))
        return cells

    def is_numeric(self, column: int) -> bool:
        """Whether most of the first cells hold numbers."""
        cells = self.columns[column][:1000].drop_null()
        if not is_text(cells):
            return pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        numeric = pc.match_substring_regex(cells, r"^[+-]?[\d.,]*\d\.?([eE][+-]?\d+)?$")
        return len(cells) > 0 and pc.mean(numeric).as_py() >= 0.5

    def numbers(self, column: int, what: str = "weight") -> Array:
        """A column as finite float64. Decimal commas are read unless they could mark thousands."""
        cells = written = self.require(column, what)

        def refuse(wrong: Any, problem: str) -> InputError:
            row = first_true(wrong)
            return self.error(f"the {what} {written[row].as_py()!r} {problem}", row)

        if is_text(cells) and self.layout and self.layout.separator == ";":
            self._refuse_thousands(cells, ".", refuse)
        try:
            values = cells.cast(pa.float64(), safe=False).to_numpy()
        except pa.ArrowNotImplementedError:
            raise self.source.error(
                f"{self.title(column)} holds {cells.type}, not numbers"
            ) from None
        except pa.ArrowInvalid:
            self._refuse_thousands(cells, ",", refuse)
            cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "−", "-")
            if not pc.any(pc.match_substring(cells, ".")).as_py():
                cells = pc.replace_substring(cells, ",", ".")
            elif pc.any(commas := pc.match_substring_regex(cells, r"\d,\d")).as_py():
                problem = "has a comma, in a column that also has points; write numbers as 1234.5"
                raise refuse(commas, problem) from None
            if not pc.all(plain := pc.match_substring_regex(cells, PLAIN_NUMBER)).as_py():
                raise refuse(pc.invert(plain), "is not a plain number, such as 1234.5") from None
            values = cells.cast(pa.float64()).to_numpy()
        if not (finite := np.isfinite(values)).all():
            raise refuse(pa.array(~finite), "is not a finite number")
        return values

    @staticmethod
    def _refuse_thousands(cells: Any, mark: str, refuse: Callable[[Any, str], Exception]) -> None:
        marked = pc.match_substring(cells, mark)
        if pc.any(marked).as_py() and not (mark == "." and pc.all(marked).as_py()):
            grouped = pc.match_substring_regex(cells.filter(marked), _GROUPED.format(mark))
            if pc.all(grouped).as_py():
                raise refuse(marked, f"is ambiguous: {mark!r} may mark decimals or thousands")


def first_true(flags: Any) -> int:
    return int(pc.index(flags, True).as_py())


def is_text(cells: Any) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def as_text(cells: Any) -> Any:
    """Any Arrow column as strings. A whole number is written without a point or an exponent."""
    if pa.types.is_floating(cells.type):
        with contextlib.suppress(pa.ArrowInvalid):
            cells = cells.cast(pa.int64())
    return cells.cast(pa.string())


def read_parquet(source: Source) -> Table:
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(pa.BufferReader(source.data)).read()
    except (pa.ArrowException, OSError) as error:
        raise source.error(f"not a readable Parquet file: {error}") from None
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return table_of(source, table.columns, tuple(names))


def table_of(source: Source, columns: list[Any], header: tuple[str, ...] | None = None) -> Table:
    """A table of typed Arrow or NumPy columns, with NaN and "" as missing."""

    def plain(cells: Any) -> pa.ChunkedArray:
        if not isinstance(cells, pa.ChunkedArray):
            cells = pa.chunked_array([pa.array(cells)])
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if pa.types.is_floating(cells.type):
            cells = cells.cast(pa.float64())
            return pc.if_else(pc.is_nan(cells), None, cells)
        return pc.if_else(pc.equal(cells, ""), None, cells) if is_text(cells) else cells

    if not columns or not len(columns[0]):
        raise source.error("there are no rows")
    try:
        return Table(source, [plain(cells) for cells in columns], header)
    except pa.ArrowException as error:
        raise source.error(f"the columns hold neither text nor real numbers: {error}") from None


def read_text(
    source: Source, separator: str | None = None, header: bool | None = None, hashtags: bool = False
) -> Table:
    """Every cell of a decoded text table, as written. With `hashtags`, names may start with #."""
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and not re.fullmatch(r"[\t !$&'*+,./:;=@^|~-]", str(separator)):
        raise InputError(f"the separator must be one mark, tab or space, not {separator!r}")
    _refuse_failed_cells(source)
    hashtags = hashtags or _has_hashtags(source.data)
    layout = recognise(source, separator, header, hashtags)
    body = np.frombuffer(source.data, np.uint8, offset=layout.offset)

    def holds(marks: str) -> bool:
        return any(source.data.find(mark.encode(), layout.offset) >= 0 for mark in marks)

    def tidy() -> kernels.io.text.Tidied:
        return kernels.io.text.tidy_rows(body, ord(layout.separator), layout.width, hashtags)

    columns = None
    if not holds('#%" \t'.replace(layout.separator, "")):  # Most large files need no tidying.
        with contextlib.suppress(pa.ArrowInvalid):
            columns = _parse(body, layout, quoted=False)
    if columns is None or any(cells.null_count for cells in columns):
        tidied = tidy()
        _check(source, layout, tidied)
        try:
            columns = _parse(tidied.text, layout, quoted=holds('"'))
        except pa.ArrowInvalid as error:
            raise source.error(f"not a readable table: {error}") from None
        if tidied.doubtful_line >= 0 and not (columns[0][0].as_py() or "").isdecimal():
            line = layout.line + tidied.doubtful_line
            source.note(
                f"line {line} was skipped as a comment; quote a name that starts with # or %"
            )
    return Table(
        source, columns, layout.header, layout, lambda row: layout.line + int(tidy().lines[row])
    )


def _refuse_failed_cells(source: Source) -> None:
    """A row that starts with #N/A would pass for a comment."""
    if b"#" in source.data:  # Far quicker than the pattern.
        for found in re.finditer(SPREADSHEET_ERROR.encode(), source.data):
            if not found.start() or source.data[found.start() - 1] in b"\r\n":
                problem = f"the row starts with the spreadsheet error {found[0].decode()}"
                raise source.error(problem, source.line_at(found.start()))


def _has_hashtags(data: bytes) -> bool:
    """Whether "#word" occurs where no comment could, or starts every line."""
    if (last := data.rfind(b"#")) < 0:
        return False
    later_cell = rb"(?:^|(?<=[\r\n]))(?!%|#\W)[^\r\n]*?[,;|\t ]#(?![0-9a-fA-F]{6}\b|N/A)[^\s#!-/]"
    if re.search(later_cell, data[: min(last + 8, 1 << 20)]):
        return True
    lines = [line for line in data[: 1 << 16].splitlines()[1:] if line.strip()]
    return bool(lines) and all(re.match(rb"#[^\s#!-/]", line) for line in lines[:100])


def _check(source: Source, layout: Layout, tidied: Any) -> None:
    if tidied.bad_line < 0:
        return
    problem = f"expected {layout.width} columns, as in other rows, but found {tidied.bad_width}"
    if tidied.bad_width == kernels.io.text.UNCLOSED_QUOTE:
        problem = "a quotation mark is never closed"
    raise source.error(problem, layout.line + tidied.bad_line)


def _parse(text: Array, layout: Layout, quoted: bool) -> list[pa.ChunkedArray]:
    names = [str(column) for column in range(layout.width)]
    return csv.read_csv(
        pa.BufferReader(pa.py_buffer(text)),
        csv.ReadOptions(column_names=names, block_size=max(_BLOCK_BYTES, 4096 * layout.width)),
        csv.ParseOptions(delimiter=layout.separator, newlines_in_values=quoted),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    ).columns
