"""The graph type."""

import hashlib
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array, comes_from, to_numpy
from engine.errors import GraphWarning, InputError, check_choice
from engine.graph.convert import WEIGHT_RANGE, is_usable_weight, to_matrix
from engine.graph.events import Events
from engine.graph.weights import RESCALINGS, rescaled_weights

if TYPE_CHECKING:
    from engine.device.gpu_graph import GpuGraph


class Graph:
    """A graph, checked once so that every later call starts at once.

    `source` is a SciPy, NumPy, torch or CuPy matrix, a networkx or igraph graph (weights from the
    edge attribute `weight`), a PyG `Data` (weights from `edge_weight`) or a pandas DataFrame (a
    labelled matrix, or a table of edges as `read_graph` reads it). A matrix that is symmetric up to
    round-off is undirected. A SciPy CSR matrix is shared, not copied: do not change it while the
    graph is in use. An undirected graph that is on a GPU stays there, until a method that runs on
    the host needs it.
    """

    n_nodes: int
    directed = False
    weighted = False
    signed = False
    n_loops = 0
    on_gpu: "GpuGraph | None" = None
    events: Events | None = None  # If its edge list named them.
    numbered = False  # Its file had no names, so `names` only counts the rows.
    _names: Array | None = None
    _words: Array | None = None

    def __init__(self, source: Any, names: Sequence[Any] | Array | None = None) -> None:
        if isinstance(source, Graph):
            vars(self).update(vars(source))
        elif (on_gpu := _left_on_gpu(source)) is not None:
            self.on_gpu, self.n_nodes = on_gpu, on_gpu.n_nodes
            self._take_traits(on_gpu.scan)
        else:
            matrix, own_names = to_matrix(source)
            names = own_names if names is None else names
            self.n_nodes = matrix.shape[0]
            if not sparse.issparse(matrix):
                matrix = matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix
                self._words = _pack(matrix)
            if self._words is None:
                self._adopt(sparse.csr_array(matrix))
        if names is not None:
            if len(names) != self.n_nodes:
                raise InputError(f"{len(names)} names were given for {self.n_nodes} nodes")
            self._names = np.fromiter(names, object, self.n_nodes)
            self.numbered = False

    @classmethod
    def from_words(cls, words: Array) -> Self:
        """Wrap one packed graph, as the samplers make them."""
        graph = cls.__new__(cls)
        graph.n_nodes, graph._words = words.shape[1], words
        return graph

    def _adopt(self, matrix: sparse.csr_array) -> None:
        if matrix.dtype not in (np.float32, np.float64):
            matrix = matrix.astype(np.float64)
        if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
            raise InputError("the CSR matrix is corrupt: its row offsets decrease")
        scan = kernels.graph.scan_csr(matrix.indptr, matrix.indices, matrix.data)
        if not scan.in_range:
            raise InputError("the CSR matrix is corrupt: a column index is out of range")
        if not scan.finite:
            entries, at = matrix.tocoo(), np.argmin(np.isfinite(matrix.data))
            where = f"{entries.row[at]} and {entries.col[at]}"
            raise InputError(f"weights must be finite, not {matrix.data[at]} between nodes {where}")
        if not scan.canonical:
            matrix = matrix.copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
            return self._adopt(matrix)
        if not scan.unweighted:
            largest = max(matrix.data.max(), -matrix.data.min())
            if not is_usable_weight(largest):
                raise InputError(
                    f"the largest weight must lie between {WEIGHT_RANGE[0]:g} and "
                    f"{WEIGHT_RANGE[1]:g}, not at {largest:g}; rescale the weights"
                )
            if not scan.symmetric and _symmetric_but_for_round_off(matrix, largest):
                return self._adopt((matrix + matrix.T) / 2)
        self.csr = matrix
        self._take_traits(scan)

    def _take_traits(self, scan: "kernels.graph.Scan") -> None:
        self.directed, self.weighted = not scan.symmetric, not scan.unweighted
        self.signed, self.n_loops = not scan.nonnegative, scan.n_loops

    @cached_property
    def csr(self) -> sparse.csr_array:
        """The adjacency matrix in canonical form. Shared: `to_scipy` gives a copy to keep."""
        if self.on_gpu is None:
            (indptr, indices), weights = kernels.graph.bits.to_csr(self.words()), None
        else:
            indptr, indices = to_numpy(self.on_gpu.indptr), to_numpy(self.on_gpu.indices)
            weights = self.on_gpu.weights
        data = np.ones(len(indices)) if weights is None else to_numpy(weights)
        indptr = indptr.astype(sparse.get_index_dtype(maxval=len(indices)))
        return sparse.csr_array((data, indices, indptr), (self.n_nodes,) * 2)

    def words(self) -> Array:
        """Which pairs of an undirected graph are linked, as packed bits, without loops."""
        if self._words is not None:
            return self._words
        return kernels.graph.bits.from_csr(self.csr.indptr, self.csr.indices)

    @property
    def packed(self) -> bool:
        """Whether `words` is how the graph is stored on the host."""
        return self._words is not None

    def to_scipy(self) -> sparse.csr_array:
        """The adjacency matrix, with any loops on its diagonal."""
        return self.csr.astype(np.float64, copy=True)

    @property
    def names(self) -> Array:
        """Node names in row order; the row numbers if the source had none."""
        return np.arange(self.n_nodes) if self._names is None else self._names

    @property
    def named(self) -> bool:
        return self._names is not None

    @cached_property
    def n_edges(self) -> int:
        """Linked pairs of distinct nodes; a pair linked in both directions counts once."""
        if self._words is not None:
            return int(np.bitwise_count(self._words.view(np.uint32)).sum()) // 2
        if self.on_gpu is not None:
            return self.on_gpu.n_edges
        pattern = abs(self.csr) + abs(self.csr.T) if self.directed else self.csr
        return (pattern.nnz - self.n_loops) // 2

    @property
    def density(self) -> float:
        return 2 * self.n_edges / max(1, self.n_nodes * (self.n_nodes - 1))

    def require_nonnegative(self, method: str) -> None:
        if self.signed:
            raise InputError(f"{method} has no meaning for negative weights: {self.csr.min():g}")

    def simple(self, method: str, keep_weights: bool = True) -> "Graph":
        """Undirected and loop-free, as `method` needs. Of two directions the heavier is kept."""
        self.require_nonnegative(method)
        if not (self.directed or self.n_loops or (self.weighted and not keep_weights)):
            return self
        matrix = self.csr if keep_weights else self.csr.sign()
        if self.directed:
            message = f"{method} needs an undirected graph, so edge directions were dropped"
            warnings.warn(message, GraphWarning, stacklevel=3)
            matrix = matrix.maximum(matrix.T)
        return self._with_matrix(matrix - sparse.diags_array(matrix.diagonal()))

    def rescaled(self, rescale: str | None) -> "Graph":
        """With weights replaced by their "rank" or "log", or made "binary"; None keeps them."""
        if rescale is not None:
            check_choice("rescale", rescale, RESCALINGS)
        if rescale is None or not self.weighted:
            return self
        parts = rescaled_weights(self.csr.data, rescale), self.csr.indices, self.csr.indptr
        return self._with_matrix(sparse.csr_array(parts, self.csr.shape))

    def _with_matrix(self, matrix: sparse.csr_array) -> "Graph":
        graph = Graph(matrix, self._names)
        graph.numbered = self.numbered
        return graph

    def in_order_of(self, other: "Graph") -> "Graph":
        """This graph with rows matched to those of `other`: by name, if both have names."""
        if self.n_nodes != other.n_nodes:
            counts = f"{other.n_nodes} and {self.n_nodes}"
            raise InputError(f"the graphs must have the same nodes, but have {counts}")
        if not (self.named and other.named) or np.array_equal(self.names, other.names):
            return self
        row_of = {name: row for row, name in enumerate(self.names)}
        if missing := [name for name in other.names if name not in row_of]:
            raise InputError(f"the graphs must have the same nodes, but one lacks {missing[0]!r}")
        order = np.array([row_of[name] for name in other.names])
        if len(np.unique(order)) < len(order):
            raise InputError("the graphs cannot be matched by name, because names repeat")
        return Graph(self.csr[order][:, order], other.names)

    def digest(self, labels: Array | None = None) -> str:
        """A SHA-256 of the edges, the weights and any integer labels, whatever the storage."""
        sha = hashlib.sha256(self.csr.indptr.astype("<i8"))
        sha.update(self.csr.indices.astype("<i4"))
        sha.update(self.csr.data.astype("<f8"))
        sha.update(b"" if labels is None else labels.astype("<i8").tobytes())
        return sha.hexdigest()

    def __repr__(self) -> str:
        traits = [trait for trait in ("directed", "weighted") if getattr(self, trait)]
        return f"Graph({', '.join([f'{self.n_nodes} nodes', f'{self.n_edges} edges', *traits])})"


def _left_on_gpu(source: Any) -> "GpuGraph | None":
    if not comes_from(source, "torch", "torch_geometric", "cupy", "cupyx", "engine"):
        return None
    from engine.device.gpu_graph import gpu_graph_of

    return gpu_graph_of(source)


def _pack(dense: Array) -> Array | None:
    # Only symmetric matrices pack, so a column-major one may be read as its transpose.
    rows = dense.T if dense.flags.f_contiguous else dense
    words = kernels.graph.bits.from_dense(
        np.ascontiguousarray(rows, rows.dtype.newbyteorder("="))[None]
    )
    return None if words is None else words[0]


def _symmetric_but_for_round_off(matrix: sparse.csr_array, largest: float) -> bool:
    """Each entry matches its mirror to six digits, or is noise beside the largest weight."""

    def mirrored(entries: Any, mirrors: Any) -> bool:
        excess = abs(entries - mirrors) - 1e-6 * abs(entries)
        return bool(excess.max() <= 8 * np.finfo(matrix.dtype).eps * largest)

    # A few entries give most directed graphs away, which spares the transpose.
    at = np.arange(0, matrix.nnz, -(-matrix.nnz // 32))
    rows = matrix.indptr.searchsorted(at.astype(matrix.indptr.dtype), "right") - 1
    return mirrored(matrix.data[at], matrix[matrix.indices[at], rows]) and mirrored(
        matrix, matrix.T
    )
