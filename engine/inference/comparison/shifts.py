"""The swap test without refitting, for graphs too large to embed twice a resample.

With the other nodes held at positions Z that no swap alters, the nodes move by about
(after − before) Z (Zᵀ Z)⁻¹. A swap flips the sign of a pair's difference, so a resample costs one
product with the changed pairs. The test stays exact, as it is for any statistic.
"""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse

from engine.arrays import Array
from engine.device.adjacency import SparseAdjacency
from engine.device.tensors import to_tensor
from engine.graph.graph import Graph
from engine.randomness import generator


class Shifts:
    def __init__(
        self, change: sparse.csr_array, anchors: Array, directed: bool, device: torch.device
    ) -> None:
        active = np.flatnonzero(np.diff(change.indptr) + np.diff(change.tocsc().indptr))
        pairs = sparse.coo_array(change[active][:, active])
        pairs = pairs if directed else sparse.triu(pairs)
        self.differences = to_tensor(pairs.data / abs(pairs.data).max(), device)
        self.unit = float(abs(pairs.data).max())
        numbered = sparse.csr_array((np.arange(1.0, pairs.nnz + 1), pairs.coords), pairs.shape)
        # A directed pair moves the out-position of one end and the in-position of the other.
        sides = [numbered, numbered.T.tocsr()] if directed else [numbered.maximum(numbered.T)]
        self.sides = [
            (SparseAdjacency.of([Graph(side)], device), to_tensor(side.data - 1, device, np.int64))
            for side in sides
        ]
        squares = np.square(anchors).sum(0)
        weights = anchors[active] / np.where(squares > 0, squares, np.inf)
        weights = np.pad(weights, ((0, 0), (0, -weights.shape[1] % 8)))  # As products like it.
        self.weights = to_tensor(weights[None], device, np.float32)

    def norm(self, key: int | None = None) -> float:
        """The Frobenius norm of all shifts, after the swaps that `key` draws, if any."""
        differences = self.differences
        if key is not None:
            swapped = generator(key, "swaps").integers(2, size=len(differences), dtype=bool)
            differences = differences.where(to_tensor(~swapped, differences.device), -differences)
        total = 0.0
        for side, pair_of in self.sides:
            shifts = replace(side, weights=differences[pair_of]).multiply(self.weights)
            total += shifts.square_().sum(2).double().sum().item()
        return self.unit * math.sqrt(total)
