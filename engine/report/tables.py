"""Tables as files, in which a user's text stays text."""

import csv
import gzip
from pathlib import PurePath
from typing import Any

import pandas as pd

# A spreadsheet runs a cell that starts like this, unless it is only a signed number.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


def _as_text(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    text = cells.astype("string")
    formula = (text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER)).fillna(False)
    return text.mask(formula, "'" + text) if formula.any() else cells


def to_csv(table: pd.DataFrame, separator: str = ",") -> bytes:
    """UTF-8 text. Cells and headings that a spreadsheet would run get a leading apostrophe."""
    safe = table.apply(_as_text) if len(table) else table
    headings = _as_text(pd.Series(table.columns.astype(str))).tolist()
    # Unless quoted, such a cell would be read as a comment, trimmed or broken in two.
    fragile = any(
        cells.astype("string").str.contains(r"^[#%\s]|\s$|\r").any()
        for _, cells in safe.select_dtypes(exclude="number").items()
    )
    quoting: Any = csv.QUOTE_NONNUMERIC if fragile else csv.QUOTE_MINIMAL
    return safe.to_csv(
        sep=separator, index=False, header=headings, lineterminator="\n", quoting=quoting
    ).encode()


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
