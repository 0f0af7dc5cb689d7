"""A table from text, Parquet, a workbook or JSON."""

import csv
import io
import json
import zipfile
from collections.abc import Collection
from typing import Any

import pyarrow as pa

from engine.graph.tables import headings
from engine.graph.tables.table import Table, table_of
from engine.io.sources import Source
from engine.io.text_tables import read_text

EDGE_SHEETS = "edges", "edge", "edgelist", "links", "ties", "matrix", "adjacency", "network"
NODE_SHEETS = "nodes", "nodelist", "vertices", "labels", "attributes", "features"


def read_table(
    source: Source,
    format: str,
    *,
    separator: str | None = None,
    header: bool | None = None,
    hashtags: bool = False,
    sheet: str | None = None,
    usual_sheets: Collection[str] = NODE_SHEETS,
) -> Table:
    """`format` is one of `TABLE_FORMATS`. Of several sheets, one with a usual name is read."""
    if format == "parquet":
        return _read_parquet(source)
    if format == "json":
        return _read_json(source)
    if format == "workbook":
        source, separator = _sheet_as_text(source, sheet, usual_sheets), ","
    return read_text(source, separator, header, hashtags)


def cell_text(cell: Any) -> str:
    """As a spreadsheet would save it: a whole number has no point."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return str(int(cell))
    return "" if cell is None or cell != cell else str(cell)


def _read_parquet(source: Source) -> Table:
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(pa.BufferReader(source.data)).read()
    except (pa.ArrowException, OSError) as error:
        raise source.error(f"not a readable Parquet file: {error}") from None
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return table_of(source, table.columns, tuple(names))


def _read_json(source: Source) -> Table:
    """A list of records, or one object from nodes to labels."""
    try:
        content = json.loads(source.data)
    except (ValueError, RecursionError) as error:
        raise source.error(f"not readable JSON: {error}") from None
    if isinstance(content, dict):
        content = [{"node": node, "label": label} for node, label in content.items()]
    if not isinstance(content, list) or not all(
        isinstance(row, dict) and not any(isinstance(cell, list | dict) for cell in row.values())
        for row in content
    ):
        raise source.error("JSON must be a list of flat records, as -o writes it")
    header = tuple({name: None for row in content for name in row})
    return table_of(source, [[cell_text(r.get(name)) for r in content] for name in header], header)


def _sheet_as_text(source: Source, wanted: str | None, usual: Collection[str]) -> Source:
    """A sheet is read as its CSV would be, with the same numbers for its rows."""
    import python_calamine as calamine

    try:
        if source.data.startswith(b"PK"):
            source.check_archive()
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(source.data))
        sheet = _choose_sheet(source, book, wanted, usual)
        rows = sheet.to_python(preserve_errors=True)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise source.error(f"not a readable workbook: {error}") from None
    text = io.StringIO()
    text.write("\n" * (sheet.start[0] if sheet.start else 0))
    # Quotes keep a row that starts with # or % from being a comment, unless it is a lone remark.
    remark, full = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [cell_text(getattr(cell, "value", cell)).strip() for cell in row]
        (full if any(cells[1:]) else remark).writerow(cells)
    named = source.name if len(book.sheet_names) == 1 else f"{source.name}, sheet {sheet.name!r}"
    return Source(named, ".csv", text.getvalue().encode())


def _choose_sheet(source: Source, book: Any, wanted: str | None, usual: Collection[str]) -> Any:
    names = book.sheet_names
    if wanted is not None:
        found = [name for name in names if name.casefold() == str(wanted).casefold()]
    else:
        found = [name for name in names if headings.plain(name) in usual] or names
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in found]
    for narrowest in 1, 2:  # Passing over empty sheets, and then those of remarks.
        sheets = [sheet for sheet in sheets if sheet.width >= narrowest] or sheets
    if len(sheets) != 1:
        raise source.error(f"set the sheet option to one of {', '.join(map(repr, names))}")
    return sheets[0]
