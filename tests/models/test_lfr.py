import networkit
import numpy as np
import pytest
import torch

from engine import InputError, models


@pytest.mark.parametrize("mu", [0.1, 0.4])
def test_lfr_meets_its_parameters(mu):
    graph, labels = models.sample_lfr(1000, mu)
    dense = graph.csr.toarray()
    degrees, leaving = dense.sum(1), (dense * (labels[:, None] != labels)).sum(1)
    assert models.mixing(graph, labels) == pytest.approx((leaving / degrees).mean())
    assert models.mixing(graph, labels) == pytest.approx(mu, abs=0.025)
    assert degrees.mean() == pytest.approx(20, abs=1.5)
    assert degrees.max() <= 50
    assert np.bincount(labels).min() >= 20
    assert not (graph.weighted)
    assert not (graph.directed)
    assert not (graph.n_loops)


def test_lfr_repeats_and_leaves_the_callers_settings():
    def run(own_seed, seed):
        networkit.setSeed(own_seed, False)
        digest = models.sample_lfr(300, 0.2, seed=seed)[0].digest()
        return digest, networkit.graphtools.randomNodes(networkit.Graph(1000), 4)

    threads = networkit.getMaxNumberOfThreads(), torch.get_num_threads()
    first, other_seed, other_caller = run(1, 0), run(1, 1), run(2, 0)
    assert first[0] == other_caller[0] != other_seed[0]
    assert first[1] == other_seed[1] != other_caller[1]
    assert (networkit.getMaxNumberOfThreads(), torch.get_num_threads()) == threads


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n": 150}, "max_size"),
        ({"mu": 1.5}, "mu"),
        ({"min_size": 5, "max_size": 10}, "no LFR graph"),
        ({"mean_degree": 1}, "no LFR graph"),
    ],
)
def test_impossible_lfr_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        models.sample_lfr(**{"n": 1000, "mu": 0.1} | options)
