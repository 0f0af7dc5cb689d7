import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import svds

from engine import Graph, ase, load_dataset
from engine.device.adjacency import adjacency_of
from engine.device.operator import HostAdjacency
from engine.linalg import host_batch, lanczos
from engine.linalg.eigensolver import leading_eigenpairs, sparse_eigenpairs
from engine.linalg.ritz import Eigenpairs
from tests.graphs import random_graph


def matrix_of(graph):
    return nx.to_scipy_sparse_array(graph, dtype=float)


def with_spectrum(*leading):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(150, 150))).Q
    dense = basis * np.r_[leading, rng.uniform(-1, 1, 150 - len(leading))] @ basis.T
    return sparse.csr_array((dense + dense.T) / 2)


def wide_weights():
    upper = sparse.csr_array(np.triu(random_graph(150, 0.04)))
    upper.data = 10 ** np.random.default_rng(0).uniform(-8, 8, upper.nnz)
    return upper + upper.T


HARD = {
    "grid": lambda: matrix_of(nx.grid_2d_graph(13, 13)),
    "torus": lambda: matrix_of(nx.grid_2d_graph(11, 11, periodic=True)),
    "cycle": lambda: matrix_of(nx.cycle_graph(201)),
    "cube": lambda: matrix_of(nx.hypercube_graph(7)),
    "tree of twins": lambda: matrix_of(nx.balanced_tree(3, 4)),
    "equal components": lambda: sparse.block_diag([random_graph(25)] * 6, "csr"),
    "rank two": lambda: matrix_of(nx.complete_bipartite_graph(50, 70)),
    "near ties": lambda: with_spectrum(9, 5, 2.00002, 2, 2 - 1e-7, -2),
    "wide weights": wide_weights,
}


def check(matrix, found, which="magnitude", angle=1e-4):
    values, vectors = np.linalg.eigh(matrix.toarray())
    key, count, norm = (
        abs if which == "magnitude" else np.positive,
        len(found.values),
        max(abs(values)),
    )
    leading = np.sort(key(values))[::-1][:count]
    assert found.converged
    np.testing.assert_allclose(key(found.values), leading, atol=1e-8 * norm, rtol=0)
    np.testing.assert_allclose(found.vectors.T @ found.vectors, np.eye(count), atol=1e-10)
    others = vectors[:, key(values) < leading[-1] - 1e-6 * norm]
    assert np.linalg.norm(others.T @ found.vectors, axis=0).max() <= angle
    residuals = np.linalg.norm(matrix @ found.vectors - found.vectors * found.values, axis=0)
    assert found.residual * max(abs(found.values)) == pytest.approx(
        max(residuals), abs=1e-12 * norm
    )


@pytest.fixture
def tune(monkeypatch):
    return lambda **changes: monkeypatch.setattr(
        lanczos, "TUNING", lanczos.TUNING._replace(**changes)
    )


@pytest.mark.parametrize("which", ["magnitude", "algebraic"])
@pytest.mark.parametrize("name", HARD)
def test_repeated_and_close_eigenvalues(name, which):
    matrix = HARD[name]()
    for count in 1, 3, 8, 20:
        check(matrix, sparse_eigenpairs(matrix, count, which=which), which)


@pytest.mark.parametrize("name", ["cycle", "large grid"])
def test_a_small_basis_restarts(name, tune, monkeypatch):
    restarts, restart = [], lanczos.Solver._restart
    monkeypatch.setattr(lanczos.Solver, "_restart", lambda *a: restarts.append(1) or restart(*a))
    tune(basis_bytes=1)
    matrix = HARD[name]() if name in HARD else matrix_of(nx.grid_2d_graph(20, 20))
    check(matrix, sparse_eigenpairs(matrix, 4))
    assert restarts


@given(
    st.integers(2, 250), st.floats(0.002, 0.5), st.integers(1, 30), st.sampled_from([1e-4, 1e-8])
)
def test_scaled_random_graphs(n, density, count, tolerance):
    matrix = sparse.csr_array(random_graph(n, density, n, weighted=n % 2))
    scale = (matrix.sum(1) + 1) ** -0.5
    found = sparse_eigenpairs(matrix, min(count, n), scale=scale, tolerance=tolerance)
    check(sparse.csr_array(scale[:, None] * matrix * scale), found, angle=tolerance)


def test_a_warm_start_saves_products_and_hides_nothing(monkeypatch):
    solvers, create = [], lanczos.Solver
    monkeypatch.setattr(host_batch, "Solver", lambda *a: solvers.append(create(*a)) or solvers[-1])
    dense = random_graph(600, 0.02)
    cold = sparse_eigenpairs(sparse.csr_array(dense), 2)
    sparse_eigenpairs(sparse.csr_array(dense), 2, start=cold.vectors)
    assert solvers[1].products_left > solvers[0].products_left
    grown = sparse.block_diag([dense, 1 - np.eye(11)], "csr")
    check(grown, sparse_eigenpairs(grown, 2, start=np.pad(cold.vectors, [(0, 11), (0, 0)])))


@pytest.mark.parametrize("directed", [False, True])
def test_threads_and_the_length_of_calls_change_nothing(directed, tune, threads):
    ends = np.random.default_rng(0).integers(30_000, size=(2, 300_000))
    arcs = sparse.csr_array((1.0 + 40 * (ends[0] < 3), tuple(ends)), (30_000,) * 2)
    matrix = arcs if directed else arcs + arcs.T
    threads(1)
    alone = ase(matrix, 4)
    tune(call_nanoseconds=3e6)
    for count in 2, 7:  # More threads than cores, so that some are late.
        threads(count)
        shared = ase(matrix, 4)
        np.testing.assert_allclose(shared.eigenvalues, alone.eigenvalues, rtol=1e-12)
        np.testing.assert_allclose(shared.positions, alone.positions, atol=1e-7)
    expected = np.sort(svds(matrix, 4, rng=0)[1])[::-1]
    np.testing.assert_allclose(alone.singular_values, expected, rtol=1e-9)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_batch_may_mix_usual_graphs_with_repeats_ties_and_no_edges(count, threads):
    threads(2)
    twins = sparse.block_diag([random_graph(60, 0.2)] * 2).toarray()
    star, cycle = (nx.to_numpy_array(each) for each in (nx.star_graph(119), nx.cycle_graph(120)))
    usual = [random_graph(120, 0.1, seed, weighted=seed % 2) for seed in range(3)]
    batch = [usual[0], twins, star, usual[1], 0 * star, cycle, usual[2]]
    found = leading_eigenpairs(HostAdjacency.of([Graph(each) for each in batch]), count)
    for dense, *own in zip(batch, *found, strict=True):
        check(sparse.csr_array(dense), Eigenpairs(*own))


def test_a_tolerance_below_round_off_gives_round_off():
    matrix = HARD["grid"]()
    check(matrix, sparse_eigenpairs(matrix, 5, tolerance=1e-30), angle=1e-11)


def test_stopping_early_gives_true_residuals():
    matrix = HARD["cycle"]()
    found = sparse_eigenpairs(matrix, 4, max_products=2)
    errors = matrix @ found.vectors - found.vectors * found.values
    assert not found.converged
    assert found.residual == pytest.approx(
        np.linalg.norm(errors, axis=0).max() / abs(found.values[0])
    )


@pytest.mark.parametrize("name", ["grid", "cube", "equal components", "rank two", "near ties"])
def test_subspace_iteration_on_hard_spectra(name, device):
    matrix = HARD[name]()
    pairs = leading_eigenpairs(adjacency_of([Graph(matrix)], device), 3)
    assert isinstance(pairs.values, torch.Tensor)
    check(matrix, type(pairs)(*(part[0].numpy(force=True) for part in pairs)), angle=2e-3)


@pytest.mark.parametrize("name", ["email_eu", "polblogs"])
def test_real_graphs(name, data_dir):
    matrix = load_dataset(name)[0].to_scipy()
    check(matrix, sparse_eigenpairs(matrix, 128))
