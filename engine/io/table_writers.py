"""Tables as files, in which a user's text stays text."""

import gzip
import io
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from engine.errors import InputError
from engine.graph.tables.spellings import FORMULA_START, PLAIN_NUMBER
from engine.io.destinations import table_format

_SHEET_ROWS, _SHEET_COLUMNS = 2**20, 2**14
# Unless quoted, such a cell would be read as a comment, trimmed or broken in two.
_FRAGILE = r'^[#%\s]|\s$|[\r\n\t,"]'


def _cells(column: pd.Series) -> Any:
    if pd.api.types.is_integer_dtype(column) or pd.api.types.is_float_dtype(column):
        return pa.array(column)
    text = pa.array(column.astype("string")).cast(pa.string())
    starts = pc.match_substring_regex(text, f"^{FORMULA_START}")
    formula = pc.and_not(starts, pc.match_substring_regex(text, PLAIN_NUMBER))
    return pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)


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
    csv.write_csv(pa.table(columns, names=[""] * len(columns)), stream, options)
    return stream.getvalue().to_pybytes()


def to_csv(table: pd.DataFrame, separator: str = ",") -> bytes:
    """UTF-8 text. Cells and headings that a spreadsheet would run get a leading apostrophe.

    Arrow writes numbers several times faster than pandas does.
    """
    headings = _cells(pd.Series(table.columns.astype(str)))
    top = _lines([headings[index : index + 1] for index in range(len(headings))], separator)
    return top + _lines([_cells(column) for _, column in table.items()], separator)


def _to_workbook(table: pd.DataFrame) -> bytes:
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


def encode_table(table: pd.DataFrame, name: str) -> bytes:
    """The content of the file `name`, in the format that it asks for."""
    format = table_format(name)
    if format == "parquet":
        content = table.to_parquet(index=False)
    elif format == "workbook":
        content = _to_workbook(table)
    elif format == "json":
        content = table.to_json(orient="records", double_precision=15).encode()
    else:
        content = to_csv(table, "\t" if format == "tsv" else ",")
    return gzip.compress(content, 6, mtime=0) if name.lower().endswith(".gz") else content
