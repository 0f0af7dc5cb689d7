"""Graphs that arrive on a GPU, checked there and left there."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import comes_from
from engine.device.tensors import shared_tensor
from engine.graph.convert import is_usable_weight


@dataclass(frozen=True)
class Listed:
    """An undirected graph in canonical CSR form."""

    indptr: Tensor  # int64
    indices: Tensor  # int32
    weights: Tensor | None  # float64
    scan: kernels.graph.Scan

    @property
    def n_nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def n_edges(self) -> int:
        return (len(self.indices) - self.scan.n_loops) // 2

    def words(self) -> Tensor:
        """The linked pairs as `kernels.graph.bits` packs them."""
        return kernels.device.graphs.from_csr(self.indptr, self.indices)


@dataclass(frozen=True)
class Packed:
    """An undirected, unweighted, loop-free graph that came as a dense matrix."""

    bits: Tensor
    n_edges: int
    weights = None
    scan = kernels.graph.PLAIN

    @property
    def n_nodes(self) -> int:
        return self.bits.shape[1]

    def words(self) -> Tensor:
        return self.bits

    @property
    def indptr(self) -> Tensor:
        return self._csr[0]

    @property
    def indices(self) -> Tensor:
        return self._csr[1]

    @cached_property
    def _csr(self) -> tuple[Tensor, Tensor]:
        return kernels.device.graphs.to_csr(self.bits)


GpuGraph = Listed | Packed


def packed_stack(source: Any) -> list[Packed] | None:
    """The graphs of a dense (B, n, n) stack on a GPU; None unless they can all be packed."""
    if not _is_array_on_gpu(source) or source.ndim != 3 or source.shape[1] != source.shape[2]:
        return None
    return _packed(shared_tensor(source))


def _packed(stack: Tensor) -> list[Packed] | None:
    if stack.layout != torch.strided or stack.is_complex() or not stack.numel():
        return None
    found = kernels.device.graphs.from_dense(stack)
    return None if found is None else list(map(Packed, *found))


def gpu_graph_of(source: Any) -> GpuGraph | None:
    """None unless `source` is on a GPU, exactly symmetric and in no need of mending.

    The host then mends it, or says what is wrong.
    """
    if isinstance(source, GpuGraph):
        return source
    square = _is_array_on_gpu(source) and source.ndim == 2 and source.shape[0] == source.shape[1]
    if square and (packed := _packed(shared_tensor(source)[None])):
        return packed[0]
    if (entries := _entries(source)) is None:
        return None
    _, rows, columns, values = entries
    if not len(values) or values.is_complex() or not len(rows) == len(columns) == len(values):
        return None
    scan, largest, (indptr, indices, weights) = kernels.device.graphs.scan_entries(*entries)
    if not (scan.sound and scan.symmetric and is_usable_weight(largest)):
        return None
    return Listed(indptr, indices, None if scan.unweighted else weights, scan)


def _is_array_on_gpu(source: Any) -> bool:
    return comes_from(source, "cupy") or (isinstance(source, Tensor) and source.is_cuda)


def _entries(source: Any) -> tuple[int, Tensor, Tensor, Tensor] | None:
    """The node count, and the stored entries' rows, columns and values."""
    if comes_from(source, "torch_geometric"):
        ends, weights = (getattr(source, name, None) for name in ("edge_index", "edge_weight"))
        if not (isinstance(ends, Tensor) and ends.is_cuda):
            return None
        weights = (
            ends.new_ones(ends.shape[1])
            if weights is None
            else torch.as_tensor(weights, device=ends.device)
        )
        return (source.num_nodes, ends[0], ends[1], weights.detach()) if weights.ndim == 1 else None
    if not (_is_array_on_gpu(source) or comes_from(source, "cupyx")):
        return None
    if source.ndim != 2 or (n := source.shape[0]) != source.shape[1]:
        return None
    if comes_from(source, "cupyx"):
        listed = source.tocoo()
        return n, shared_tensor(listed.row), shared_tensor(listed.col), shared_tensor(listed.data)
    matrix = shared_tensor(source)
    if matrix.layout != torch.strided:
        listed = matrix.to_sparse_coo().coalesce()
        return n, listed.indices()[0], listed.indices()[1], listed.values()
    rows, columns = matrix.nonzero(as_tuple=True)
    return n, rows, columns, matrix[rows, columns]
