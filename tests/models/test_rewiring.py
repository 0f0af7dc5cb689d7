import collections
import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine import models
from tests.graphs import random_graph


@given(st.integers(1, 60), st.floats(0, 1), st.booleans(), st.integers(0, 99))
def test_rewiring_keeps_degrees_and_weights(n, density, weighted, seed):
    matrix = random_graph(n, density, seed, weighted)
    rewired = models.rewire(matrix, seed=seed).csr.toarray()
    np.testing.assert_array_equal(rewired, rewired.T)
    np.testing.assert_array_equal((rewired > 0).sum(1), (matrix > 0).sum(1))
    np.testing.assert_array_equal(np.sort(rewired, None), np.sort(matrix, None))
    np.testing.assert_allclose(rewired.sum(1), matrix.sum(1), rtol=0.1)
    assert not rewired.trace()


@given(st.integers(2, 40), st.floats(0.1, 3), st.integers(0, 99))
def test_small_counts_keep_their_weighted_degrees_exactly(n, mean, seed):
    counts = np.triu(np.random.default_rng(seed).poisson(mean, (n, n)).clip(max=10), 1)
    rewired = models.rewire(counts + counts.T, seed=seed)
    np.testing.assert_array_equal(rewired.csr.sum(1), (counts + counts.T).sum(1))


def test_a_complete_graph_of_two_weights_is_rewired_uniformly():
    ring = np.roll(np.eye(5), 1, 0)
    matrix = 1 - np.eye(5) + ring + ring.T
    counts = collections.Counter(models.rewire(matrix, seed=s).digest() for s in range(240))
    assert len(counts) == 12  # The labelled cycles on five nodes.
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_rewiring_is_uniform_over_the_graphs_with_those_degrees():
    degrees, pairs = [3, 2, 2, 1, 1, 1], itertools.combinations(range(6), 2)
    graphs = [
        edges
        for edges in itertools.combinations(pairs, 5)
        if np.bincount(np.ravel(edges)).tolist() == degrees
    ]
    matrix = np.zeros((6, 6))
    matrix[tuple(np.transpose(graphs[0]))] = 1
    draws = (models.rewire(matrix + matrix.T, seed=seed).digest() for seed in range(1000))
    counts = list(collections.Counter(draws).values())
    assert len(counts) == len(graphs)
    assert stats.chisquare(counts).pvalue > 0.001


def test_rewiring_forgets_the_blocks():
    graph, labels = models.sample_sbm([100] * 4, 0.3, 0.0)
    assert abs(models.mixing(models.rewire(graph), labels) - 0.75) < 0.02
