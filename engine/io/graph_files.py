"""Reading a graph from a file."""

import dataclasses
import os
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from engine.arrays import comes_from
from engine.errors import InputError, check_choice
from engine.graph.graph import Graph
from engine.io import matrix_files, network_files
from engine.io.dimacs import read_dimacs
from engine.io.edge_tables import edges_of_table, without_dictionaries
from engine.io.edges import Edges, Weight, number_events, to_graph
from engine.io.sources import Source, open_source
from engine.io.tables import Table, read_parquet, read_text, table_of

# Each format's suffixes, and how its files open.
_FORMATS = {
    "parquet": ((".parquet", ".pq"), rb"PAR1\x15"),
    "numpy": ((".npy", ".npz"), rb"\x93NUMPY"),
    "mtx": ((), rb"\s*%+MatrixMarket"),
    "graphml": ((".graphml",), rb"\s*<(\?xml|graphml)"),
    "gml": ((".gml",), rb"\s*((Creator|Version|#)[^\r\n]*[\r\n]\s*)*graph\s*\["),
    "pajek": ((".paj", ".clu"), rb"\s*(%[^\r\n]*[\r\n]\s*)*\*(network|vertices|partition)\s"),
    "dimacs": (
        (),
        rb"\s*(c(?=\s)[^\r\n]*[\r\n]\s*)*p\s+(edges?|col|clq|sp|max)\s+\d+[ \t]+\d",
    ),
    "table": ((), rb""),
}
# What a failed download or a wrong suffix leaves, which could otherwise pass for a table.
_NOT_TABLES = {
    "a web page": rb"\s*<(!doctype html|html)\b",
    "JSON": rb'\s*(\[\s*[{\[]|\{\s*")',
    "a Git LFS pointer": rb"version \S+git-lfs",
}
FORMATS = tuple(_FORMATS)
NETWORK_READERS = {
    "gml": network_files.read_gml,
    "graphml": network_files.read_graphml,
    "pajek": network_files.read_pajek,
}


def read_graph(
    path: str | os.PathLike[str],
    *,
    directed: bool | None = None,
    weight: Weight = None,
    columns: Sequence[str | int] | None = None,
    events: str | int | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    format: str | None = None,
) -> Graph:
    """The graph in an edge list, Parquet, Matrix Market, GML, GraphML, Pajek, DIMACS or NumPy file.

    The file may be compressed. Node names are strings, exactly as written. Options left at None
    follow the file, and any doubtful choice raises a `GraphWarning`.

    An edge list is undirected unless it says otherwise or `directed` is set. An edge listed in both
    directions is then one edge; repeats in one direction add their weights. `weight` names the
    column or attribute to use, or is False for none. `columns` names the source and the target.
    Columns go by heading or by number from 1. `format` is one of `FORMATS`.
    """
    for name, value in ("directed", directed), ("header", header):
        if value not in (None, True, False):
            raise InputError(f"{name} must be True, False or None, not {value!r}")
    if comes_from(path, "pandas"):
        source = Source("the table", "", b"")
        frame: Any = path
        table = table_of(source, [cells for _, cells in frame.items()], tuple(map(str, frame)))
        return to_graph(source, _edges(table, columns, weight, events), directed)
    source, format = identify(open_source(path), format, encoding)
    if events is not None and format not in ("table", "parquet"):
        raise source.error(f"the events option is for tables, and this file's format is {format}")
    if columns is not None and format not in ("table", "parquet", "numpy"):
        raise source.error(f"the columns option is for tables, and this file's format is {format}")
    if weight not in (None, False, True) and format in ("mtx", "dimacs"):
        raise source.error(f"the weight option names a column, and this file's format is {format}")
    if format == "table":
        table = read_text(without_dictionaries(source), separator, header)
        edges = _edges(table, columns, weight, events, header is None)
    elif format == "parquet":
        edges = _edges(read_parquet(source), columns, weight, events)
    elif format == "numpy":
        edges = matrix_files.read_numpy(source, columns, weight)
    elif format == "mtx":
        edges = matrix_files.read_matrix_market(source)
    elif format == "dimacs":
        edges = read_dimacs(source)
    else:
        edges = NETWORK_READERS[format](source).edges(weight)
    if weight is False:
        edges = dataclasses.replace(edges, weights=None)
    return to_graph(source, edges, directed)


def _edges(table: Table, columns: Any, weight: Weight, events: Any, doubt: bool = False) -> Edges:
    if events is None:
        return edges_of_table(table, columns, weight, doubt)
    at = table.pick(events)
    cells = table.require(at, "event")
    blank = pa.chunked_array([pa.nulls(len(table), pa.string())])
    rest = [blank if column == at else each for column, each in enumerate(table.columns)]
    edges = edges_of_table(dataclasses.replace(table, columns=rest), columns, weight, doubt)
    return dataclasses.replace(edges, events=number_events(cells))


def identify(source: Source, format: str | None, encoding: str | None) -> tuple[Source, str]:
    """The file's format, and its content, decoded if it is text."""
    if format is not None:
        check_choice("format", format, FORMATS)
    # XML names its own encoding.
    if (format or _format_of(source)) not in ("parquet", "numpy", "graphml"):
        source = source.decoded(encoding)
    for kind, opening in _NOT_TABLES.items():
        if format is None and re.match(opening, source.data[:1000], re.IGNORECASE):
            raise source.error(f"this is {kind}, not a graph or a table")
    return source, format or _format_of(source)


def _format_of(source: Source) -> str:
    start = source.data[: 1 << 16].removeprefix(b"\xef\xbb\xbf")
    return next(
        name
        for name, (suffixes, opening) in _FORMATS.items()
        if source.suffix in suffixes or re.match(opening, start, re.IGNORECASE)
    )
