"""The adjacency operator in torch: a batch of graphs on one device, as packed bits or as CSR."""

import itertools
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from engine import _kernels as kernels
from engine.device.gpu_graph import GpuGraph
from engine.device.operator import ScaledAdjacency, packs_well
from engine.device.tensors import to_tensor
from engine.graph.graph import Graph


@dataclass(frozen=True)
class Adjacency(ScaledAdjacency):
    @abstractmethod
    def _product(self, block: Tensor, out: Tensor, terms: kernels.device.Terms) -> None: ...

    @abstractmethod
    def _link_sums(self, labels: Tensor, values: Tensor, k: int) -> Tensor: ...

    @property
    def device(self) -> torch.device:
        return self._per_graph.device

    def multiply(
        self,
        block: Tensor,
        factor: Tensor | None = None,
        subtract: Tensor | None = None,
        rectify: bool = False,
    ) -> Tensor:
        """factor · M · block − subtract, for a (B, n, k) float32 or float64 block.

        `factor` is (B,) float64. `subtract` is overwritten with the result. `rectify` zeroes
        negative results. Fastest, and `subtract` only allowed, when 8 divides k.
        """
        k = block.shape[2]
        if k % 8:
            padded = torch.nn.functional.pad(block, (0, -k % 8))
            return self.multiply(padded, factor, subtract, rectify)[..., :k]
        out = kernels.device.empty_block(block, block.shape) if subtract is None else subtract
        keep = 0.0 if subtract is None else -1.0
        terms = kernels.device.Terms(self.scale, self.diagonal, factor, keep, rectify)
        self._product(block.contiguous(), out, terms)
        return out

    def _label_sums(self, labels: Tensor, values: Tensor, k: int) -> Tensor:
        labels = labels.int().contiguous()
        sums = self._link_sums(labels, values.contiguous(), k)
        if self.diagonal is not None:
            own = self.diagonal * values * (labels >= 0)
            sums.scatter_add_(2, labels.clamp(min=0).long()[..., None], own[..., None])
        return sums

    def ones(self) -> Tensor:
        return torch.ones(len(self), self.n_nodes, dtype=torch.float64, device=self.device)


@dataclass(frozen=True)
class BitAdjacency(Adjacency):
    """Undirected, unweighted graphs: `words` is laid out as `kernels.graph.bits` describes."""

    words: Tensor

    @classmethod
    def of(cls, graphs: Sequence[Graph], device: torch.device) -> Self:
        if on_gpu := _all_on_gpu(graphs):
            return cls(torch.stack([each.words().to(device) for each in on_gpu]))
        return cls(to_tensor(np.stack([graph.words() for graph in graphs]), device))

    @property
    def _per_graph(self) -> Tensor:
        return self.words

    @property
    def n_nodes(self) -> int:
        return self.words.shape[2]

    def graphs(self) -> list[Graph]:
        return [Graph.from_words(words) for words in self.words.numpy(force=True)]

    def _with_per_graph(self, storage: Tensor) -> Self:
        return replace(self, words=storage)

    def _product(self, block: Tensor, out: Tensor, terms: kernels.device.Terms) -> None:
        kernels.device.bit_product(self.words, block, out, terms)

    def _link_sums(self, labels: Tensor, values: Tensor, k: int) -> Tensor:
        return kernels.device.bit_label_sums(self.words, labels, values, k)


@dataclass(frozen=True)
class SparseAdjacency(Adjacency):
    """Any graphs: row b of `indptr` points into `indices` and `weights`, which all share."""

    indptr: Tensor
    indices: Tensor
    weights: Tensor | None

    @classmethod
    def of(cls, graphs: Sequence[Graph], device: torch.device, transposed: bool = False) -> Self:
        if on_gpu := _all_on_gpu(graphs):
            return cls._of_gpu_graphs(on_gpu, device)
        matrices = [graph.csr.T.tocsr() if transposed else graph.csr for graph in graphs]
        return cls.of_matrices(matrices, device, any(graph.weighted for graph in graphs))

    @classmethod
    def of_matrices(
        cls, matrices: Sequence[sparse.csr_array], device: torch.device, weighted: bool = True
    ) -> Self:
        def joined(part: str, dtype: type) -> Tensor:
            parts = [getattr(matrix, part) for matrix in matrices]
            return to_tensor(parts[0] if len(parts) == 1 else np.concatenate(parts), device, dtype)

        origins = np.cumsum([0] + [matrix.nnz for matrix in matrices[:-1]], dtype=np.int64)
        indptr = np.stack([matrix.indptr for matrix in matrices]) + origins[:, None]
        weights = joined("data", np.float64) if weighted else None
        return cls(to_tensor(indptr, device), joined("indices", np.int32), weights)

    @classmethod
    def _of_gpu_graphs(cls, graphs: Sequence[GpuGraph], device: torch.device) -> Self:
        def joined(parts: list[Tensor]) -> Tensor:
            return (
                parts[0].to(device) if len(parts) == 1 else torch.cat([p.to(device) for p in parts])
            )

        origins = itertools.accumulate((len(graph.indices) for graph in graphs), initial=0)
        indptr = [graph.indptr[None] + at for graph, at in zip(graphs, origins, strict=False)]
        weights = None
        if any(graph.weights is not None for graph in graphs):
            weights = joined(
                [
                    torch.ones_like(graph.indices, dtype=torch.float64)
                    if graph.weights is None
                    else graph.weights
                    for graph in graphs
                ]
            )
        return cls(joined(indptr), joined([graph.indices for graph in graphs]), weights)

    @property
    def _per_graph(self) -> Tensor:
        return self.indptr

    @property
    def n_nodes(self) -> int:
        return self.indptr.shape[1] - 1

    def _with_per_graph(self, storage: Tensor) -> Self:
        return replace(self, indptr=storage)

    def _product(self, block: Tensor, out: Tensor, terms: kernels.device.Terms) -> None:
        kernels.device.sparse_product(self.indptr, self.indices, self.weights, block, out, terms)

    def _link_sums(self, labels: Tensor, values: Tensor, k: int) -> Tensor:
        return kernels.device.sparse_label_sums(
            self.indptr, self.indices, self.weights, labels, values, k
        )


def _all_on_gpu(graphs: Sequence[Graph]) -> list[GpuGraph]:
    """Each graph as it lies on a GPU; nothing, unless all do."""
    found = [graph.on_gpu for graph in graphs if graph.on_gpu is not None]
    return found if len(found) == len(graphs) else []


def adjacency_of(graphs: Sequence[Graph], device: torch.device) -> Adjacency:
    """The operator for graphs on the same nodes, in whichever storage multiplies faster."""
    return (BitAdjacency if packs_well(graphs) else SparseAdjacency).of(graphs, device)
