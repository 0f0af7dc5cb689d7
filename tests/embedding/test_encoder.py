import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from engine import InputError, gee
from tests.graphs import random_graph


def definition(dense, labels, laplacian=False, self_loops=False, unit_rows=False):
    dense = dense + self_loops * np.eye(len(dense))
    if laplacian:
        scale = np.array([degree**-0.5 if degree else 0 for degree in dense.sum(1)])
        dense = scale[:, None] * dense * scale
    z = np.column_stack([dense[:, labels == c].mean(1) for c in np.unique(labels[labels != -1])])
    return np.array([row / (np.linalg.norm(row) or 1) for row in z]) if unit_rows else z


@given(
    n=st.integers(2, 80),
    density=st.sampled_from([0, 0.03, 0.4, 1]),
    weighted=st.booleans(),
    options=st.fixed_dictionaries(
        dict.fromkeys(("laplacian", "self_loops", "unit_rows"), st.booleans())
    ),
)
def test_matches_the_definition(n, density, weighted, options, device):
    dense = random_graph(n, density, n, weighted)
    labels = np.r_[9, np.random.default_rng(n).integers(-1, 4, n - 1)]
    found = gee(dense, labels, **options, device=str(device))
    np.testing.assert_allclose(found.positions, definition(dense, labels, **options), atol=1e-12)


def test_a_batch_of_directed_graphs_with_their_own_labels():
    stack = np.stack([random_graph(30, seed=seed, directed=True) for seed in (0, 1)])
    labels = np.arange(60).reshape(2, 30) // 7 % 3
    expected = list(map(definition, stack, labels))
    np.testing.assert_allclose(gee(stack, labels).positions, expected, atol=1e-12)


@pytest.mark.parametrize("names", [[-1, 5, 10**9], [None, "a", "b"], [np.nan, 0.5, 2.0]])
def test_any_values_serve_as_labels(names):
    dense, codes = random_graph(20), np.arange(20) % 3
    found = gee(dense, [names[code] for code in codes])
    np.testing.assert_allclose(found.positions, definition(dense, codes - 1), atol=1e-12)
    assert found.classes.tolist() == names[1:]


def test_hundreds_of_classes_of_one_node():
    dense = random_graph(300, 0.02)
    np.testing.assert_array_equal(gee(sparse.csr_array(dense), np.arange(300)).positions, dense)


def test_blocks_are_found_from_a_sample_of_the_nodes(monkeypatch):
    monkeypatch.setattr("engine.embedding.encoder._POINTS_PER_CLASS", 30)
    test_blocks_are_found_without_labels()


def test_blocks_are_found_without_labels():
    blocks = np.arange(240) % 3
    dense = np.where(blocks[:, None] == blocks, random_graph(240, 0.4), random_graph(240, 0.05))
    found = gee(dense, k=3)
    assert adjusted_rand_score(blocks, found.labels) == 1
    np.testing.assert_allclose(found.positions, definition(dense, found.labels), atol=1e-12)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": [0, 1]}, "3 nodes"),
        ({"labels": [-1] * 3}, "unknown"),
        ({"labels": [0, 1, 1], "k": 3}, "2 classes"),
        ({"k": 4}, "4"),
        ({"labels": [0, 1, 1], "laplacian": True}, "negative"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(InputError, match=cause):
        gee(np.eye(3) - 1, **options)
