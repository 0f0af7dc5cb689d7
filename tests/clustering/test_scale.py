import igraph
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

import engine
from benchmarks import answers_communities as answers
from engine import models
from engine.clustering.scale import communities, pairwise_ari
from tests.graphs import random_graph


def test_both_levels_of_a_hierarchy_are_returned():
    graph, fine = answers.hierarchy(4, 30, seed=1)
    found = communities(graph)
    for level in fine // 4, fine:
        assert max(engine.ari(each.labels, level) for each in (found, *found.scales)) > 0.95
    assert found.k in (4, 16)
    resolutions = [scale.resolution for scale in found.scales]
    assert resolutions == sorted(resolutions)
    assert found.resolutions[0] <= found.resolution <= found.resolutions[1]


def test_groups_below_the_resolution_limit_of_modularity():
    graph, cliques = answers.ring_of_cliques(200, 5)
    assert engine.ari(engine.leiden(graph), cliques) < 0.6
    assert engine.ari(communities(graph).labels, cliques) == 1


def test_two_sparse_blocks_that_plain_modularity_cuts_up():
    graph, blocks = models.sample_sbm([500, 500], 0.016, 0.004, seed=2)
    assert engine.ari(communities(graph).labels, blocks) > 0.75


@pytest.mark.parametrize("n", [60, 600])
def test_a_random_graph_has_no_communities(n):
    found = communities(models.sample_sbm([n], 12 / n, seed=n)[0])
    assert (found.structured, found.k, found.scales) == (False, 1, ())


def test_faint_blocks_in_a_complete_graph_which_cannot_be_rewired():
    blocks = np.arange(40) // 10
    noise = random_graph(40, 1.0, weighted=True) / 20
    found = communities(1 + 0.3 * (blocks[:, None] == blocks) + noise)
    assert engine.ari(found.labels, blocks) == 1


@pytest.mark.parametrize(
    ("matrix", "k"),
    [
        (np.zeros((1, 1)), 1),
        (np.zeros((4, 4)), 4),
        (1 - np.eye(2), 1),
        (1 - np.eye(9), 1),
        (np.kron(np.eye(3), 1 - np.eye(4)), 3),
    ],
)
def test_graphs_with_nothing_to_choose(matrix, k):
    assert communities(matrix).k == k


@given(st.integers(3, 40), st.floats(0.02, 0.5), st.integers(0, 99), st.booleans())
def test_every_scale_is_a_partition_into_connected_groups(n, density, seed, weighted):
    matrix = random_graph(n, density, seed, weighted)
    found = communities(matrix, seed=seed)
    for scale in found, *found.scales:
        inside = matrix * (scale.labels[:, None] == scale.labels)
        assert connected_components(inside)[0] == scale.k == len(set(scale.labels))
        assert np.all(np.diff(np.bincount(scale.labels)) <= 0)


def test_its_measures_are_those_of_other_libraries(threads):
    graph = models.sample_sbm([40] * 5, 0.3, 0.03)[0]
    threads(1)
    found = communities(graph)
    network = igraph.Graph.Adjacency(graph.csr.toarray().tolist(), "undirected")
    expected = network.assortativity_nominal(found.labels.tolist())
    assert found.assortativity == pytest.approx(expected)
    threads(3)
    np.testing.assert_array_equal(communities(graph).scan.ari, found.scan.ari)


@given(st.integers(1, 30), st.integers(0, 99))
def test_ari_between_all_runs_is_scikit_learns(n, seed):
    rng = np.random.default_rng(seed)
    rows = np.array([rng.integers(k, size=n) for k in (1, 3, 3, 40)], np.int32)
    expected = [[adjusted_rand_score(first, second) for first in rows] for second in rows]
    np.testing.assert_allclose(pairwise_ari(rows), expected, atol=1e-12)


def test_the_unit_of_weight_changes_nothing():
    matrix = models.sample_sbm([30] * 3, 0.4, 0.05)[0].csr.toarray()
    matrix *= random_graph(90, 1.0, weighted=True)
    small, large = (communities(matrix * unit).labels for unit in (2.0**-26, 2.0**26))
    assert adjusted_rand_score(small, large) == 1


@pytest.mark.filterwarnings("ignore::engine.GraphWarning")
def test_real_labels_are_recovered_better_than_by_modularity(data_dir):
    small = (each for each in answers.real_graphs() if each[1].n_edges < 20_000)
    means = answers.recovery(small, seeds=1).mean()
    assert means["ARI"] > means["Leiden's ARI"] + 0.08
    assert means["AMI"] > means["Leiden's AMI"]
