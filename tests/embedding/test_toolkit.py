"""Laplacian, omnibus and out-of-sample embedding, against dense linear algebra."""

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from engine import InputError, ase, embed_new_nodes, gee, lse, omnibus
from tests.graphs import random_graph


def truncated(matrix, dim):
    left, values, right = np.linalg.svd(matrix)
    return left[:, :dim] * values[:dim] @ right[:dim]


def reconstruction(found):
    out = found.positions.reshape(-1, found.dim)
    if found.in_positions is None:
        return out * np.sign(found.eigenvalues) @ out.T
    return out @ found.in_positions.reshape(-1, found.dim).T


def laplacian(matrix, tau):
    left, right = (matrix.sum(axis) + tau for axis in (1, 0))
    return matrix / np.sqrt(np.outer(left, right).clip(min=1e-300))


@pytest.mark.parametrize("regulariser", [0, 2.5, "mean"])
@pytest.mark.parametrize(
    ("n", "kind"), [(200, {}), (30, {"weighted": True}), (170, {"directed": True})]
)
def test_lse_is_the_truncated_laplacian(n, kind, regulariser, device):
    matrix = random_graph(n, 0.2, **kind)
    matrix[0] = matrix[:, 0] = 0
    tau = matrix.sum() / n if regulariser == "mean" else regulariser
    found = lse(matrix, 3, regulariser=regulariser, tolerance=1e-7, device=device)
    expected = truncated(laplacian(matrix, tau), 3)
    np.testing.assert_allclose(reconstruction(found), expected, atol=1e-7)
    np.testing.assert_allclose(found.positions[0], 0, atol=1e-9)
    assert found.regulariser == pytest.approx(tau)


def test_lse_matches_networkx_and_takes_batches():
    club = nx.karate_club_graph()
    values = 1 - nx.normalized_laplacian_spectrum(club)
    found = lse([club, club], 4, regulariser=0)
    assert found.positions.shape == (2, 34, 4)
    np.testing.assert_allclose(found.eigenvalues[1], sorted(values, key=abs)[:-5:-1], atol=1e-10)


@pytest.mark.parametrize(
    ("m", "n", "kind"),
    [(2, 9, {}), (3, 70, {}), (4, 50, {"weighted": True}), (3, 60, {"directed": True})],
)
def test_omnibus_is_the_truncated_omnibus_matrix(m, n, kind, device):
    graphs = [random_graph(n, 0.3, seed, **kind) for seed in range(m)]
    whole = np.block([[(a + b) / 2 for b in graphs] for a in graphs])
    found = omnibus(graphs, 3, tolerance=1e-7, device=device)
    assert found.positions.shape == (m, n, 3)
    np.testing.assert_allclose(reconstruction(found), truncated(whole, 3), atol=1e-6)
    assert omnibus(np.stack(graphs), device=device).dim == ase(whole).dim


def test_omnibus_matches_nodes_by_name():
    club, reordered = nx.karate_club_graph(), nx.Graph()
    reordered.add_edges_from(list(club.edges(data=True))[::-1])
    first, second = omnibus([club, reordered], 2).positions
    np.testing.assert_allclose(first, second, atol=1e-9)
    np.testing.assert_allclose(first, ase(club, 2).positions, atol=1e-9)


@given(st.integers(4, 30), st.integers(0, 99), st.booleans(), st.sampled_from([None, 0, "mean"]))
def test_fitted_rows_give_back_their_positions(n, seed, directed, regulariser):
    matrix = random_graph(n, 0.5, seed, weighted=True, directed=directed)
    found = ase(matrix, 3) if regulariser is None else lse(matrix, 3, regulariser=regulariser)
    for form in (np.asarray, sparse.coo_array, lambda rows: torch.tensor(rows).to_sparse()):
        np.testing.assert_allclose(embed_new_nodes(found, form(matrix)), found.positions, atol=1e-6)
    incoming = found.positions if found.in_positions is None else found.in_positions
    placed = embed_new_nodes(found, matrix[:, 1], incoming=True)
    np.testing.assert_allclose(placed, incoming[1], atol=1e-6)


def test_new_nodes_get_the_least_squares_fit():
    matrix = random_graph(60)
    found, links = ase(matrix[:50, :50], 4), matrix[50:, :50]
    assert (found.eigenvalues < 0).any()
    expected = np.linalg.lstsq(found.positions * np.sign(found.eigenvalues), links.T)[0].T
    placed = embed_new_nodes(found, torch.tensor(links))
    assert isinstance(placed, torch.Tensor)
    np.testing.assert_allclose(placed, expected, atol=1e-10)


GRAPH = random_graph(8, 0.6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lse(-GRAPH), "negative weights"),
        (lambda: lse(GRAPH, regulariser=-1), "regulariser"),
        (lambda: lse(GRAPH, 9), "dim"),
        (lambda: omnibus(GRAPH), "at least two graphs"),
        (lambda: omnibus([GRAPH, GRAPH[:5, :5]]), "same nodes"),
        (lambda: embed_new_nodes(ase(GRAPH), GRAPH[:, :5]), "each of the 8"),
        (lambda: embed_new_nodes(ase(GRAPH), GRAPH * np.nan), "finite"),
        (lambda: embed_new_nodes(lse(GRAPH), -GRAPH), "negative weights"),
        (lambda: embed_new_nodes(omnibus([GRAPH, GRAPH]), GRAPH), "one graph"),
        (lambda: embed_new_nodes(gee(GRAPH, [0, 1] * 4), GRAPH), "ase or lse"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
