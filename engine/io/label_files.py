"""Reading node labels, and matching them to a graph by name."""

import functools
import os
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array
from engine.graph.graph import Graph
from engine.graph.tables import headings
from engine.graph.tables.columns import arrow_of, as_text, first_true, matches, numpy_of, strings
from engine.graph.tables.spellings import FORMULA_START, MISSING, note_doubtful_spellings
from engine.graph.tables.table import Table, table_of
from engine.io.formats import TABLE_FORMATS, identify
from engine.io.graph_files import NETWORK_READERS
from engine.io.matrix_files import load_arrays, names_among
from engine.io.pajek import read_partition
from engine.io.sources import Source, open_source
from engine.io.table_files import cell_text, read_table

_USUAL_ARRAYS = "labels", "label", "y", "gnd", "ci", ""
_UNKNOWN = -1
_ROWS_SAMPLED = 5000


def read_labels(
    path: str | os.PathLike[str],
    graph: Any,
    column: str | int | None = None,
    *,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Array:
    """(n,) labels in the order of `graph.names`, matched by name; −1 where unknown.

    Reads a table of nodes and labels, a node attribute of a GML, GraphML or GEXF file, a Pajek
    .clu file, or a NumPy or MATLAB array. `column` picks the labels, by heading, attribute or
    number from 1, where several could be meant. Whole numbers come back as int64, and other labels
    as strings in an object array. A list of labels without names is taken only for nodes numbered
    from 0 or 1.
    """
    names = names_as_text(graph)
    source, format = identify(open_source(path), None, encoding)
    if format == "pajek":
        return _values(source, _partition(source, names))
    if format in NETWORK_READERS:
        table, column = _attributes(NETWORK_READERS[format](source), column), None
    elif format in ("numpy", "matlab"):
        table, column = _arrays(source, format, column), None
    elif format in TABLE_FORMATS:
        table = _read_table(source, format, names, header, separator=separator, sheet=sheet)
    else:
        raise source.error(f"the format {format} holds no labels")
    try:
        if len(table.columns) == 1:
            return _values(source, _by_number(table, as_text(table.columns[0]), names))
        if (ranges := _ranges(table, column, names)) is not None:
            return _values(source, _by_number(table, ranges, names))
        return _values(source, _by_name(table, column, names))
    except pa.ArrowException as error:
        raise source.error(f"nodes and labels must be text or numbers: {error}") from None


def _read_table(
    source: Source, format: str, names: pa.Array, header: bool | None, **options: Any
) -> Table:
    options["hashtags"] = pc.any(pc.starts_with(names, "#")).as_py()
    table = read_table(source, format, header=header, **options)
    if header is None and table.separator and _header_is_mistaken(table, names):
        return read_table(source, format, header=table.header is None, **options)
    return table


def _header_is_mistaken(table: Table, names: pa.Array) -> bool:
    """The graph's names settle what the file alone leaves open."""
    if len(table.columns) == 1:
        return len(table) == len(names) + (1 if table.header is None else -1)
    top = list(table.header or (cells[0].as_py() or "" for cells in table.columns))
    present = names.filter(pc.is_in(names, strings(top))).to_pylist()
    found = [cell in present for cell in top]
    if table.header is not None:
        return found[0] and not all(map(headings.is_known, table.header))
    unique_label = pc.sum(pc.equal(table.columns[-1], table.columns[-1][0])).as_py() == 1
    wordy = not any(re.search(r"\d", cell) for cell in top)
    return len(table) > 1 and not any(found) and unique_label and wordy


def _attributes(network: Any, column: str | int | None) -> Table:
    fields = {name: [*map(cell_text, cells)] for name, cells in network.node_fields.items()}
    fields.pop("id", None)
    if not fields:
        raise network.source.error("the nodes have no attribute to use as a label")
    table = table_of(network.source, [list(network.names), *fields.values()], ("node", *fields))
    chosen = _label_column(table, 0, column)
    return table_of(network.source, [table.columns[c] for c in (0, chosen)], ("node", "label"))


def _arrays(source: Source, format: str, column: str | int | None) -> Table:
    arrays = load_arrays(source, format)
    wanted = [
        name for name in arrays if (name == column if column else name.lower() in _USUAL_ARRAYS)
    ]
    if len(wanted := wanted or ([] if column else list(arrays))) != 1:
        raise source.error(f"set the label column to one of {', '.join(arrays)}")
    labels = arrays[wanted[0]]
    if not isinstance(labels, np.ndarray) or labels.ndim == 0 or labels.shape[1:] not in ((), (1,)):
        raise source.error(f"labels must be a list, not an array of shape {labels.shape}")
    names = names_among(source, arrays, len(labels))
    if names is None:
        return table_of(source, [labels.ravel()])
    return table_of(source, [names, labels.ravel()], ("node", "label"))


def _partition(source: Source, names: pa.Array) -> pa.Array:
    """Pajek lists one class a vertex, in the order of the network's file."""
    classes = read_partition(source)
    if len(classes) != len(names):
        raise source.error(f"{len(classes):,} classes are listed for {len(names):,} nodes")
    if (order := _numbering(names)) is not None:
        return classes.take(arrow_of(order))
    if names.equals(names.sort()):
        source.note("classes go by vertex number, so they fit only the Pajek file they came with")
    return classes


def _numbering(names: pa.Array) -> Array | None:
    """Each node's place from 0, if the nodes are numbered from 0 or from 1 without gaps."""
    if not matches(names, r"^(0|[1-9]\d{0,9})$").all():
        return None
    numbers = numpy_of(names.cast(pa.int64()))
    first = numbers.min()
    return numbers - first if first <= 1 and numbers.max() - first == len(names) - 1 else None


def _by_number(table: Table, labels: Any, names: pa.Array) -> pa.Array:
    if pc.all(pc.is_in(labels, names)).as_py() and len(labels.unique()) == len(labels):
        raise table.source.error("this lists nodes but no labels; add a second column")
    if (order := _numbering(names)) is None or len(labels) != len(names):
        raise table.source.error(
            f"{len(labels):,} labels without names cannot be matched to {len(names):,} nodes "
            f"named like {names[0].as_py()!r}; give two columns, node and label"
        )
    return labels.take(arrow_of(order))


def _ranges(table: Table, column: str | int | None, names: pa.Array) -> pa.Array | None:
    """One label a node, if each row labels the half-open range of nodes from i to j."""
    starts = headings.find(table.header or (), ("i", "start"))
    stops = headings.find(table.header or (), ("j", "stop", "end"))
    if not (starts and stops and table.is_numeric(starts[0]) and table.is_numeric(stops[0])):
        return None
    low, high = (table.numbers(c[0], "bound").astype(np.int64) for c in (starts, stops))
    order = np.argsort(low)
    rest = [c for c in range(len(table.columns)) if c not in (starts[0], stops[0])]
    tiled = np.array_equal(np.r_[low[order], len(names)], np.r_[0, high[order]])
    if not (rest and tiled and (high > low).all()):
        return None
    parts = [as_text(table.columns[c]) for c in (rest if column is None else [table.pick(column)])]
    return pc.binary_join_element_wise(*parts, " ").take(np.repeat(order, (high - low)[order]))


def names_as_text(graph: Any) -> pa.Array:
    return strings([str(name) for name in Graph(graph).names.tolist()])


def rows_of(cells: Any, names: pa.Array) -> Any:
    """The graph's row for each cell, or null."""
    rows = pc.index_in(cells, names)
    if not rows.null_count:
        return rows
    # macOS stores accents apart from their letters, and web pages have other spaces.
    plain = (pc.utf8_normalize(each, "NFKD") for each in (cells, names))
    return pc.coalesce(rows, pc.index_in(_bare(cells), names), pc.index_in(*plain))


def _bare(cells: Any) -> Any:
    """Our own tables write =1+1 as '=1+1."""
    return pc.replace_substring_regex(cells, f"^'{FORMULA_START}", r"\1")


def _node_column(table: Table, labels: int | None, names: pa.Array) -> int:
    """The column that names the most different nodes; of equals, one with a likely heading."""
    likely = headings.find(table.header or (), headings.NODES)
    sample = np.arange(0, len(table), max(1, min(len(table), len(names)) // _ROWS_SAMPLED))

    @functools.cache
    def merit(column: int) -> tuple[bool, int, bool]:
        cells = table.columns[column]
        if pa.types.is_nested(cells.type):
            return False, 0, False
        listed = as_text(cells.take(arrow_of(sample)))
        found = pc.sum(pc.or_(*(pc.is_in(names, x) for x in (listed, _bare(listed))))).as_py()
        is_index = table.header is not None and not table.header[column] and len(table.columns) > 2
        return found > 0 and (column in likely or not (likely or is_index)), found, column in likely

    columns = [column for column in range(len(table.columns)) if column != labels]
    if table.header is None and merit(columns[0])[1]:
        return columns[0]
    named = [c for c in columns if c not in headings.find(table.header or (), headings.LABELS)]
    best = max(columns, key=merit)
    # Gephi keeps names under "Label"; small whole labels also match numbered nodes by chance.
    return best if best in named or 2 * merit(best)[1] > len(sample) else (named or columns)[0]


def _label_column(table: Table, nodes: int, column: str | int | None) -> int:
    if column is not None:
        return table.pick(column)
    others = [c for c in table.filled() if c != nodes]
    if len(others) > 1:  # What differs for every node is another name. Cytoscape adds "selected".
        flat = [c for c in others if not pa.types.is_nested(table.columns[c].type)]
        others = [c for c in flat if len(table.columns[c].unique()) < len(table)] or others
        others = [c for c in others if not table.header or table.header[c] != "selected"] or others
    for words in headings.LABELS, ("value", "gt"):
        if len(others) > 1:
            others = [c for c in headings.find(table.header or (), words) if c in others] or others
    if not others:
        raise table.source.error("the column of labels is empty")
    if len(others) > 1:
        titles = ", ".join(map(table.title, others[:10]))
        raise table.source.error(f"the labels could be in {titles}; set the label column")
    return others[0]


def _by_name(table: Table, column: str | int | None, names: pa.Array) -> pa.Array:
    nodes = _node_column(table, None if column is None else table.pick(column), names)
    chosen = _label_column(table, nodes, column)
    listed = as_text(table.require(nodes, "node"))
    rows, labels = rows_of(listed, names), as_text(table.columns[chosen]).combine_chunks()
    if rows.null_count:
        _report_strangers(table, listed, rows, names)
    at = np.flatnonzero(numpy_of(pc.and_(rows.is_valid(), labels.is_valid())))
    found = numpy_of(rows)[at]
    where = np.full(len(names), -1)
    where[found[::-1]] = at[::-1]
    earlier = labels.take(arrow_of(where[found]))
    if pc.any(clash := pc.not_equal(earlier, labels.take(arrow_of(at)))).as_py():
        row = int(at[first_true(clash)])
        both = f"{earlier[first_true(clash)].as_py()!r} and {labels[row].as_py()!r}"
        raise table.error(f"node {listed[row].as_py()!r} has two labels, {both}", row)
    if absent := len(names) - pc.count_distinct(rows).as_py():
        table.source.note(f"{absent:,} of {len(names):,} nodes are not listed, and have no label")
    return pa.concat_arrays([labels, pa.nulls(1, labels.type)]).take(
        arrow_of(where % (len(labels) + 1))
    )


def _report_strangers(table: Table, listed: Any, rows: Any, names: pa.Array) -> None:
    row = first_true(rows.is_null())
    example = listed[row].as_py()
    if rows.null_count == len(rows):
        raise table.source.error(
            f"no name matches: this file has {example!r}, the graph {names[0].as_py()!r}"
        )
    same_count = len(listed) == len(names) and rows.null_count == 1
    if same_count and all(_numbering(each) is not None for each in (listed, names)):
        start = 0 if example == "0" else 1
        problem = f"nodes are numbered from {start} here, but from {1 - start} in the graph"
        raise table.source.error(problem)
    table.source.note(
        f"{rows.null_count:,} listed nodes, such as {example!r}, are not in the graph"
    )


def _values(source: Source, labels: Any) -> Array:
    labels = labels.combine_chunks() if isinstance(labels, pa.ChunkedArray) else labels
    encoded = labels.dictionary_encode()
    classes, codes = encoded.dictionary.to_pylist(), numpy_of(encoded.indices, -1)
    missing = [name for name in classes if name.casefold() in MISSING]
    whole = {name: re.fullmatch(r"(-?(?:0|[1-9]\d{0,17}))([.,]0+)?", name) for name in classes}
    if all(whole[name] or name in missing for name in classes):
        numbers = [int(found[1]) if (found := whole[name]) else _UNKNOWN for name in classes]
        return np.array([*numbers, _UNKNOWN], np.int64)[codes]
    note_doubtful_spellings(source, encoded.dictionary, "classes")
    if missing:
        source.note(f"{missing[0]!r} was read as a class; leave a cell empty for an unknown label")
    values = [_UNKNOWN if name == "-1" else name for name in classes]
    return np.array([*values, _UNKNOWN], object)[codes]
