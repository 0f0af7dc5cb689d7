import networkx
import numpy as np
import pytest
import torch
from scipy.linalg import block_diag
from sklearn.cluster import spectral_clustering

from engine import InputError, ari, cluster, load_dataset
from engine.clustering.panel import CHOOSE_K, METHODS, NEED_K
from engine.clustering.search import Search
from tests.entropies import planted, slow_entropy
from tests.graphs import random_graph


def run(graph, method, k, **options):
    return cluster(graph, method, None if method in CHOOSE_K else k, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1, 1e-8, 1e8])
def test_clear_groups_are_found_beside_isolated_nodes(method, scale):
    matrix, labels = planted([15, 14, 13, 12], 0.9, 0.02)
    matrix = np.pad(matrix, 1) * scale
    found = run(matrix, method, 6 if method == "greedy_modularity" else 4)
    assert found.labels.shape == (56,)
    np.testing.assert_array_equal(found.labels[1:-1], labels)
    assert found.k == (6 if method in (*CHOOSE_K, "greedy_modularity") else 4)
    assert found.entropy == pytest.approx(slow_entropy(matrix, found.labels))


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_repeats_on_any_thread_count(method, threads):
    matrix, results = random_graph(200, 0.05), []
    for count in (1, 2):
        threads(count)
        results.append(run(matrix, method, 5, seed=3).labels)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("method", METHODS)
def test_degenerate_graphs(method):
    pair, clique, star = random_graph(2, 1), random_graph(5, 1), np.zeros((5, 5))
    star[0, 1:] = star[1:, 0] = 1
    pieces = block_diag(pair, 0, pair, pair, 0)
    for matrix in (np.zeros((1, 1)), np.zeros((3, 3)), pair, clique, star, pieces):
        for k in range(1, 2 if method in CHOOSE_K else len(matrix) + 1):
            found = run(matrix, method, k)
            assert set(found.labels) == set(range(found.k))
            assert found.entropy == pytest.approx(slow_entropy(matrix, found.labels))
            if method == "greedy_modularity":
                components = networkx.number_connected_components(networkx.Graph(matrix))
                assert found.k == max(k, components)
            elif method not in CHOOSE_K:
                assert found.k == k


def test_exactly_k_groups_among_78_components(data_dir):
    graph, _ = load_dataset("cora")
    assert [cluster(graph, method, 7).k for method in ("entropy", *NEED_K)] == [7] * 4
    assert cluster(graph, "greedy_modularity", 7).k == 78


def test_spectral_matches_scikit_learn():
    matrix, _ = planted([90, 80, 70], 0.2, 0.04)
    theirs = spectral_clustering(matrix, n_clusters=3, random_state=0)
    assert ari(cluster(matrix, "spectral", 3, regularised=False).labels, theirs) > 0.97


@pytest.mark.parametrize(("method", "random"), [("se_pure", 8), ("se_hybrid", 7)])
def test_the_panels_starts_are_random(monkeypatch, method, random):
    matrix, labels = planted([40] * 3, 0.5, 0.01)
    starts, descend = [], Search.descend

    def recording(self, start, *arguments):
        if self.most is not None:
            starts.append(start)
        return descend(self, start, *arguments)

    monkeypatch.setattr(Search, "descend", recording)
    cluster(matrix, method, 3)
    assert len({start.tobytes() for start in starts}) == 8
    assert (ari(np.stack(starts), labels) < 0.1).sum() == random


def test_a_tensor_gives_a_tensor():
    assert isinstance(cluster(torch.from_numpy(random_graph(9))).labels, torch.Tensor)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 7}, "from 1 to 6, not 7"),
        ({"k": 0}, "from 1 to 6"),
        ({"k": 2.5}, "whole number"),
        ({"method": "louvain"}, "one of entropy"),
        ({"effort": "max"}, "default, high"),
        ({"method": "spectral"}, "needs k"),
        ({"method": "infomap", "k": 2}, "takes no k"),
        ({"method": "infomap", "alpha": 0.1}, "not infomap"),
        ({"alpha": -1}, "alpha must be a positive"),
        ({"resolution": 2}, "for the Leiden methods"),
        ({"start": [0, 1]}, "for 6 nodes"),
        ({"start": [0, 1, 2] * 2, "k": 2}, "start has 3 groups"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        cluster(random_graph(6, 1), **options)
