import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse, stats

from engine import InputError, ase, models, procrustes
from engine.embedding.dimension import elbow
from engine.errors import ConvergenceWarning
from tests.graphs import random_graph


def rdpg(n, seed=0):
    return models.sample_rdpg(models.unlabeled_positions(n, seed), seed).to_scipy().toarray()


def with_spectrum(leading, n=200):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(n, n))).Q
    return basis * np.r_[leading, rng.uniform(-1, 1, n - len(leading))] @ basis.T


def cliques(*sizes):
    return linalg.block_diag(*(1 - np.eye(size) for size in sizes))


def bipartite(half=110):
    links = random_graph(half, directed=True)
    return np.block([[0 * links, links], [links.T, 0 * links]])


HARD = {
    "third eigenvalue in the noise": (lambda: rdpg(400), 3),
    "tiny gap": (lambda: with_spectrum([9, 5, 2.000001, -2]), 3),
    "equal cliques": (lambda: cliques(*[40] * 5), 5),
    "more equal cliques than the block is wide": (lambda: cliques(*[10] * 30), 3),
    "bipartite": (bipartite, 4),
    "negative leaders": (lambda: with_spectrum([-9, -7, 3]), 3),
    "rank below d": (lambda: nx.to_numpy_array(nx.star_graph(200)), 4),
    "complete": (lambda: cliques(200), 2),
    "empty": (lambda: np.zeros((200, 200)), 2),
    "isolated nodes": (lambda: random_graph(300, 0.004), 3),
    "path": (lambda: nx.to_numpy_array(nx.path_graph(200)), 2),
    "heavy": (lambda: 1e8 * random_graph(200, weighted=True), 3),
    "light": (lambda: 1e-8 * random_graph(200, weighted=True), 3),
    "two nodes": (lambda: cliques(2), 2),
    "d = n": (lambda: random_graph(9), 9),
}


def check_against_eigh(dense, found):
    values, vectors = np.linalg.eigh(dense)
    scale = abs(values).max()
    leading = np.sort(abs(values))[::-1][: found.dim]
    np.testing.assert_allclose(abs(found.eigenvalues), leading, atol=1e-7 * scale)
    np.testing.assert_allclose(
        found.positions.T @ found.positions, np.diag(leading), atol=1e-6 * scale
    )
    # A repeated eigenvalue has no one eigenvector, so measure what leaves its eigenspace.
    for value, column in zip(found.eigenvalues, found.positions.T, strict=True):
        others = vectors[:, abs(values - value) > 1e-6 * scale]
        assert np.linalg.norm(others.T @ column) <= 2e-3 * np.sqrt(abs(value))


@pytest.mark.parametrize("name", HARD)
def test_matches_eigh_on_hard_spectra(name, device):
    make, dim = HARD[name]
    check_against_eigh(make(), ase(make(), dim, device=str(device)))


@given(st.integers(2, 260), st.floats(0.005, 1), st.booleans(), st.integers(1, 6))
def test_matches_eigh_on_random_graphs(n, density, weighted, dim):
    dense = random_graph(n, density, n, weighted)
    check_against_eigh(dense, ase(dense, min(dim, n)))


def test_a_batch_equals_its_graphs_alone_and_exact_positions(device):
    stack = np.stack([rdpg(300, seed) for seed in range(3)])
    together = ase(torch.tensor(stack, device=device), 3, n_values=10).positions
    assert together.device.type == device.type
    for dense, positions in zip(stack, together.cpu().numpy(), strict=True):
        np.testing.assert_allclose(ase(dense, 3, n_values=10).positions, positions, atol=1e-5)
        values, vectors = np.linalg.eigh(dense)
        top = np.argsort(-abs(values))[:3]
        assert procrustes(positions, vectors[:, top] * abs(values[top]) ** 0.5).distance < 1e-3


@pytest.mark.parametrize("n", [30, 250])
def test_a_directed_graph_matches_the_svd(n, device):
    dense = random_graph(n, weighted=True, directed=True)
    found, (left, values, right) = ase(dense, 3, device=str(device)), np.linalg.svd(dense)
    np.testing.assert_allclose(found.eigenvalues, values[:3], rtol=1e-7)
    expected = left[:, :3] * values[:3] @ right[:3]
    np.testing.assert_allclose(found.positions @ found.in_positions.T, expected, atol=1e-4)


def test_diagonal_augmentation():
    dense = random_graph(200, weighted=True)
    found = ase(dense + 3 * np.eye(200), 3, augment_diagonal=True)
    check_against_eigh(dense + np.diag(dense.sum(1) / 199), found)


def test_stopping_early_is_reported():
    with pytest.warns(ConvergenceWarning, match="max_products"):
        assert not ase(rdpg(400), 3, max_products=2).converged


@given(st.lists(st.integers(1, 10_000), min_size=3, max_size=12, unique=True))
def test_the_first_elbow_maximises_the_profile_likelihood(numbers):
    values = np.sort(numbers)[::-1] ** 1.01

    def likelihood(split):
        groups = [group for group in np.split(values, [split]) if len(group)]
        errors = np.concatenate([group - group.mean() for group in groups])
        return stats.norm.logpdf(errors, scale=errors.std(ddof=len(groups))).sum()

    assert elbow(values, 1) == max(range(1, len(values) + 1), key=likelihood)


@pytest.mark.parametrize(("select", "sizes"), [("elbow", (200, 60, 60)), ("usvt", (90, 80, 70))])
def test_the_automatic_dimension_counts_planted_blocks(select, sizes):
    dense = np.maximum(cliques(*sizes), random_graph(sum(sizes), 0.02))
    assert ase(sparse.csr_array(dense), select=select).dim == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"dim": 6}, "5 nodes"), ({"dim": 1.5}, "1.5"), ({"select": "x"}, "usvt")],
)
def test_bad_options(options, cause):
    with pytest.raises(InputError, match=cause):
        ase(cliques(5), **options)
