import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import (
    InputError,
    cluster,
    encoding_tree,
    load_dataset,
    structural_entropy,
    tree_entropy,
)
from engine.models import sample_sbm
from tests.entropies import all_partitions, planted, slow_entropy
from tests.graphs import random_graph

tiny_graphs = st.builds(
    random_graph, st.integers(4, 8), st.floats(0.2, 0.9), st.integers(0, 999), st.booleans()
)


@given(tiny_graphs)
def test_the_minimum_is_that_of_brute_force(matrix):
    rows = all_partitions(len(matrix))
    entropies, counts = structural_entropy(matrix, rows), rows.max(1) + 1
    assert cluster(matrix).entropy == pytest.approx(entropies.min())
    for k in range(1, len(matrix) + 1):
        found = cluster(matrix, k=k)
        assert (found.k, found.entropy) == (k, pytest.approx(entropies[counts == k].min()))


@pytest.mark.parametrize("k", [None, 3])
@pytest.mark.parametrize("alpha", [0.02, 0.3])
def test_the_degree_corrected_minimum_is_that_of_brute_force(k, alpha):
    matrix = random_graph(7, 0.6, 2, weighted=True)
    degrees = matrix.sum(1) / matrix[matrix > 0].mean()

    def objective(labels):
        volumes = np.bincount(labels, degrees)
        return structural_entropy(matrix, labels) - alpha * np.log(volumes / 7).sum()

    best = min(objective(row) for row in all_partitions(7) if k in (None, row.max() + 1))
    assert objective(cluster(matrix, k=k, alpha=alpha).labels) == pytest.approx(best)


def test_the_tree_is_that_of_brute_force():
    finest = all_partitions(6)
    trees = np.array([[above[f], f] for f in finest for above in all_partitions(f.max() + 1)])
    for seed in range(20):
        matrix = random_graph(6, 0.6, seed, weighted=seed % 2)
        assert encoding_tree(matrix).entropy == pytest.approx(tree_entropy(matrix, trees).min())


def test_a_ring_is_cut_into_whole_arcs():
    ring = np.roll(np.eye(600), 1, 0)
    ring += ring.T
    labels = cluster(ring, k=5).labels
    assert (labels != np.roll(labels, 1)).sum() == 5
    assert np.bincount(labels) == pytest.approx(120, abs=2)


def test_deeper_trees_are_nested_and_lower():
    matrix = np.pad(random_graph(150, 0.03), 1)
    trees = [encoding_tree(matrix, depth) for depth in (1, 2, 3, 4)]
    assert trees[0].entropy == pytest.approx(cluster(matrix).entropy)
    assert np.all(np.diff([tree.entropy for tree in trees]) < 0)
    for depth, tree in enumerate(trees, 1):
        assert tree.levels.shape == (depth, 152)
        assert tree.entropy == pytest.approx(slow_entropy(matrix, *tree.levels))
    assert encoding_tree(np.zeros((3, 3))).entropy == 0
    with pytest.raises(InputError, match="depth"):
        encoding_tree(matrix, 0)


def test_large_sparse_communities_are_found():
    graph, labels = sample_sbm([1000] * 10, 0.01, 0.0004)
    assert cluster(graph).entropy <= structural_entropy(graph, labels)


def test_leaves_left_out_of_a_star_are_not_grouped_together():
    star = np.zeros((200, 200))
    star[0, 1:] = star[1:, 0] = 1
    for seed in range(10):
        for labels in cluster(star, seed=seed).labels, encoding_tree(star, 1, seed=seed).levels[0]:
            assert np.bincount(labels[labels != labels[0]]).max() == 1


def test_a_start_is_never_made_worse():
    matrix, _ = planted([100] * 3, 0.06, 0.04)
    for k in (None, 3):
        good = cluster(matrix, k=k, effort="high")
        assert good.entropy < cluster(matrix, k=k).entropy
        assert cluster(matrix, k=k, start=good.labels).entropy <= good.entropy + 1e-12


@pytest.mark.parametrize(
    ("name", "h2", "k", "h2_at_k", "h3"),
    [
        ("karate", 3.3520, 2, 3.8326, 2.9985),
        ("cora", 5.5488, 7, 8.4140, 4.7943),
        ("email_eu", 7.4158, 42, 7.4274, 7.0100),
        ("polblogs", 7.9594, 2, 8.3324, 7.4878),
    ],
)
def test_at_or_below_the_best_other_tool(data_dir, name, h2, k, h2_at_k, h3):
    graph, _ = load_dataset(name)
    assert round(cluster(graph).entropy, 4) <= h2
    assert round(cluster(graph, k=k).entropy, 4) <= h2_at_k
    assert round(encoding_tree(graph).entropy, 4) <= h3
