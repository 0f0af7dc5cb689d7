"""The embeddings as a user would write them with other libraries."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import eigsh, svds

Array = NDArray[Any]


def numpy_rdpg(positions: Array, rng: np.random.Generator) -> Array:
    """Booleans, from float32 draws."""
    narrow = positions.astype(np.float32)
    upper = np.triu(rng.random((len(narrow),) * 2, np.float32) < narrow @ narrow.T, 1)
    return upper | upper.T


def arpack_ase(matrix: Any, dim: int, tolerance: float = 0) -> Array:
    values, vectors = eigsh(matrix, dim, tol=tolerance, rng=0)
    return (vectors * np.sqrt(abs(values)))[:, np.argsort(-abs(values))]


def propack_ase(matrix: Any, dim: int, tolerance: float = 0) -> Array:
    """Of a symmetric matrix. SciPy's default of 10 steps a value is too few for small `dim`."""
    steps = min(matrix.shape[0], 10 * dim + 200)
    options = {"return_singular_vectors": "u", "solver": "propack", "rng": 0}
    # svds squares the tolerance that it hands to PROPACK.
    vectors, values, _ = svds(matrix, dim, tol=tolerance**0.5, maxiter=steps, **options)
    return (vectors * np.sqrt(values))[:, np.argsort(-values)]


def primme_ase(matrix: Any, dim: int, tolerance: float = 0) -> Array:
    import primme

    values, vectors = primme.eigsh(matrix, dim, tol=tolerance, which="LM")
    return (vectors * np.sqrt(abs(values)))[:, np.argsort(-abs(values))]


def regularised_laplacian(matrix: sparse.csr_array) -> sparse.csr_array:
    degrees = matrix.sum(1)
    scale = (degrees + degrees.mean()) ** -0.5
    data = matrix.data * np.repeat(scale, np.diff(matrix.indptr)) * scale[matrix.indices]
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def scipy_gee(matrix: Any, labels: Array, dense_weights: bool = True) -> Array:
    shares = 1 / np.bincount(labels)[labels]
    weights = sparse.csr_array((shares.astype(matrix.dtype), labels, np.arange(len(labels) + 1)))
    return matrix @ weights.toarray() if dense_weights else (matrix @ weights).toarray()


def dense_vgae(matrix: Array, dim: int) -> Callable[[int], Array]:
    """Sets up a float32 model with our loss; the result trains it for more epochs."""
    n = len(matrix)
    targets = torch.as_tensor(matrix, dtype=torch.float32) + torch.eye(n)
    scale, ones = targets.sum(1).rsqrt(), targets.sum()
    propagation = scale[:, None] * targets * scale
    first, heads = (
        torch.nn.init.xavier_uniform_(torch.empty(shape, requires_grad=True))
        for shape in ((n, 32), (32, 2 * dim))
    )
    adam = torch.optim.Adam([first, heads], 0.01, fused=True)
    # One weight a pair, made once, is quicker than pos_weight.
    weights = 1 + targets * ((n * n - ones) / ones - 1)

    def train(epochs: int) -> Array:
        for _ in range(epochs):
            mu, log_sigma = (propagation @ ((propagation @ first).relu() @ heads)).chunk(2, 1)
            z = mu + log_sigma.exp() * torch.randn_like(mu)
            error = torch.nn.functional.binary_cross_entropy_with_logits(z @ z.T, targets, weights)
            divergence = ((mu**2 + (2 * log_sigma).exp() - 1) / 2 - log_sigma).sum() / n**2
            adam.zero_grad()
            (n * n / (2 * (n * n - ones)) * error + divergence).backward()
            adam.step()
        return mu.detach().numpy()

    return train


def pyg_vgae(matrix: Array, dim: int) -> Callable[[int], Array]:
    """Likewise with PyTorch Geometric's GCN layers, and its loss on sampled non-edges."""
    from torch_geometric.nn import VGAE, GCNConv

    class Encoder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            shapes = (len(matrix), 32), (32, dim), (32, dim)
            self.first, self.mu, self.log_sigma = (GCNConv(*each, cached=True) for each in shapes)

        def forward(self, features: torch.Tensor, edges: torch.Tensor) -> Any:
            hidden = self.first(features, edges).relu()
            return self.mu(hidden, edges), self.log_sigma(hidden, edges)

    edges, features = torch.from_numpy(np.array(matrix.nonzero())), torch.eye(len(matrix))
    model = VGAE(Encoder())
    adam = torch.optim.Adam(model.parameters(), 0.01)

    def train(epochs: int) -> Array:
        for _ in range(epochs):
            z = model.encode(features, edges)
            adam.zero_grad()
            (model.recon_loss(z, edges) + model.kl_loss() / len(matrix)).backward()
            adam.step()
        return model.__mu__.detach().numpy()

    return train
