"""The adjacency operator's diagonals, and its NumPy form. `adjacency` has the torch forms."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array, namespace_of
from engine.graph.graph import Graph

if TYPE_CHECKING:
    import torch

# Above this share of pairs, a product with packed bits beats one with a list of entries.
_PACKED_DENSITY = 0.05


@dataclass(frozen=True)
class ScaledAdjacency(ABC):
    """S (A + D) S for each of B graphs on n nodes; S and D are optional (B, n) diagonals."""

    scale: Any = field(default=None, kw_only=True)
    diagonal: Any = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def _per_graph(self) -> Any: ...

    @property
    @abstractmethod
    def n_nodes(self) -> int: ...

    @property
    @abstractmethod
    def device(self) -> Any:
        """torch's, or None for NumPy arrays."""

    @abstractmethod
    def _with_per_graph(self, storage: Any) -> Self: ...

    @abstractmethod
    def _label_sums(self, labels: Any, values: Any, k: int) -> Any:
        """(A + D) W, for the W of `label_sums`."""

    @abstractmethod
    def ones(self) -> Any:
        """(B, n) float64."""

    @abstractmethod
    def multiply(self, block: Any, factor: Any = None, subtract: Any = None) -> Any:
        """factor · M · block − subtract, for a (B, n, k) block and a (B,) float64 factor."""

    def __len__(self) -> int:
        return len(self._per_graph)

    def __getitem__(self, graphs: Any) -> Self:
        return replace(
            self._with_per_graph(self._per_graph[graphs]),
            scale=None if self.scale is None else self.scale[graphs],
            diagonal=None if self.diagonal is None else self.diagonal[graphs],
        )

    def label_sums(self, labels: Any, values: Any, k: int) -> Any:
        """M W, where row j of W holds values[j] in column labels[j], or nothing if that is −1."""
        sums = self._label_sums(labels, values if self.scale is None else values * self.scale, k)
        if self.scale is not None:
            sums *= self.scale[..., None]
        return sums

    def degrees(self) -> Any:
        """(B, n) float64 row sums."""
        ones = self.ones()
        return self.label_sums(ones < 0, ones, 1)[..., 0]

    def with_loops(self, weights: Any = None) -> Self:
        """A + diag(weights), which are contiguous; A + I by default."""
        return replace(self, diagonal=self.ones() if weights is None else weights)

    def normalised(self) -> Self:
        """D^-½ M D^-½, with zero rows for isolated nodes."""
        return replace(self, scale=inverse_root(self.degrees()))


def inverse_root(values: Any) -> Any:
    """values^-½, and 0 where that is undefined."""
    xp = namespace_of(values)
    return 1 / xp.sqrt(xp.where(values > 0, values, xp.inf))


def packs_well(graphs: Sequence[Graph]) -> bool:
    """Whether these graphs can be packed as bits, and multiply faster so."""
    plain = not any(graph.directed or graph.weighted or graph.n_loops for graph in graphs)
    return plain and sum(graph.density for graph in graphs) > _PACKED_DENSITY * len(graphs)


class _Stored:
    """One matrix, in the forms that have been asked for."""

    def __init__(self, source: Graph | sparse.csr_array, weighted: bool, packed: bool) -> None:
        self.source, self.weighted, self.packed = source, weighted, packed
        self.n_nodes = source.n_nodes if isinstance(source, Graph) else source.shape[0]

    @property
    def csr(self) -> sparse.csr_array:
        return self.source.csr if isinstance(self.source, Graph) else self.source

    @property
    def n_entries(self) -> int:
        return 2 * self.source.n_edges if self.packed else self.csr.nnz

    @cached_property
    def for_vectors(self) -> kernels.linalg.product.Matrix:
        if self.packed:
            return kernels.linalg.product.from_words(self.source.words())
        weights = self.csr.data if self.weighted else None
        return kernels.linalg.product.from_csr(self.csr.indptr, self.csr.indices, weights)

    def label_sums(self, labels: Array, values: Array, k: int) -> Array:
        if self.packed:
            return kernels.linalg.bit_label_sums(self.for_vectors.words[None], labels, values, k)
        parts = self.csr.indptr[None], self.csr.indices, self.csr.data if self.weighted else ()
        indptr, indices, weights = (
            kernels.typed(part, dtype)
            for part, dtype in zip(parts, (np.int64, np.int32, np.float64), strict=True)
        )
        return kernels.linalg.sparse_label_sums(indptr, indices, weights, labels, values, k)


@dataclass(frozen=True)
class HostAdjacency(ScaledAdjacency):
    """Any graphs, for NumPy arrays. They are taken one at a time, and indexed by slices."""

    stored: tuple[_Stored, ...]

    @classmethod
    def of(cls, graphs: Sequence[Graph], transposed: bool = False) -> Self:
        return cls(
            tuple(
                _Stored(
                    graph.csr.T.tocsr() if transposed and graph.directed else graph,
                    graph.weighted,
                    packs_well([graph]),
                )
                for graph in graphs
            )
        )

    @classmethod
    def of_matrices(cls, matrices: Sequence[sparse.csr_array]) -> Self:
        """Square matrices of one size, which are trusted."""
        return cls(
            tuple(_Stored(each, bool((each.data != 1).any()), packed=False) for each in matrices)
        )

    @property
    def _per_graph(self) -> tuple[_Stored, ...]:
        return self.stored

    @property
    def n_nodes(self) -> int:
        return self.stored[0].n_nodes

    @property
    def device(self) -> None:
        return None

    def _with_per_graph(self, storage: tuple[_Stored, ...]) -> Self:
        return replace(self, stored=storage)

    def ones(self) -> Array:
        return np.ones((len(self), self.n_nodes))

    def degrees(self) -> Array:
        listed = not any(each.weighted or each.packed for each in self.stored)
        if listed and self.scale is None and self.diagonal is None:
            return np.array([np.diff(each.csr.indptr) for each in self.stored], np.float64)
        return super().degrees()

    @cached_property
    def matrices(self) -> list[kernels.linalg.product.Matrix]:
        """Each graph with its diagonals, as the kernels take it."""
        given = {
            name: rows for name in ("scale", "diagonal") if (rows := vars(self)[name]) is not None
        }
        if not given:
            return [each.for_vectors for each in self.stored]
        return [
            each.for_vectors._replace(**{name: rows[b] for name, rows in given.items()})
            for b, each in enumerate(self.stored)
        ]

    def multiply(self, block: Array, factor: Array | None = None, subtract: None = None) -> Array:
        assert subtract is None
        n, product = self.n_nodes, kernels.linalg.product
        if block.shape[2] == 1:
            sources, images = np.zeros((2, len(self), product.padded(n)), block.dtype)
            sources[:, :n] = block[..., 0]
            for matrix, source, image in zip(self.matrices, sources, images, strict=True):
                product.multiply(matrix, source[None], image[None])
            out = images[:, :n, None]
        else:
            block = block if self.scale is None else block * self.scale[..., None]
            out = np.stack([each.csr @ part for each, part in zip(self.stored, block, strict=True)])
            if self.diagonal is not None:
                out += self.diagonal[..., None] * block
            if self.scale is not None:
                out *= self.scale[..., None]
        if factor is not None:
            out *= factor[:, None, None]
        return out

    def _label_sums(self, labels: Array, values: Array, k: int) -> Array:
        labels = kernels.typed(labels, np.int32)
        parts = [
            each.label_sums(labels[b : b + 1], values[b : b + 1], k)
            for b, each in enumerate(self.stored)
        ]
        sums = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if self.diagonal is not None:
            graphs, nodes = np.nonzero(labels >= 0)
            sums[graphs, nodes, labels[graphs, nodes]] += (self.diagonal * values)[graphs, nodes]
        return sums


def adjacency_on(
    graphs: Sequence[Graph], device: "torch.device | None", transposed: bool = False
) -> ScaledAdjacency:
    """The operator for torch's tensors on `device`, or for NumPy's arrays if that is None."""
    if device is None:
        return HostAdjacency.of(graphs, transposed)
    from engine.device.adjacency import SparseAdjacency, adjacency_of

    return SparseAdjacency.of(graphs, device, True) if transposed else adjacency_of(graphs, device)


def array_on(array: Array, device: "torch.device | None") -> Any:
    """`array` as such an operator takes it. The result must not be written to."""
    if device is None:
        return array
    from engine.device.tensors import to_tensor

    return to_tensor(array, device)
