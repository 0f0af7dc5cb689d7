"""Small inputs and slow, obvious references that several tests share."""

import numpy as np
import torch

from engine.graph.adjacency import BitAdjacency, SparseAdjacency
from engine.graph.graph import Graph


def random_graph(n, density=0.3, seed=0, weighted=False, directed=False):
    """A dense float64 adjacency matrix with no loops."""
    rng = np.random.default_rng(seed)
    matrix = (rng.random((n, n)) < density) * (rng.uniform(0.5, 2, (n, n)) if weighted else 1.0)
    upper = np.triu(matrix, 1)
    return upper + (np.tril(matrix, -1) if directed else upper.T)


def operator(storage, matrices, device):
    kind = {"bits": BitAdjacency, "csr": SparseAdjacency}[storage]
    return kind.of([Graph(matrix) for matrix in matrices], torch.device(device))


def unpack(words):
    """(B, n, n) Booleans from packed words."""
    words = np.ascontiguousarray(words.cpu().numpy().transpose(0, 2, 1))
    bits = np.unpackbits(words.view(np.uint8), axis=2, bitorder="little").astype(bool)
    assert not bits[..., words.shape[1] :].any()
    return bits[..., : words.shape[1]]
