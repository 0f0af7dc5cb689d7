"""What every reader produces, and the one rule for turning it into a graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array
from engine.errors import InputError
from engine.graph.events import Events
from engine.graph.graph import Graph
from engine.io.sources import Source
from engine.io.tables import as_text

# A few bytes of header can declare any number of nodes.
MAX_DECLARED_NODES = 50_000_000

Weight = str | int | bool | None


@dataclass(frozen=True)
class Edges:
    sources: Array  # Row numbers.
    targets: Array
    weights: Array | None
    names: Sequence[str] | Array
    directed: bool | None  # None if the file does not say.
    events: tuple[Array, Array] | None = None  # Each row's event, and the events' names.


def to_graph(source: Source, edges: Edges, directed: bool | None) -> Graph:
    """`directed`, unless None, overrules the file."""
    n, weighted = len(edges.names), edges.weights is not None
    if not n:
        raise source.error("the graph has no nodes")
    if edges.weights is not None and not (finite := np.isfinite(edges.weights)).all():
        at = np.argmin(finite)
        pair = f"{edges.names[edges.sources[at]]!r} and {edges.names[edges.targets[at]]!r}"
        raise source.error(f"weights must be finite, not {edges.weights[at]} between {pair}")
    mirror = not (edges.directed if directed is None else directed)
    sources, targets = (np.asarray(each, np.int64) for each in (edges.sources, edges.targets))
    weights, events = edges.weights, None
    if edges.events is not None:
        events = _events(Events(sources, targets, weights, *edges.events), n, mirror)
        sources, targets, weighted = events.sources, events.targets, False
        weights = np.ones(len(sources)) if events.weights is None else events.weights
    found = kernels.io.edges.assemble(sources, targets, weights, n, mirror)
    try:
        graph = Graph(
            sparse.csr_array((found.data, found.indices, found.indptr), (n, n)), edges.names
        )
    except InputError as error:
        raise source.error(str(error)) from None
    graph.events = events
    if weighted and found.repeated:
        source.note(f"the weights of repeated edges were added up ({found.repeated:,} pairs)")
    advice = "the graph is read as undirected, unless you set the directed option"
    if directed is None and found.unequal:
        pairs = f"{found.unequal:,} pairs have another weight in each direction"
        source.note(f"{pairs}, and keep the larger; {advice}")
    elif directed is None and edges.directed is None and 0 < found.mutual < graph.n_edges:
        pairs = f"{found.mutual:,} of {graph.n_edges:,} pairs are listed in both directions"
        source.note(f"{pairs}, and count once; {advice}")
    return graph


def _events(rows: Events, n_nodes: int, undirected: bool) -> Events:
    """An undirected pair that one event lists both ways keeps its heavier direction."""
    if not undirected:
        return rows
    low, high = np.minimum(rows.sources, rows.targets), np.maximum(rows.sources, rows.targets)
    pairs = np.unique(low * n_nodes + high, return_inverse=True)[1]
    groups = np.unique(pairs * len(rows.names) + rows.ids, return_inverse=True)[1]
    backward = rows.sources > rows.targets
    sizes = None if rows.weights is None else abs(rows.weights)
    sums = np.bincount(2 * groups + backward, sizes, 2 * groups.max() + 2).reshape(-1, 2)
    kept = backward == sums.argmax(1)[groups]
    weights = None if rows.weights is None else rows.weights[kept]
    return Events(low[kept], high[kept], weights, rows.ids[kept], rows.names)


def number_events(cells: pa.ChunkedArray) -> tuple[Array, Array]:
    ids, names = _rank(as_text(cells))
    return ids, names.to_numpy(zero_copy_only=False)


def check_declared(source: Source, n_nodes: int) -> None:
    if n_nodes > MAX_DECLARED_NODES:
        raise source.error(f"{n_nodes:,} nodes are declared; the limit is {MAX_DECLARED_NODES:,}")


def numerals(numbers: Array) -> Array:
    return pa.array(numbers).cast(pa.string()).to_numpy(zero_copy_only=False)


def number_nodes(sources: pa.ChunkedArray, targets: pa.ChunkedArray) -> tuple[Array, Array, Any]:
    """Both columns as row numbers, and the rows' names as Arrow strings.

    Names are sorted, by value if all are digits, so that the order of lines changes no result.
    """
    ids: Array | None
    if all(pa.types.is_signed_integer(each.type) for each in (sources, targets)):
        ids = np.concatenate([sources.to_numpy(), targets.to_numpy()], dtype=np.int64)
    else:
        cells = pa.chunked_array(as_text(sources).chunks + as_text(targets).chunks)
        ids = _as_integers(cells)
    if ids is None:
        rows, names = _rank(cells)
    elif ids.min() >= 0 and (largest := ids.max()) < 4 * len(ids):
        present = np.zeros(largest + 1, bool)
        present[ids] = True
        rows = ids if present.all() else (present.cumsum(dtype=np.int32) - 1)[ids]
        names = pa.array(np.flatnonzero(present))
    else:
        rows, names = _rank(pa.chunked_array([ids]))
    return rows[: len(sources)], rows[len(sources) :], names.cast(pa.string())


def _as_integers(cells: pa.ChunkedArray) -> Array | None:
    chunks = [chunk for chunk in cells.chunks if len(chunk)]
    ids, ends = np.empty(len(cells), np.int64), np.cumsum([len(chunk) for chunk in chunks])
    failures = []

    def parse(start: int, stop: int) -> None:
        for chunk, end in zip(chunks[start:stop], ends[start:stop], strict=True):
            _, offsets, text = chunk.buffers()
            views = np.frombuffer(offsets, np.int32)[chunk.offset :], np.frombuffer(text, np.uint8)
            for view in views:
                view.flags.writeable = False  # Numba would compile once for each kind.
            if not kernels.io.text.parse_counts(*views, ids[end - len(chunk) : end]):
                failures.append(chunk)

    kernels.run_tasks(parse, len(chunks), 5 * len(ids))
    return None if failures else ids


def _rank(cells: Any) -> tuple[Array, Any]:
    encoded = cells.dictionary_encode()
    names = encoded.chunks[-1].dictionary
    keys = {"name": names}
    if pa.types.is_string(names.type) and pc.all(pc.ascii_is_decimal(names)).as_py():
        keys = {"length": pc.binary_length(names), "name": names}
    order = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy()
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    rows = np.concatenate([ranks[chunk.indices.to_numpy()] for chunk in encoded.chunks], dtype=int)
    return rows, names.take(order)
