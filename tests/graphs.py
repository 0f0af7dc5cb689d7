"""Small inputs and slow, obvious references that several tests share."""

import numpy as np
import torch

from engine.device.adjacency import BitAdjacency, SparseAdjacency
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


def philox(key, first, second):
    """The four words of Philox4x32-10 at the counter (first, second, 0, 0)."""
    c0, c1 = np.broadcast_arrays(np.asarray(first, np.uint64), np.asarray(second, np.uint64))
    c2 = c3 = np.zeros_like(c0)
    k0, k1 = key % 2**32, key // 2**32
    for _ in range(10):
        (high0, low0), (high1, low1) = (
            divmod(0xD2511F53 * c0, 2**32),
            divmod(0xCD9E8D57 * c2, 2**32),
        )
        c0, c1, c2, c3 = high1 ^ c1 ^ k0, low1, high0 ^ c3 ^ k1, low0
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return np.array([c0, c1, c2, c3])
