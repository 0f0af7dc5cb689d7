import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine import InputError, models

MATRIX = np.array([[0.9, 0.1, 0.0], [0.1, 0.0, 0.5], [0.0, 0.5, 1.0]])


@pytest.mark.parametrize("rates", [(0.4, 0.1), ([0.8, 0.0, 0.3], 0.6), (MATRIX,)])
@pytest.mark.parametrize("weighted", [False, True])
def test_each_pair_links_independently_with_its_probability(rates, weighted):
    sizes, draws = [9, 1, 12], 300
    labels = np.repeat([0, 1, 2], sizes)
    weights = np.random.default_rng(0).lognormal(0, 0.7, 22) * (np.arange(22) != 4)
    options = {"weights": weights, "clip": True} if weighted else {}
    blocks = MATRIX if len(rates) == 1 else np.where(np.eye(3), rates[0], rates[1])
    truth = blocks[labels][:, labels] * (np.outer(weights, weights) if weighted else 1)
    truth = np.minimum(truth, 1) * (1 - np.eye(22))
    expected = models.expected_dcsbm if weighted else models.expected_sbm
    np.testing.assert_allclose(expected(sizes, *rates, **options)[0].csr.toarray(), truth)

    sample = models.sample_dcsbm if weighted else models.sample_sbm
    graphs = [sample(sizes, *rates, **options, seed=seed)[0] for seed in range(draws)]
    counts = sum(graph.csr.toarray() for graph in graphs)
    certain = (truth == 0) | (truth == 1)
    np.testing.assert_array_equal(counts[certain], draws * truth[certain])
    open_pairs = np.triu(~certain)
    p = truth[open_pairs]
    statistic = ((counts[open_pairs] - draws * p) ** 2 / (draws * p * (1 - p))).sum()
    assert 1e-4 < stats.chi2.cdf(statistic, len(p)) < 1 - 1e-4
    assert np.var([g.n_edges for g in graphs]) == pytest.approx((p * (1 - p)).sum(), rel=0.3)


@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=5), st.sampled_from([0, 1]), st.floats(0, 1)
)
def test_samples_are_simple_and_certain_pairs_are_exact(sizes, p_in, p_out):
    graph, labels = models.sample_sbm(sizes, p_in, p_out)
    assert not (graph.directed)
    assert not (graph.weighted)
    assert not (graph.n_loops)
    assert np.bincount(labels).tolist() == sizes
    inside = (labels[:, None] == labels) & ~np.eye(len(labels), dtype=bool)
    assert (graph.csr.toarray()[inside] == p_in).all()


def test_a_large_sparse_model_with_many_blocks_and_hubs(threads):
    n, size = 100_000, 10
    weights = models.power_law_weights(n, largest=8)
    arguments = [size] * (n // size), 0.05, 4e-5
    tracemalloc.start()
    graph, labels = models.sample_dcsbm(*arguments, weights=weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    own = np.bincount(labels, weights)[labels]
    means = weights * (0.05 * (own - weights) + 4e-5 * (n - own))
    for part in np.array_split(np.argsort(weights), 10):
        assert graph.csr.sum(1)[part].sum() == pytest.approx(means[part].sum(), rel=0.025)
    threads(1)
    assert models.sample_dcsbm(*arguments, weights=weights)[0].digest() == graph.digest()
    assert models.sample_dcsbm(*arguments, weights=weights, seed=1)[0].digest() != graph.digest()


def test_weights_follow_the_power_law():
    weights = models.power_law_weights(5000, 2.5, largest=30)
    assert weights.mean() == pytest.approx(1)
    assert stats.kstest(weights / weights.min(), stats.truncpareto(1.5, 30).cdf).pvalue > 0.01


def test_bipartite_groups_link_only_to_their_partner():
    graph, labels = models.sample_bipartite_groups([4, 5, 6, 7], 1.0)
    assert graph.n_edges == 4 * 5 + 6 * 7
    rows, columns = graph.csr.nonzero()
    np.testing.assert_array_equal(labels[rows] ^ 1, labels[columns])


def test_one_heavy_node_is_not_paired_with_itself():
    graph, _ = models.sample_dcsbm([3], 1.0, weights=[10, 0.1, 0.1])
    assert graph.csr[0, 1] == graph.csr[0, 2] == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: models.sample_sbm([5, 5], 1.2, 0.1), "p_in"),
        (lambda: models.sample_sbm([5, 5], np.nan, 0.1), "p_in"),
        (lambda: models.sample_sbm([5, 5], 0.5, -0.1), "p_out"),
        (lambda: models.sample_sbm([5, 5], 0.5), "p_out"),
        (lambda: models.sample_sbm([5, 0], 0.5, 0.1), "sizes"),
        (lambda: models.sample_sbm([5, 5], [[0.5, 0.1], [0.2, 0.5]]), "symmetric"),
        (lambda: models.sample_sbm([5, 5], [[0.5, 0.1], [0.2]]), "shape"),
        (lambda: models.sample_sbm([10**6], 1.0), "GB"),
        (lambda: models.expected_sbm([10**6], 0.1), "GB"),
        (lambda: models.sample_dcsbm([2, 1], 0.1, 0.5, weights=[1, 2, 2]), "clip=True"),
        (lambda: models.sample_dcsbm([2, 1], 0.6, 0.1, weights=[1, 2, 2]), "has 1.2"),
        (lambda: models.sample_dcsbm([2, 1], 0.1, 0.1, weights=[1, 2]), "weights"),
        (lambda: models.sample_bipartite_groups([2, 2, 2], 0.5), "pairs"),
        (lambda: models.equal_sizes(3, 4), "k must"),
    ],
)
def test_bad_models_are_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
