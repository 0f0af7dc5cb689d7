import random

import networkx
import numpy as np
import pytest
from scipy import sparse

from engine import InputError, leiden
from engine.clustering.leiden import BACKENDS, OBJECTIVES
from tests.entropies import all_partitions, planted
from tests.graphs import random_graph


def quality(matrix, labels, objective, resolution):
    degrees = matrix.sum(1)
    null = np.outer(degrees, degrees) / degrees.sum() if objective == "modularity" else 1
    same = labels[..., None] == labels[..., None, :]
    return ((matrix - resolution * null) * (same & ~np.eye(len(matrix), dtype=bool))).sum((-2, -1))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("resolution", [0.3, 0.7, 1.4])
def test_the_optimum_is_that_of_brute_force(backend, objective, resolution):
    matrix = random_graph(8, 0.5, 1, weighted=True)
    options = {"resolution": resolution, "backend": backend}
    found = np.stack([leiden(matrix, objective, seed=seed, **options) for seed in range(10)])
    best = quality(matrix, all_partitions(8), objective, resolution).max()
    assert quality(matrix, found, objective, resolution).max() == pytest.approx(best)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_native_is_as_good_as_igraph_and_its_groups_are_connected(objective):
    matrix, _ = planted([40] * 8, 0.08, 0.01)
    resolution, means = 1 if objective == "modularity" else 0.02, []
    for backend in ("igraph", "native"):
        options = {"resolution": resolution, "backend": backend}
        found = np.stack([leiden(matrix, objective, seed=seed, **options) for seed in range(20)])
        means.append(quality(matrix, found, objective, resolution).mean())
    assert means[1] >= means[0]
    graph = networkx.Graph(matrix)
    for labels in found[:5]:
        groups = (np.flatnonzero(labels == label).tolist() for label in set(labels))
        assert all(networkx.is_connected(graph.subgraph(group)) for group in groups)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_seed_repeats_and_leaves_the_global_generator_alone(backend):
    matrix, state = random_graph(100, 0.06), random.getstate()
    first, again, other = (leiden(matrix, backend=backend, seed=seed) for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()
    assert random.getstate() == state
    assert leiden(np.zeros((3, 3)), "cpm", backend=backend).tolist() == [0, 1, 2]


def test_bad_options_are_named():
    with pytest.raises(InputError, match="resolution must be a positive"):
        leiden(random_graph(5), resolution=0)
    with pytest.raises(InputError, match="native, igraph, leidenalg"):
        leiden(random_graph(5), backend="networkx")


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(("n", "density"), [(1, 0), (9, 0), (32, 1), (70, 0.2)])
def test_packed_and_sparse_storage_give_the_same_groups(objective, n, density):
    matrix = random_graph(n, density)
    found = leiden(matrix, objective)
    np.testing.assert_array_equal(found, leiden(sparse.csr_array(matrix), objective))
