"""Reading a graph from a file or a DataFrame."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.graph.convert import is_frame
from engine.graph.graph import Graph
from engine.graph.tables.edge_tables import Choices, edges_of_table
from engine.graph.tables.edges import Edges, Weight, assemble
from engine.graph.tables.frames import FRAME, matrix_of_frame, table_of_frame
from engine.graph.tables.headings import weight_attribute
from engine.graph.tables.matrices import edges_of_matrix, edges_of_square
from engine.graph.tables.origin import Origin
from engine.io import list_files, matrix_files
from engine.io.formats import identify
from engine.io.gml import read_gml
from engine.io.layout import checked_separator
from engine.io.pajek import read_pajek
from engine.io.sources import Source, open_source
from engine.io.table_files import EDGE_SHEETS, read_table
from engine.io.xml_networks import read_gexf, read_graphml

if TYPE_CHECKING:
    import pandas as pd

NETWORK_READERS = {"gml": read_gml, "graphml": read_graphml, "gexf": read_gexf}
_TABLES, _ARRAYS = ("table", "parquet", "workbook", "json"), ("numpy", "matlab")
# The formats for which an option can change anything. It is refused for the others.
_TAKEN_BY = {
    "columns": (*_TABLES, *_ARRAYS),
    "weight": (*_TABLES, *_ARRAYS, *NETWORK_READERS, "pajek"),
    "events": _TABLES,
    "sheet": ("workbook", *_ARRAYS),
}


def read_graph(
    path: "str | os.PathLike[str] | pd.DataFrame",
    *,
    directed: bool | None = None,
    weight: Weight = None,
    columns: Sequence[str | int] | None = None,
    events: str | int | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    format: str | None = None,
) -> Graph:
    """The graph in an edge list, matrix, workbook or network file, or in a pandas DataFrame.

    The file may be compressed. Its node names are strings, exactly as written. Options left at
    None follow the file, and any doubtful choice raises a `GraphWarning`.

    An edge list is undirected unless it says otherwise or `directed` is set. An edge listed in both
    directions is then one edge; repeats in one direction add their weights. `weight` names the
    column or attribute to use, or is False for none. `columns` names the source and the target.
    `events` names a column of occasions, such as papers: it fills `Graph.events`, and a pair's
    weights add up over them. Columns go by heading or by number from 1. `sheet` names a workbook's
    sheet, or an array of a .mat or .npz file. `format` is one of `engine.io.formats.FORMATS`.
    """
    for name, value in ("directed", directed), ("header", header):
        if value not in (None, True, False):
            raise InputError(f"{name} must be True, False or None, not {value!r}")
    choices = Choices(columns, weight, events, header)
    if is_frame(path):
        return _to_graph(FRAME, _edges_of_frame(path, choices), directed, weight)
    source, format = identify(open_source(path), format, encoding)
    named_weight = None if isinstance(weight, bool) else weight
    given = {"columns": columns, "weight": named_weight, "events": events, "sheet": sheet}
    for option, formats in _TAKEN_BY.items():
        if given[option] is not None and format not in formats:
            raise source.error(f"the {option} option does not apply to the format {format}")
    edges = _edges_of_file(source, format, choices, separator, sheet, directed)
    return _to_graph(source, edges, directed, weight)


def _edges_of_frame(frame: "pd.DataFrame", choices: Choices) -> Edges:
    if choices.columns is None and choices.events is None and (found := matrix_of_frame(frame)):
        return edges_of_matrix(FRAME, *found)
    return edges_of_table(table_of_frame(frame), choices, keep_integers=True)


def _edges_of_file(
    source: Source,
    format: str,
    choices: Choices,
    separator: str | None,
    sheet: str | None,
    directed: bool | None,
) -> Edges:
    if format in NETWORK_READERS:
        return NETWORK_READERS[format](source).edges(choices.weight)
    if format in _ARRAYS:
        return matrix_files.read_arrays(source, format, choices, sheet)
    if format == "mtx":
        return matrix_files.read_matrix_market(source, directed)
    if format == "pajek":
        network = read_pajek(source)
        attributes = [] if network.weights is None else ["weight"]
        weight_attribute(source, attributes, attributes, choices.weight)  # Refuses any other.
        return network
    if format == "dimacs":
        return list_files.read_dimacs(source)
    if format in ("sif", "adjlist"):
        return list_files.read_lists(source, format, checked_separator(separator))
    if format == "table":
        source, weight = list_files.without_dictionaries(source, choices.weight)
        choices = choices._replace(weight=weight)
    table = read_table(
        source,
        format,
        separator=separator,
        header=choices.header,
        sheet=sheet,
        usual_sheets=EDGE_SHEETS,
    )
    if format != "matrix":
        return edges_of_table(table, choices)
    if (edges := edges_of_square(table, insist=True)) is None:
        raise source.error(f"{len(table):,} rows of {len(table.columns):,} columns are not square")
    return edges


def _to_graph(source: Origin, edges: Edges, directed: bool | None, weight: Weight) -> Graph:
    edges = replace(edges, weights=None) if weight is False else edges
    matrix, events = assemble(source, edges, directed)
    try:
        graph = Graph(matrix, edges.names)
    except InputError as error:
        raise source.error(str(error)) from None
    graph.events, graph.numbered = events, edges.numbered
    return graph
