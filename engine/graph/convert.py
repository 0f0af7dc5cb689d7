"""From other libraries' graphs to a square NumPy or SciPy matrix, with node names."""

import itertools
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from engine.arrays import Array, comes_from, to_numpy
from engine.errors import InputError
from engine.graph.tables import headings
from engine.graph.tables.origin import Origin

MAX_NODES = 2**31 - 1
# Squares of weights, summed over many edges, must stay inside float32.
WEIGHT_RANGE = 1e-15, 1e15
_EDGES_SAMPLED = 1000


def is_usable_weight(largest: float) -> bool:
    return WEIGHT_RANGE[0] <= largest <= WEIGHT_RANGE[1]


def to_matrix(source: Any) -> tuple[Any, list[Any] | None]:
    matrix, names = _unwrap(source)
    if matrix.dtype.kind not in "biuf":
        raise InputError(
            "a graph must be a real SciPy, NumPy, torch or CuPy matrix, a networkx or igraph "
            f"graph, a DataFrame or a PyG Data, not {type(source).__name__} of {matrix.dtype}"
        )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"an adjacency matrix must be square, not of shape {matrix.shape}")
    if not 1 <= matrix.shape[0] <= MAX_NODES:
        raise InputError(f"a graph must have 1 to {MAX_NODES:,} nodes, not {matrix.shape[0]:,}")
    return matrix, names


def as_scipy(source: Any) -> Any:
    """A sparse SciPy, CuPy or torch matrix as SciPy's; None for anything else."""
    if comes_from(source, "cupyx"):
        return source.get()
    if comes_from(source, "torch") and str(getattr(source, "layout", "")).startswith(
        "torch.sparse"
    ):
        entries = source.detach().to_sparse_coo().coalesce()
        coordinates = tuple(to_numpy(entries.indices()))
        return sparse.coo_array((to_numpy(entries.values()), coordinates), entries.shape)
    return source if sparse.issparse(source) else None


def _unwrap(source: Any) -> tuple[Any, list[Any] | None]:
    if (matrix := as_scipy(source)) is not None:
        return matrix, None
    if is_frame(source):
        return _from_frame(source)
    if comes_from(source, "networkx"):
        return _from_networkx(source), list(source)
    if comes_from(source, "igraph"):
        ends = np.array(source.get_edgelist(), np.int64).reshape(-1, 2).T
        weights = source.es["weight"] if source.is_weighted() else None
        if weights is None and source.es.attributes():
            _note_unused_weights(edge.attributes() for edge in source.es)
        matrix = from_edges(ends[0], ends[1], weights, source.vcount(), source.is_directed())
        return matrix, source.vs["name"] if source.is_named() else None
    if comes_from(source, "torch_geometric"):
        if getattr(source, "edge_index", None) is None:
            raise InputError("this PyG object has no edge_index")
        weights = getattr(source, "edge_weight", None)
        ends = to_numpy(source.edge_index)
        return from_edges(ends[0], ends[1], weights, source.num_nodes, directed=True), None
    try:
        return to_numpy(source), None
    except ValueError as error:
        raise InputError(f"not an adjacency matrix: {error}") from None


def is_frame(source: Any) -> bool:
    return comes_from(source, "pandas") and hasattr(source, "columns")


def _from_frame(frame: Any) -> tuple[Any, list[Any] | None]:
    from engine.graph.tables.edge_tables import Choices, edges_of_table
    from engine.graph.tables.edges import assemble
    from engine.graph.tables.frames import FRAME, matrix_of_frame, table_of_frame

    if labelled := matrix_of_frame(frame):
        return labelled
    edges = edges_of_table(table_of_frame(frame), Choices(), keep_integers=True)
    return assemble(FRAME, edges, directed=None)[0], list(edges.names)


def _note_unused_weights(attributes: Iterable[dict[Any, Any]]) -> None:
    numeric = {
        str(name): None
        for fields in itertools.islice(attributes, _EDGES_SAMPLED)
        for name, value in fields.items()
        if isinstance(value, Real) and not isinstance(value, bool)
    }
    headings.note_unweighted(Origin("the graph"), list(numeric), "call that attribute 'weight'")


def _from_networkx(graph: Any) -> sparse.csr_array:
    index = {node: i for i, node in enumerate(graph)}
    edges = list(graph.edges(data="weight"))
    sources = np.array([index[edge[0]] for edge in edges], np.int64)
    targets = np.array([index[edge[1]] for edge in edges], np.int64)
    weights = None
    if any(edge[2] is not None for edge in edges):
        weights = [1 if edge[2] is None else edge[2] for edge in edges]
    else:
        _note_unused_weights(fields for *_, fields in graph.edges(data=True))
    return from_edges(sources, targets, weights, len(index), graph.is_directed())


def from_edges(
    sources: Array, targets: Array, weights: Any, n_nodes: int, directed: bool
) -> sparse.csr_array:
    """Repeats of an unweighted edge count once; the weights of parallel edges add up."""
    try:
        values = np.ones(len(sources)) if weights is None else to_numpy(weights).astype(float)
        if not directed:
            mirrored = sources != targets
            values = np.concatenate([values, values[mirrored]])
            sources, targets = np.r_[sources, targets[mirrored]], np.r_[targets, sources[mirrored]]
        matrix = sparse.csr_array((values, (sources, targets)), (n_nodes, n_nodes))
    except (TypeError, ValueError) as error:
        raise InputError(f"the edges do not form a graph on {n_nodes} nodes: {error}") from None
    if weights is None:
        matrix.data[:] = 1
    return matrix
