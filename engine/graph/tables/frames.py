"""A pandas DataFrame as a labelled matrix or as a table of edges."""

from typing import Any

import numpy as np

from engine.arrays import Array
from engine.graph.tables import headings
from engine.graph.tables.matrices import is_counter, match_sides
from engine.graph.tables.origin import Origin
from engine.graph.tables.table import Table, table_of

FRAME = Origin("the DataFrame")


def matrix_of_frame(frame: Any) -> tuple[Array, list[Any] | None] | None:
    """The values, with columns in the rows' order, and the names; None if it is not a matrix."""
    from pandas.api.types import is_numeric_dtype

    if frame.shape[0] != frame.shape[1] or not frame.size:
        return None
    rows, columns = frame.index.tolist(), frame.columns.tolist()
    if set(rows) != set(columns) and (
        headings.name_edges([*map(str, columns)]) or not all(map(is_numeric_dtype, frame.dtypes))
    ):
        return None
    names, order = match_sides(FRAME, rows, columns)
    try:
        values = frame.to_numpy()
        if values.dtype == object:
            values = frame.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        if is_counter(rows):
            return None
        raise FRAME.error(f"a matrix must hold numbers: {error}") from None
    values = values[:, order]
    if values.dtype.kind == "f" and not np.isfinite(diagonal := values.diagonal()).all():
        values = values.copy()
        np.fill_diagonal(values, np.where(np.isfinite(diagonal), diagonal, 0))
    return values, None if rows == columns == list(range(len(rows))) else names


def table_of_frame(frame: Any) -> Table:
    """An index whose levels have names, as `groupby` leaves, counts among the columns."""
    if frame.index.nlevels > 1 or frame.index.name is not None:
        frame = frame.reset_index(allow_duplicates=True)
    # A column of Python objects may mix numbers and words.
    columns = [c.astype("string") if c.dtype == object else c for _, c in frame.items()]
    header = tuple(map(str, frame.columns))
    return table_of(FRAME, columns, None if header and is_counter(header) else header)
