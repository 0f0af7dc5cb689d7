"""A text table as columns. Arrow parses it, in the layout that was decided for it."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from engine import _kernels as kernels
from engine.arrays import Array
from engine.graph.tables.spellings import SPREADSHEET_ERROR
from engine.graph.tables.table import Table
from engine.io.layout import Layout, numbered_rows, recognise
from engine.io.sources import Source

_BLOCK_BYTES = 1 << 22
_LONGEST_ERROR = 64  # With whatever follows it.
_FAILED_CELL = SPREADSHEET_ERROR.replace("#", r"#(?<![^\r\n]#)", 1).encode()


def read_text(
    source: Source, separator: str | None = None, header: bool | None = None, hashtags: bool = False
) -> Table:
    """Every cell of a decoded text table, as written. With `hashtags`, names may start with #."""
    _refuse_failed_cells(source)
    return _table_in(source, recognise(source, separator, header, hashtags))


def stream_text(
    chunks: Iterable[Source], separator: str | None = None, header: bool | None = None
) -> Iterator[Table]:
    """A UTF-8 table of any size in pieces, all in the layout of the first."""
    layout = None
    for piece in _whole_rows(chunks):
        source = piece.decoded()
        _refuse_failed_cells(source)
        if layout is None:
            layout = recognise(source, separator, header)
        elif re.search(rb"(?m)^[^#%\w]*\w", source.data):  # Not only comments and empty lines.
            layout = replace(layout, offset=0, line=source.first_line)
        else:
            continue
        yield _table_in(source, layout)


def _whole_rows(chunks: Iterable[Source]) -> Iterator[Source]:
    rest, line = b"", 1
    for chunk, following in itertools.pairwise(itertools.chain(chunks, [None])):
        assert chunk is not None
        data = rest + chunk.data
        end = len(data) if following is None else (data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1)
        # A quoted cell may hold a line end. A stray mark must not make the whole file one piece.
        if not rest.count(b"\n") and following and data.count(b'"', 0, end) % 2:
            end = 0
        if end:
            yield replace(chunk, data=data[:end], first_line=line)
        rest, line = data[end:], line + (data.count(b"\n", 0, end) or data.count(b"\r", 0, end))


def _refuse_failed_cells(source: Source) -> None:
    # A row that starts with #N/A would pass for a comment.
    end = source.data.rfind(b"#") + _LONGEST_ERROR  # Most files have comments only at the top.
    if failed := re.compile(_FAILED_CELL).search(source.data, 0, end):
        problem = f"the row starts with the spreadsheet error {failed[0].decode()}"
        raise source.error(problem, source.line_at(failed.start()))


def _table_in(source: Source, layout: Layout) -> Table:
    body = np.frombuffer(source.data, np.uint8, offset=layout.offset)

    def holds(marks: str) -> bool:
        return any(source.data.find(mark.encode(), layout.offset) >= 0 for mark in marks)

    def tidy() -> Any:
        return kernels.io.text.tidy(body, ord(layout.separator), layout.width, layout.hashtags)

    def line_of(row: int) -> int:
        rows = numbered_rows(tidy().text, layout.separator, layout.line)
        return next(itertools.islice(rows, row, None), (layout.line + row,))[0]

    columns = None
    if not holds('#%" \t'.replace(layout.separator, "")):  # Most large files need no tidying.
        with contextlib.suppress(pa.ArrowInvalid):
            columns = _parse(body, layout, quoted=False)
    if columns is None or any(cells.null_count for cells in columns):
        text, open_quote, doubtful = tidy()
        if open_quote >= 0:
            line = source.line_at(layout.offset + open_quote)
            raise source.error("a quotation mark is never closed", line)
        try:
            columns = _parse(text, layout, quoted=holds('"'))
        except pa.ArrowInvalid as error:
            rows = numbered_rows(text, layout.separator, layout.line)
            line, row = next((x for x in rows if len(x[1]) != layout.width), (0, []))
            problem = f"expected {layout.width} columns, as in other rows, but found {len(row)}"
            raise source.error(problem if row else f"not a table: {error}", line) from None
        if doubtful >= 0 and not (columns[0][0].as_py() or "").isdecimal():
            skipped = f"line {source.line_at(layout.offset + doubtful)} was skipped as a comment"
            source.note(f"{skipped}; quote a name that starts with # or %")
    preamble = source.data[: layout.offset].decode().replace("\r", "\n").lstrip()
    return Table(source, columns, layout.header, line_of, layout.separator, preamble)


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
