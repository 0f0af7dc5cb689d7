"""Tables as files, in which a user's text stays text."""

import gzip
from pathlib import PurePath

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
    # With CRLF as the line end, as RFC 4180 has it, a cell that holds either half is quoted.
    has_return = any(
        safe[name].astype("string").str.contains("\r").any()
        for name in safe.select_dtypes(exclude="number")
    )
    end = "\r\n" if has_return else "\n"
    return safe.to_csv(sep=separator, index=False, header=headings, lineterminator=end).encode()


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
