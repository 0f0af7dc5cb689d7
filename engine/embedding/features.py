"""Node features X for the VGAE's first layer, as the products X W and Xᵀ G."""

import warnings
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import pad

from engine import _kernels as kernels
from engine.arrays import comes_from
from engine.device.adjacency import SparseAdjacency
from engine.device.selection import check_fits
from engine.device.tensors import real_tensor, to_tensor
from engine.errors import GraphWarning, InputError
from engine.graph.convert import as_scipy
from engine.graph.graph import Graph
from engine.partitions.labels import labels_of

_SPARSE_SHARE = 0.1  # Of non-zero entries, below which CSR multiplies faster.


class Features(Protocol):
    """The same (n, count) matrix for every model. Weights are (B, count, k), k a multiple of 8."""

    @property
    def count(self) -> int: ...
    def times(self, weights: Tensor) -> Tensor: ...
    def transposed_times(self, block: Tensor) -> Tensor: ...


@dataclass(frozen=True)
class DenseFeatures:
    matrix: Tensor  # (1, n, count rounded up to 8) float32
    count: int

    def times(self, weights: Tensor) -> Tensor:
        padded = pad(weights.double(), (0, 0, 0, -self.count % 8))
        return torch.cat([kernels.device.mix(self.matrix, each) for each in padded.split(1)])

    def transposed_times(self, block: Tensor) -> Tensor:
        sums = torch.cat([kernels.device.inner(self.matrix, each) for each in block.split(1)])
        return sums[:, : self.count].float()


@dataclass(frozen=True)
class SparseFeatures:
    """X and Xᵀ, padded with zeros to the squares that the adjacency kernel multiplies."""

    forward: SparseAdjacency
    backward: SparseAdjacency
    n_nodes: int
    count: int

    def times(self, weights: Tensor) -> Tensor:
        return _product(self.forward, weights, self.n_nodes)

    def transposed_times(self, block: Tensor) -> Tensor:
        return _product(self.backward, block, self.count)


def _product(square: SparseAdjacency, block: Tensor, rows: int) -> Tensor:
    padded = pad(block, (0, 0, 0, square.n_nodes - block.shape[1]))
    return torch.cat([square.multiply(each)[:, :rows] for each in padded.split(1)])


def in_node_order(features: Any, graph: Graph) -> Any:
    """A DataFrame's rows matched to the nodes by its index. Anything else is left as it is."""
    if not comes_from(features, "pandas"):
        return features
    import pandas as pd

    with warnings.catch_warnings(action="ignore", category=GraphWarning):
        rows = labels_of(graph, pd.Series(np.arange(len(features)), features.index))
    if rows.min() < 0:
        raise InputError(f"the features have no row for the node {graph.names[rows.argmin()]!r}")
    return features.to_numpy()[rows]


def features_of(source: Any, n_nodes: int, device: torch.device) -> Features:
    """From a dense or sparse (n, f) matrix, in whichever storage multiplies faster."""
    if (matrix := as_scipy(source)) is None:
        dense = real_tensor("features", source)
        _check_shape(tuple(dense.shape), n_nodes)
        if dense.is_cuda or dense.count_nonzero() > _SPARSE_SHARE * dense.numel():
            return _dense_features(dense, device)
        matrix = dense.float().numpy()
    _check_shape(matrix.shape, n_nodes)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"features must be real numbers, not {matrix.dtype}")
    square = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    square.sum_duplicates()
    _check_values(to_tensor(square.data, torch.device("cpu")))
    square.resize((max(matrix.shape),) * 2)
    sides = (SparseAdjacency.of_matrices([each], device) for each in (square, square.T.tocsr()))
    return SparseFeatures(next(sides), next(sides), *matrix.shape)


def _dense_features(dense: Tensor, device: torch.device) -> DenseFeatures:
    n, count = dense.shape
    check_fits(f"a copy of {n:,} × {count:,} features", 4 * n * count, device)
    matrix = torch.zeros(1, n, count + -count % 8, dtype=torch.float32, device=device)
    matrix[0, :, :count] = dense
    _check_values(matrix)
    return DenseFeatures(matrix, count)


def _check_shape(shape: tuple[int, ...], n_nodes: int) -> None:
    if len(shape) != 2 or shape[0] != n_nodes or not shape[1]:
        raise InputError(f"features must have shape ({n_nodes}, f), a row a node, not {shape}")


def _check_values(values: Tensor) -> None:
    extremes = torch.stack(values.aminmax()) if values.numel() else values
    if not extremes.float().isfinite().all():
        raise InputError("features must be finite, with no NaN: fill in any missing values")
    if not extremes.any():
        raise InputError("every feature is zero, so every node would be embedded at the origin")
