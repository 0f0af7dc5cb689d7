import numpy as np
import pytest
from scipy import stats

from engine import InputError, models


def dense(graph):
    return graph.to_scipy().toarray()


def test_edges_are_independent_with_the_stated_probabilities(device):
    positions, draws = models.unlabeled_positions(40), 2000
    graphs = models.sample_rdpg(np.tile(positions, (draws, 1, 1)), device=str(device))
    upper = np.triu_indices(40, 1)
    edges, p = np.array([dense(graph)[upper] for graph in graphs]), (positions @ positions.T)[upper]
    scores = (edges - p) / np.sqrt(p * (1 - p))
    assert stats.kstest(scores.sum(0) / np.sqrt(draws), "norm").pvalue > 0.001
    # Dependent edges would spread the total of a graph.
    assert scores.sum(1).var() / len(p) == pytest.approx(1, abs=0.12)


def test_a_seed_fixes_the_graph_on_every_device(device):
    positions = models.unlabeled_positions(100)
    graph = dense(models.sample_rdpg(positions, 0, "cpu"))
    np.testing.assert_array_equal(dense(models.sample_rdpg(positions, 0, str(device))), graph)
    assert (dense(models.sample_rdpg(positions, 1)) != graph).any()


def test_certain_and_impossible_edges():
    graph = models.sample_rdpg(np.repeat(np.eye(2), 40, 0))
    np.testing.assert_array_equal(dense(graph), np.kron(np.eye(2), np.ones((40, 40))) - np.eye(80))


def test_positions_have_dirichlet_marginals():
    plain = models.unlabeled_positions(3000)
    mixed, labels = models.labeled_positions(3000)
    samples = [(plain[:, 1], 1, 2), (mixed[labels == 0, 0], 8, 2), (mixed[labels == 2, 1], 1, 9)]
    assert all(stats.kstest(x, stats.beta(a, b).cdf).pvalue > 0.001 for x, a, b in samples)
    assert stats.chisquare(np.bincount(labels)).pvalue > 0.001


@pytest.mark.parametrize(
    ("positions", "cause"),
    [
        ([[0.1], [1.2], [1.1]], "nodes 1 and 2 have 1.32"),
        ([[0.5], [-0.5]], "have -0.25"),
        ([[np.nan], [0]], "finite"),
        ([0.5, 0.5], "shape"),
    ],
)
def test_impossible_probabilities_are_refused(positions, cause):
    with pytest.raises(InputError, match=cause):
        models.sample_rdpg(positions)
