"""What every reader produces, and the one rule for turning it into a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array
from engine.graph.events import Events
from engine.graph.tables.columns import arrow_of, as_text, counts_of, numpy_of
from engine.graph.tables.origin import Origin

Weight = str | int | bool | None


@dataclass(frozen=True)
class Edges:
    sources: Array  # Row numbers.
    targets: Array
    weights: Array | None
    names: Sequence[Any] | Array
    directed: bool | None  # None if the file does not say.
    events: tuple[Array, Array] | None = None  # Each row's event, and the events' names.
    numbered: bool = False  # The names are only the nodes' places in the file.
    triangle: bool = False  # A matrix with nothing on one side of its diagonal.

    def with_arcs(self, arcs: Array) -> "Edges":
        """Directed if any row is an arc; the other rows then run both ways."""
        if arcs.all() or not arcs.any():
            return replace(self, directed=bool(arcs.any()))
        return self.with_mirrors(~arcs)

    def with_mirrors(self, rows: Array) -> "Edges":
        """A directed graph in which these rows also run backwards, unless one of them does."""
        n, sources, targets = np.int64(len(self.names)), self.sources, self.targets
        extra = rows & ~np.isin(targets * n + sources, (sources * n + targets)[rows])
        return replace(
            self,
            sources=np.r_[sources, targets[extra]],
            targets=np.r_[targets, sources[extra]],
            weights=None if self.weights is None else np.r_[self.weights, self.weights[extra]],
            events=self.events and (np.r_[self.events[0], self.events[0][extra]], self.events[1]),
            directed=True,
        )


def joined(parts: list[Edges], names: Array, numbered: bool) -> Edges:
    """One graph from lists on the same nodes. Where only some have weights, the rest weigh 1."""
    rows = [(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0, bool))]
    for part in parts:
        ones = np.ones(len(part.sources))
        weights = ones if part.weights is None else part.weights
        rows.append((part.sources, part.targets, weights, ones == part.directed))
    sources, targets, weights, arcs = map(np.concatenate, zip(*rows, strict=True))
    kept = weights if any(part.weights is not None for part in parts) else None
    return Edges(sources, targets, kept, names, None, numbered=numbered).with_arcs(arcs)


def assemble(
    source: Origin, edges: Edges, directed: bool | None
) -> tuple[sparse.csr_array, Events | None]:
    """`directed`, unless None, overrules the file."""
    n, weights, events = len(edges.names), edges.weights, None
    if not n:
        raise source.error("the graph has no nodes")
    if weights is not None and not (finite := np.isfinite(weights)).all():
        at = np.argmin(finite)
        pair = f"{edges.names[edges.sources[at]]!r} and {edges.names[edges.targets[at]]!r}"
        raise source.error(f"weights must be finite, not {weights[at]} between {pair}")
    mirror = not (edges.directed and not edges.triangle if directed is None else directed)
    sources, targets = (np.asarray(each, np.int64) for each in (edges.sources, edges.targets))
    if edges.events is not None:
        events = Events(sources, targets, weights, *edges.events)
        events = each_pair_one_way(events, n) if mirror else events
        sources, targets = events.sources, events.targets
        weights = np.ones(len(sources)) if events.weights is None else events.weights
    found = kernels.io.edges.assemble(sources, targets, weights, n, mirror)
    matrix = sparse.csr_array((found.data, found.indices, found.indptr), (n, n))
    if weights is not None and found.repeated and events is None:
        source.note(f"the weights of repeated edges were added up ({found.repeated:,} pairs)")
    n_pairs = (len(found.data) - found.loops) // 2
    advice = "the graph is read as undirected, unless you set the directed option"
    if directed is None and edges.triangle:
        source.note(f"the matrix has only one triangle; {advice}")
    elif directed is None and found.unequal:
        pairs = f"{found.unequal:,} pairs have another weight in each direction"
        source.note(f"{pairs}, and keep the larger; {advice}")
    elif directed is None and edges.directed is None and 0 < found.mutual < n_pairs:
        pairs = f"{found.mutual:,} of {n_pairs:,} pairs are listed in both directions"
        source.note(f"{pairs}, and count once; {advice}")
    return matrix, events


def each_pair_one_way(rows: Events, n_nodes: int) -> Events:
    """An undirected pair that one event lists both ways keeps its heavier direction."""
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
    return ids, numpy_of(names)


def number_nodes(sources: pa.ChunkedArray, targets: pa.ChunkedArray) -> tuple[Array, Array, Any]:
    """Both columns as row numbers, and the rows' names as Arrow strings.

    Names are sorted, by value if all are digits, so that the order of lines changes no result.
    """
    ids: Array | None
    if all(pa.types.is_signed_integer(each.type) for each in (sources, targets)):
        ids = np.concatenate([numpy_of(sources), numpy_of(targets)], dtype=np.int64)
    else:
        cells = pa.chunked_array(as_text(sources).chunks + as_text(targets).chunks)
        ids = counts_of(cells)
    if ids is None:
        rows, names = _rank(cells)
    elif ids.min() >= 0 and (largest := ids.max()) < 4 * len(ids):
        present = np.zeros(largest + 1, bool)
        present[ids] = True
        rows = ids if present.all() else (present.cumsum(dtype=np.int32) - 1)[ids]
        names = arrow_of(np.flatnonzero(present))
    else:
        rows, names = _rank(pa.chunked_array([arrow_of(ids)]))
    return rows[: len(sources)], rows[len(sources) :], names.cast(pa.string())


def _rank(cells: Any) -> tuple[Array, Any]:
    encoded = cells.dictionary_encode()
    names = encoded.chunks[-1].dictionary
    keys = {"name": names}
    if pa.types.is_string(names.type) and pc.all(pc.ascii_is_decimal(names)).as_py():
        keys = {"length": pc.binary_length(names), "name": names}
    order = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys])
    ranks = np.empty(len(order), np.int32)
    ranks[numpy_of(order)] = np.arange(len(order))
    rows = np.concatenate([ranks[numpy_of(chunk.indices)] for chunk in encoded.chunks], dtype=int)
    return rows, names.take(order)
