"""Tables as files, in which a user's text stays text."""

from __future__ import annotations

import gzip
import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from engine.arrays import Array
from engine.errors import InputError
from engine.graph.tables.columns import arrow_of, strings
from engine.graph.tables.spellings import FORMULA_START, PLAIN_NUMBER
from engine.io.destinations import table_format

if TYPE_CHECKING:
    import pandas as pd

    # Plain columns, by heading, spare a quick command the import of pandas. They may be masked.
    Columns: TypeAlias = pd.DataFrame | Mapping[str, Array]

_SHEET_ROWS, _SHEET_COLUMNS = 2**20, 2**14
# Unless quoted, such a cell would be read as a comment, trimmed or broken in two.
_FRAGILE = r'^[#%\s]|\s$|[\r\n\t,"]'


def _arrow(column: pd.Series | Array) -> Any:
    """Numbers or strings, null where missing."""
    if not isinstance(column, np.ndarray):
        if column.dtype.kind in "iuf":
            return pa.array(column)
        return pa.array(column.astype("string")).cast(pa.string())
    values, missing = np.ma.getdata(column), np.ma.getmaskarray(column)
    if values.dtype.kind in "iuf":
        cells, missing = arrow_of(values), missing | np.isnan(values)
    else:
        cells = strings([*map(str, values.tolist())])
    if not missing.any():
        return cells
    return pc.if_else(
        arrow_of(missing.view(np.uint8)).cast(pa.bool_()), pa.nulls(len(cells), cells.type), cells
    )


def _cells(column: pd.Series | Array) -> Any:
    if (text := _arrow(column)).type != pa.string():
        return text
    starts = pc.match_substring_regex(text, f"^{FORMULA_START}")
    formula = pc.and_not(starts, pc.match_substring_regex(text, PLAIN_NUMBER))
    apostrophe, nothing = strings(["'", ""])
    return pc.if_else(formula, pc.binary_join_element_wise(apostrophe, text, nothing), text)


def _lines(columns: list[Any], separator: str) -> bytes:
    fragile = any(
        pc.any(pc.match_substring_regex(cells, _FRAGILE)).as_py()
        for cells in columns
        if cells.type == pa.string()
    )
    options = csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if fragile else "none"
    )
    stream = pa.BufferOutputStream()
    csv.write_csv(pa.Table.from_arrays(columns, names=[""] * len(columns)), stream, options)
    return stream.getvalue().to_pybytes()


def to_csv(table: Columns, separator: str = ",") -> bytes:
    """UTF-8 text. Cells and headings that a spreadsheet would run get a leading apostrophe.

    Arrow writes numbers several times faster than pandas does.
    """
    headings = _cells(np.array([*map(str, table)], object))
    top = _lines([headings[index : index + 1] for index in range(len(headings))], separator)
    return top + _lines([_cells(column) for _, column in table.items()], separator)


def _frame(table: Columns) -> pd.DataFrame:
    import pandas as pd

    if isinstance(table, pd.DataFrame):
        return table

    def series(column: Array) -> Any:
        if not np.ma.isMaskedArray(column):
            return column
        known = pd.Series(np.ma.getdata(column), dtype=object)
        return known.mask(np.ma.getmaskarray(column)).convert_dtypes()

    return pd.DataFrame({heading: series(column) for heading, column in table.items()})


def _to_workbook(table: pd.DataFrame) -> bytes:
    import pandas as pd

    if len(table) >= _SHEET_ROWS or table.shape[1] > _SHEET_COLUMNS:
        raise InputError(f"a table of shape {table.shape} does not fit a sheet; use .csv")
    with pd.ExcelWriter(content := io.BytesIO(), "xlsxwriter") as book:
        sheet = book.book.add_worksheet("Sheet1")
        # Otherwise "=1+1" would become a formula, and an address a link.
        sheet.add_write_handler(
            str, lambda _, *cell: sheet.write_string(*cell) if cell[2] else None
        )
        table.to_excel(book, index=False)
    return content.getvalue()


def encode_table(table: Columns, name: str) -> bytes:
    """The content of the file `name`, in the format that it asks for."""
    format = table_format(name)
    if format == "parquet":
        content = _frame(table).to_parquet(index=False)
    elif format == "workbook":
        content = _to_workbook(_frame(table))
    elif format == "json":
        content = _frame(table).to_json(orient="records", double_precision=15).encode()
    else:
        content = to_csv(table, "\t" if format == "tsv" else ",")
    return gzip.compress(content, 6, mtime=0) if name.lower().endswith(".gz") else content
