import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import engine


@given(st.integers(0, 1000), st.sampled_from([1e-8, 1, 1e8]))
def test_rescalings_match_their_formulae_in_any_unit(seed, unit):
    counts = np.random.default_rng(seed).poisson(2, (12, 12)) * (1 - np.eye(12))
    graph, linked = engine.Graph(counts * unit, list("abcdefghijkl")), counts > 0
    expected = {
        "binary": 1,
        "log": np.log1p(counts[linked] / counts[linked].min()),
        "rank": (stats.rankdata(counts[linked]) - 0.5) / linked.sum(),
    }
    for name, weights in expected.items():
        found = graph.rescaled(name)
        np.testing.assert_allclose(found.csr.toarray()[linked], weights)
        assert (found.csr.nnz, found.names[0]) == (linked.sum(), "a")


def test_signs_and_symmetry_are_kept():
    graph = engine.Graph(np.array([[0, -4, 1], [-4, 0, 9], [1, 9, 0]])).rescaled("rank")
    assert not graph.directed
    np.testing.assert_allclose(sparse.triu(graph.csr).data, [-1 / 2, 1 / 6, 5 / 6])


def test_an_unknown_rescaling_is_refused_even_without_weights():
    with pytest.raises(engine.InputError, match="rank, log, binary"):
        engine.Graph(np.ones((3, 3))).rescaled("sqrt")
