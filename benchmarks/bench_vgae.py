"""The VGAE's sampled loss on large sparse graphs, beside the same model on torch's autograd."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.metrics import roc_auc_score

import engine
from benchmarks.bench_embedding import SEED, blocks
from benchmarks.harness import Row, versus
from benchmarks.peers import Array


class SymmetricProduct(torch.autograd.Function):
    """Spares autograd from transposing the sparse matrix in every backward pass."""

    @staticmethod
    def forward(context: Any, matrix: torch.Tensor, block: torch.Tensor) -> torch.Tensor:
        context.matrix = matrix
        return matrix @ block

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        return None, context.matrix @ gradients[0]


def sparse_vgae(matrix: sparse.csr_array, features: Array | None, epochs: int) -> Array:
    """The usual sampled loss: each edge once, and as many random pairs."""
    n, looped = matrix.shape[0], matrix + sparse.eye_array(matrix.shape[0])
    scale = sparse.diags_array(looped.sum(1) ** -0.5)
    csr = (scale @ looped @ scale).astype(np.float32).sorted_indices()
    indptr, indices, values = map(torch.from_numpy, (csr.indptr, csr.indices, csr.data))
    operator = torch.sparse_csr_tensor(indptr, indices, values, (n, n))
    propagate = partial(SymmetricProduct.apply, operator)
    edges = torch.tensor(np.array(sparse.triu(looped).nonzero()), dtype=torch.int64)
    inputs = None if features is None else propagate(torch.from_numpy(features))
    first, heads = (
        torch.nn.init.xavier_uniform_(torch.empty(shape, requires_grad=True))
        for shape in ((n if inputs is None else inputs.shape[1], 32), (32, 4))
    )
    adam = torch.optim.Adam([first, heads], 0.01, fused=True)
    for _ in range(epochs):
        hidden = propagate(first) if inputs is None else inputs @ first
        mu, log_sigma = propagate(hidden.relu() @ heads).chunk(2, 1)
        z = mu + log_sigma.exp() * torch.randn_like(mu)
        loss = ((mu**2 + (2 * log_sigma).exp() - 1) / 2 - log_sigma).sum() / n**2
        for sign, (left, right) in (-1, edges), (1, torch.randint_like(edges, n)):
            logits = (z.index_select(0, left) * z.index_select(0, right)).sum(1)
            loss = loss + torch.nn.functional.softplus(sign * logits).mean() / 2
        adam.zero_grad()
        loss.backward()
        adam.step()
    return mu.detach().numpy()


def held_out_scores(matrix: sparse.csr_array, epochs: int) -> str:
    """Each side's AUC for a tenth of the edges, hidden in training, against random pairs."""
    rng, ends = np.random.default_rng(SEED), np.array(sparse.triu(matrix).nonzero())
    hidden = np.less(rng.random(ends.shape[1]), 0.1)
    kept = sparse.csr_array((np.ones((~hidden).sum()), tuple(ends[:, ~hidden])), matrix.shape)
    left, right = np.c_[ends[:, hidden], rng.integers(matrix.shape[0], size=(2, hidden.sum()))]
    ours, theirs = (
        roc_auc_score(np.arange(len(left)) < hidden.sum(), (z[left] * z[right]).sum(1))
        for z in (
            engine.vgae(kept + kept.T, 2, epochs, sampled_loss=True).positions,
            sparse_vgae(kept + kept.T, None, epochs),
        )
    )
    return f"held-out AUC {ours:.3f} against {theirs:.3f}"


def sampled(n: int, epochs: int, n_features: int = 0, scored: bool = False) -> Row:
    matrix = blocks(n, 4)[0]
    features = np.random.default_rng(SEED).random((n, n_features), "f4") if n_features else None
    inputs = f"{n_features} features, " * bool(n_features)
    return versus(
        f"Sampled VGAE, n = {n:,}, {inputs}{epochs} epochs",
        lambda: engine.vgae(matrix, 2, epochs, features=features, sampled_loss=True),
        {"sparse torch": lambda: sparse_vgae(matrix, features, epochs)},
        rounds=1,
        note=held_out_scores(matrix, epochs) if scored else "",
    )


def run() -> Iterator[Row]:
    yield sampled(10**4, 200, scored=True)
    yield sampled(10**5, 20)
    yield sampled(10**5, 20, n_features=64)
    yield sampled(10**6, 5)
