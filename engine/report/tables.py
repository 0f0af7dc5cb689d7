"""Tables as files, in which a user's text stays text."""

import gzip
from pathlib import PurePath
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from engine.io.layout import FORMULA_START, PLAIN_NUMBER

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


def encode_table(table: pd.DataFrame, name: str) -> bytes:
    """The content of the file `name`: Parquet, JSON, TSV or else CSV, gzipped if it ends in .gz."""
    path = PurePath(name.lower())
    if path.suffix == ".gz":
        return gzip.compress(encode_table(table, path.stem), 6, mtime=0)
    if path.suffix == ".parquet":
        return table.to_parquet(index=False)
    if path.suffix == ".json":
        return table.to_json(orient="records", double_precision=15).encode()
    return to_csv(table, "\t" if path.suffix in (".tsv", ".tab", ".txt") else ",")
