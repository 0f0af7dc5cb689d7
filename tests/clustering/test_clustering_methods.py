import numpy as np
import pytest
from sklearn.cluster import SpectralClustering

import engine
from engine import models
from engine.clustering.methods import clusterer
from engine.user_code import MethodError

GRAPH, BLOCKS = models.sample_sbm([15, 15], 0.8, 0.05)


def test_a_function_gets_k_a_seed_and_a_matrix_of_its_own():
    given = {}

    def halves(matrix, k, seed):
        given.update(k=k, seed=seed)
        matrix.data[:] = 0
        return ["left"] * 15 + ["right"] * 15

    assert clusterer(halves)(GRAPH, 2, 5).tolist() == BLOCKS.tolist()
    assert given == {"k": 2, "seed": 5}
    assert GRAPH.csr.data.all()


def test_an_estimator_and_a_reference():
    for method in SpectralClustering(2, affinity="precomputed"), "engine:leiden":
        assert engine.ari(clusterer(method)(GRAPH, 2), BLOCKS) == 1


def test_nodes_left_out_are_each_alone():
    labels = clusterer(lambda matrix: np.where(np.arange(30) < 27, 0, -1))(GRAPH)
    assert np.bincount(labels).tolist() == [27, 1, 1, 1]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda matrix: 1 / 0, "raised ZeroDivisionError"),
        (lambda matrix: None, "returned None"),
        (lambda matrix: [{0, 1}, {2}], r"returned shape \(2,\)"),
        (lambda matrix: np.zeros((30, 2)), r"returned shape \(30, 2\)"),
        (lambda matrix: np.full(30, np.nan), "returned nan"),
        (lambda matrix: np.linspace(0, 1, 30), "not a label"),
    ],
)
def test_a_faulty_function_is_named_with_the_cause(function, cause):
    with pytest.raises(MethodError, match=f"clustering method mine .*{cause}"):
        clusterer(function, "mine")(GRAPH)
