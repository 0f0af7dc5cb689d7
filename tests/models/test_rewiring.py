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
    assert not rewired.trace()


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
