"""Reading a series of graphs from a time-stamped edge list, or from a folder."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from engine.arrays import Array
from engine.device.selection import check_fits
from engine.errors import InputError
from engine.graph.collection import on_shared_nodes
from engine.graph.convert import is_frame
from engine.graph.events import Events
from engine.graph.graph import Graph
from engine.graph.series import MAX_SNAPSHOTS, Snapshots
from engine.graph.tables.columns import strings
from engine.graph.tables.edge_tables import Choices, edges_of_table, settled
from engine.graph.tables.edges import Edges, Weight, each_pair_one_way, number_nodes
from engine.graph.tables.frames import table_of_frame
from engine.graph.tables.table import Table
from engine.graph.tables.times import Window, time_column, times_of
from engine.io.formats import TABLE_FORMATS, identify
from engine.io.graph_files import read_graph
from engine.io.sources import chunks_of, joined
from engine.io.table_files import EDGE_SHEETS, read_table
from engine.io.text_tables import stream_text

if TYPE_CHECKING:
    import pandas as pd

Progress = Callable[[int, int | None], object]


def read_snapshots(
    path: "str | os.PathLike[str] | pd.DataFrame",
    every: Any = None,
    *,
    time: str | int | None = None,
    directed: bool | None = None,
    weight: Weight = None,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    format: str | None = None,
    progress: Progress | None = None,
) -> Snapshots:
    """A graph for each window of a time-stamped edge list, or for each file of a folder.

    `every` is the windows' length: such as "20min", "1d" or "1mo" for Unix times and dates, or a
    number in the times' own unit. `time` names their column, if that is not plain. A pair's weight
    is its number of rows in the window, or the sum of their weights; `weight=False` makes it 1.
    Empty windows are left out. UTF-8 text is streamed, and its rows may be in any order.

    A folder's files are taken in the order of their names, with numbers by value. The other options
    are those of `read_graph`. `progress(done, total)` counts rows or files.
    """
    layout: dict[str, Any] = {"header": header, "separator": separator, "encoding": encoding}
    layout |= {"sheet": sheet, "format": format}
    if isinstance(path, str | os.PathLike) and (folder := Path(path).expanduser()).is_dir():
        if every is not None or time is not None:
            raise InputError(f"{path} is a folder of snapshots, so every and time do not apply")
        options = layout | {"directed": directed, "weight": weight, "columns": columns}
        return _read_folder(folder, options, progress)
    if every is None:
        raise InputError("set the every option to the length of a window, such as 20min or 1d")
    window = Window.of(every)
    tables = iter([table_of_frame(path)]) if is_frame(path) else _tables(path, **layout)
    first = next(tables)
    at = time_column(first, time)
    choices = settled(first.without(at), Choices(columns, weight))
    tally, rows = _Tally(), 0
    for table in chain([first], tables):
        times = times_of(table, at, window)
        edges = edges_of_table(table.without(at), choices, keep_integers=is_frame(path))
        directed = bool(edges.directed) if directed is None else directed
        if len(edges.sources) != len(table):
            raise table.source.error("directed and undirected rows are mixed; drop the Type column")
        windows, places = np.unique(window.numbers(times), return_inverse=True)
        if (count := len(tally.parts.keys() | set(windows))) > MAX_SNAPSHOTS:
            raise table.source.error(
                f"every={every} gives {count:,} snapshots or more, and the limit is "
                f"{MAX_SNAPSHOTS:,}; use longer windows"
            )
        tally.add(edges, times, windows, places, directed)
        if progress is not None:
            progress(rows := rows + len(table), None)
    numbers = np.array(sorted(tally.parts))
    if len(numbers) < 2:
        raise first.source.error(
            f"every={every} gives one snapshot, from {window.starts(numbers)[0]}; use shorter "
            "windows" + ", or a plain number if these are not Unix times" * bool(window.unit)
        )
    graphs = tally.graphs(bool(directed), binary=weight is False)
    steps = np.diff(numbers, prepend=numbers[0]).clip(max=2**40).astype(np.int64)
    return Snapshots(graphs, window.starts(numbers), steps.cumsum())


def read_graphs(
    paths: Sequence[Path], options: dict[str, Any], progress: Progress | None = None
) -> list[Graph]:
    """Each file's graph, on the nodes of all."""
    graphs = []
    for path in paths:
        graphs.append(read_graph(path, **options))
        if progress is not None:
            progress(len(graphs), len(paths))
    return on_shared_nodes(graphs, [path.name for path in paths])


def _read_folder(folder: Path, options: dict[str, Any], progress: Progress | None) -> Snapshots:
    paths = [path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")]
    if not 2 <= len(paths) <= MAX_SNAPSHOTS:
        raise InputError(
            f"a series needs from 2 to {MAX_SNAPSHOTS:,} files, but {folder} has {len(paths):,}"
        )
    paths.sort(key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(30), path.name))
    names = np.array([path.name for path in paths], object)
    return Snapshots(read_graphs(paths, options, progress), names, np.arange(len(paths)))


def _tables(
    path: Any, *, format: str | None, encoding: str | None, sheet: str | None, **layout: Any
) -> Iterator[Table]:
    chunks = chunks_of(path)
    first = next(chunks)
    chunks = chain([first], chunks)
    opening = replace(first, data=first.data.rpartition(b"\n")[0])  # With no half character.
    if encoding is None and identify(opening, format, None)[1] == "table":
        return stream_text(chunks, **layout)
    source, format = identify(joined(chunks), format, encoding)
    if format not in TABLE_FORMATS:
        raise source.error(f"times are read from a table of edges, not from the format {format}")
    return iter([read_table(source, format, sheet=sheet, usual_sheets=EDGE_SHEETS, **layout)])


class _Tally:
    """The total weight of each pair in each window, so that the rows need not be kept."""

    def __init__(self) -> None:
        self.row_of: dict[Any, int] = {}
        self.parts: dict[float, list[tuple[Array, Array]]] = defaultdict(list)

    def add(
        self, edges: Edges, times: Array, windows: Array, places: Array, directed: bool
    ) -> None:
        n, sources, targets = len(edges.names), edges.sources, edges.targets
        weights = np.ones(len(times)) if edges.weights is None else edges.weights
        if not directed and (sources > targets).any():  # Both ends may log one contact.
            moments, ids = np.unique(times, return_inverse=True)
            once = each_pair_one_way(
                Events(np.int64(1) * sources, targets, weights, ids, moments), n
            )
            place_of = np.empty(len(moments), int)
            place_of[ids] = places
            sources, targets, places = once.sources, once.targets, place_of[once.ids]
            assert once.weights is not None
            weights = once.weights
        keys, which = np.unique((places * n + sources) * n + targets, return_inverse=True)
        totals: Array = np.bincount(which, weights)
        if (totals == (short := totals.astype(np.float32))).all():
            totals = short
        rows = np.array(
            [self.row_of.setdefault(x, len(self.row_of)) for x in edges.names], np.int32
        )
        ends = np.stack([rows[keys // n % n], rows[keys % n]])
        bounds = keys.searchsorted(np.arange(len(windows) + 1) * n * n)
        for number, start, stop in zip(windows, bounds, bounds[1:], strict=False):
            self.parts[number].append((ends[:, start:stop].copy(), totals[start:stop].copy()))

    def graphs(self, directed: bool, binary: bool) -> list[Graph]:
        """In order of time, with the nodes in the order of `read_graph`. Empties the tally."""
        n, given = len(self.row_of), np.fromiter(self.row_of, object)
        check_fits(f"{len(self.parts):,} snapshots of {n:,} nodes", 12 * n * len(self.parts))
        spelt = pa.chunked_array([strings([*map(str, given)])])
        rows = number_nodes(spelt, spelt)[0].astype(np.int32)
        names, graphs = given[np.argsort(rows)], []
        for number in sorted(self.parts):
            ends, weights = (np.hstack(each) for each in zip(*self.parts.pop(number), strict=True))
            matrix = sparse.csr_array((weights, tuple(rows[ends])), (n, n))
            if not directed:
                matrix = matrix + matrix.T - sparse.diags_array(matrix.diagonal())
            graphs.append(Graph(matrix.sign() if binary else matrix.copy(), names))
        return graphs
