"""The spectral defaults on graphs with small components, long chains and heavy weights."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import normalized_mutual_info_score

from engine import Graph, InputError, ase, embed_new_nodes, gee, load_dataset, lse, omnibus
from engine.clustering.spectral import spectral_labels
from engine.estimators import (
    AdjacencySpectralEmbedding,
    GraphEncoderEmbedding,
    LaplacianSpectralEmbedding,
    OmnibusEmbedding,
)
from tests.graphs import random_graph


def path(n):
    return sparse.diags_array([np.ones(n - 1)] * 2, offsets=[1, -1]).tocsr()


def with_small_components(directed=False):
    """Two loosely joined groups of 60 nodes, and then 12 short paths."""
    groups = linalg.block_diag(*(random_graph(60, 0.2, seed, directed=directed) for seed in (0, 1)))
    core = np.maximum(groups, random_graph(120, 0.01))
    return sparse.block_diag([core, *(path(2 + at % 3) for at in range(12))], "csr")


@pytest.mark.parametrize(
    ("name", "least"), [("cora", 0.37), ("polblogs", 0.44), ("amazon_photo", 0.59)]
)
def test_spectral_clustering_of_real_graphs(name, least, data_dir):
    graph, labels = load_dataset(name)
    found, known = spectral_labels(graph, labels.max() + 1, key=0), labels >= 0
    assert normalized_mutual_info_score(labels[known], found[known]) >= least


def test_lse_of_cora_is_not_degenerate(data_dir):
    graph = load_dataset("cora")[0]
    found, components = lse(graph, 12), connected_components(graph.csr)[1]
    assert np.diff(np.sort(abs(found.eigenvalues))).min() > 1e-4
    # Each component owns a whole number of the unit eigenvectors, and most own none.
    owned = np.bincount(components, (found.positions**2 / abs(found.eigenvalues)).sum(1))
    np.testing.assert_allclose(owned, owned.round(), rtol=1e-6, atol=0)
    assert owned.max() > 10
    np.testing.assert_allclose(abs(lse(graph, 12, regulariser=0).eigenvalues), 1, atol=1e-9)


def test_small_components_do_not_decide_the_defaults():
    matrix, truth = with_small_components(), np.arange(120) // 60
    for positions in lse(matrix, 2).positions, LaplacianSpectralEmbedding(2).fit_transform(matrix):
        assert normalized_mutual_info_score(truth, positions[:120, 1] > 0) == 1
    assert normalized_mutual_info_score(truth, spectral_labels(Graph(matrix), 2, 0)[:120]) == 1
    assert len(set(spectral_labels(Graph(matrix), 2, 0, regularised=False)[:120])) == 1


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("embed", [ase, lse, lambda graph, dim: omnibus([graph, graph], dim)])
def test_components_without_an_eigenvector_are_exactly_zero(embed, directed):
    found = embed(with_small_components(directed), 2)
    for positions in (found.positions, found.in_positions)[: 1 + directed]:
        assert positions[..., :120, :].all()
        assert not positions[..., 120:, :].any()


def test_a_batch_of_dense_graphs_has_exact_zeros_too():
    dense = linalg.block_diag(random_graph(120, 0.5), 1 - np.eye(4))
    positions = ase([dense, dense], 2).positions
    assert positions[:, :120].all()
    assert not positions[:, 120:].any()


def test_tiny_rows_of_a_chain_are_kept():
    lollipop = nx.to_numpy_array(nx.lollipop_graph(10, 80))
    positions, exact = ase(lollipop, 1).positions[:, 0], abs(np.linalg.eigh(lollipop)[1][:, -1])
    assert exact[14] < 1e-5
    assert positions[14] / positions[0] == pytest.approx(exact[14] / exact[0], rel=0.1)


def test_a_long_path_converges():
    found, angles = ase(path(3000), 2), np.pi * np.arange(1, 3001) / 3001
    np.testing.assert_allclose(found.eigenvalues, np.array([2, -2]) * np.cos(angles[0]), rtol=1e-12)
    assert np.linalg.norm(found.positions[:, 0] - np.sin(angles) * (4 / 3001) ** 0.5) < 1e-4
    assert np.count_nonzero(np.diff(spectral_labels(Graph(path(3000)), 3, key=0))) == 2


def test_a_road_like_graph_converges():
    streets = sparse.triu(sparse.kronsum(path(70), path(70))).tocsr()
    streets.data *= np.random.default_rng(0).random(streets.nnz) < 0.7
    graph = Graph(streets + streets.T)
    found = ase(graph, 6)
    errors = graph.csr @ found.positions - found.positions * found.eigenvalues
    assert np.linalg.norm(errors, axis=0).max() < 1e-4
    assert lse(graph).converged


@pytest.mark.parametrize("rescale", ["rank", "log", "binary"])
def test_rescaling_comes_first_and_reaches_new_nodes(rescale):
    heavy, labels = random_graph(40, weighted=True) ** 9, np.arange(40) % 3
    tamed = Graph(heavy).rescaled(rescale)
    for embed, estimator in (ase, AdjacencySpectralEmbedding), (lse, LaplacianSpectralEmbedding):
        expected, found = embed(tamed, 3).positions, embed(heavy, 3, rescale=rescale)
        np.testing.assert_allclose(found.positions, expected)
        placed = embed_new_nodes(found, heavy[:2], rescale=rescale)
        np.testing.assert_allclose(placed, expected[:2], atol=1e-9)
        placed = estimator(3, rescale=rescale).fit(heavy).transform(sparse.csr_array(heavy[:2]))
        np.testing.assert_allclose(placed, expected[:2], atol=1e-9)
    joint = OmnibusEmbedding(2, rescale=rescale).fit_transform([heavy, heavy])
    np.testing.assert_allclose(joint, omnibus([tamed, tamed], 2).positions)
    encoder, expected = GraphEncoderEmbedding(rescale=rescale), gee(tamed, labels).positions
    np.testing.assert_allclose(encoder.fit_transform(heavy, labels), expected)
    np.testing.assert_allclose(encoder.transform(heavy[:2]), expected[:2])
    with pytest.raises(InputError, match="made with rescale=None"):
        embed_new_nodes(ase(heavy, 2), heavy, rescale=rescale)


def test_gee_matches_a_series_by_name():
    graph = Graph(random_graph(9, 0.5), list("abcdefghi"))
    labels = pd.Series(np.arange(9) // 4, graph.names)
    expected = gee(graph, labels.to_numpy()).positions
    np.testing.assert_array_equal(gee(graph, labels[::-1]).positions, expected)


def test_one_graph_needs_no_torch(python, tmp_path):
    (tmp_path / "g.csv").write_text("".join(f"{i},{i * 7 % 99}\n{i},{i + 1}\n" for i in range(99)))
    script = """
import sys, numpy as np, engine, engine.estimators
from engine.cli.main import main
from engine.clustering.spectral import spectral_labels
arcs = 1.0 * (np.random.default_rng(0).random((120, 120)) < 0.1)
for matrix in np.triu(arcs, 1) + np.triu(arcs, 1).T, arcs:
    fitted = engine.lse(matrix, 2)
    engine.procrustes(engine.ase(matrix).positions, engine.embed_new_nodes(fitted, matrix))
    engine.omnibus([matrix, matrix], 2), engine.gee(matrix, np.arange(120) % 2)
spectral_labels(engine.Graph(np.triu(arcs, 1) + np.triu(arcs, 1).T), 2, 0)
assert main(["embed", "g.csv", "--method", "lse"]) == 0
assert "torch" not in sys.modules
"""
    python("-c", script, CUDA_VISIBLE_DEVICES="")
