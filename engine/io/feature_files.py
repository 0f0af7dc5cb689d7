"""Reading a table of node features, and matching it to a graph by name."""

import os
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array
from engine.graph.tables import headings
from engine.graph.tables.columns import first_true, numpy_of, strings
from engine.graph.tables.table import Table
from engine.io.formats import TABLE_FORMATS, identify
from engine.io.label_files import names_as_text, rows_of
from engine.io.sources import open_source
from engine.io.table_files import read_table


def read_features(path: str | os.PathLike[str], graph: Any) -> Array:
    """(n, f) float32 in the order of `graph.names`, from a table.

    The column headed node, id or name, or else the first, names each node once. Every other
    column is a feature.
    """
    names = names_as_text(graph)
    table = _read_table(path, names)
    nodes = next(iter(headings.find(table.header or (), headings.NODES)), 0)
    # pandas saves its row numbers under an empty heading.
    skipped = {nodes, 0} if table.header and not table.header[0] else {nodes}
    columns = [column for column in range(len(table.columns)) if column not in skipped]
    if not columns:
        raise table.source.error("there are no features; give a column of nodes, then numbers")
    rows = rows_of(table.require(nodes, "node"), names)
    listed, found = np.flatnonzero(numpy_of(rows.is_valid())), numpy_of(rows.drop_null())
    counts = np.bincount(found, minlength=len(names))
    if (counts != 1).any():
        node = first_true(counts != 1)
        problem = f"{table.title(nodes)} must name each node once"
        raise table.source.error(f"{problem}, but has {names[node].as_py()!r} {counts[node]} times")
    if rows.null_count:
        table.source.note(f"{rows.null_count:,} listed nodes are not in the graph")
    order = listed[np.argsort(found)]
    return np.stack([table.numbers(c, "feature")[order].astype(np.float32) for c in columns], 1)


def _read_table(path: str | os.PathLike[str], names: pa.Array) -> Table:
    source, format = identify(open_source(path), None, None)
    if format not in TABLE_FORMATS:
        raise source.error("features are read from a table that names the nodes")
    hashtags = pc.any(pc.starts_with(names, "#")).as_py()
    table = read_table(source, format, hashtags=hashtags)
    # Headings may be numbers and names may be words, so the graph's names settle it.
    top = table.header[0] if table.header else table.columns[0][0].as_py()
    headed = not top or not pc.is_in(strings([top]), names)[0].as_py()
    if headed == bool(table.header) or not table.separator:
        return table
    return read_table(source, format, header=headed, hashtags=hashtags)
