import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from engine import GraphWarning, InputError, load_dataset, nmi, structural_entropy, tree_entropy
from tests.entropies import reach_triton, slow_entropy
from tests.graphs import random_graph


@pytest.mark.parametrize(
    ("name", "h1", "h2"),
    [
        ("karate", 4.7044, 3.8467),
        ("cora", 10.8917, 8.7383),
        ("pubmed", 13.2225, 12.0517),
        ("email_eu", 9.2035, 7.7238),
        ("polblogs", 9.2572, 8.3522),
    ],
)
def test_known_entropies(data_dir, name, h1, h2):
    graph, labels = load_dataset(name)
    assert structural_entropy(graph) == pytest.approx(h1, abs=5e-5)
    assert structural_entropy(graph, labels) == pytest.approx(h2, abs=5e-5)


@given(st.integers(2, 30), st.floats(0.05, 1), st.booleans(), st.integers(0, 99))
def test_every_depth_matches_the_definition(n, density, weighted, seed):
    matrix, rng = random_graph(n, density, seed, weighted), np.random.default_rng(seed)
    fine = rng.integers(0, 12, n)
    levels = [fine // 6, fine // 2, fine]
    assert structural_entropy(matrix) == pytest.approx(slow_entropy(matrix))
    assert structural_entropy(matrix, fine) == pytest.approx(slow_entropy(matrix, fine))
    for depth in (1, 2, 3):
        expected = slow_entropy(matrix, *levels[:depth])
        assert tree_entropy(matrix, levels[:depth]) == pytest.approx(expected)


@pytest.mark.triton
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("top", [4, 300, 10**9])
def test_batches_match_the_definition(monkeypatch, device, weighted, top):
    reach_triton(monkeypatch, device)
    matrix = random_graph(37, 0.1, 1, weighted)
    rows = np.random.default_rng(0).choice([-1, 0, 1, top - 1, top], (70, 37))
    found = structural_entropy(matrix, torch.from_numpy(rows).to(device), str(device))
    assert found.device.type == device.type
    expected = [slow_entropy(matrix, row) for row in rows]
    np.testing.assert_allclose(found.cpu(), expected, rtol=1e-12)


def test_a_hub_does_not_overflow_the_narrow_counts():
    matrix = random_graph(600, 0.01)
    matrix[0, 1:] = matrix[1:, 0] = 1
    rows = np.random.default_rng(0).random((5, 600)) < 0.1
    expected = [slow_entropy(matrix, row) for row in rows]
    np.testing.assert_allclose(structural_entropy(matrix, rows), expected)


def test_more_than_65535_groups():
    n = 140_000
    matching = sparse.csr_array((np.ones(n), np.arange(n) ^ 1, np.arange(n + 1)))
    rows = np.stack([np.arange(n) // size for size in (1, 2, 4, 8, 1000)])
    expected = [np.log2(n), 1, 2, 3, np.log2(1000)]
    np.testing.assert_allclose(structural_entropy(matching, rows), expected)


def test_labels_of_any_kind_and_weights_of_any_scale():
    matrix, labels = random_graph(20, weighted=True), np.arange(20) % 3
    expected = pytest.approx(slow_entropy(matrix, labels))
    for names in (["a", "b", None], [10**9, -7, 2**62], [0.5, np.nan, 2.0]):
        assert structural_entropy(matrix, [names[label] for label in labels]) == expected
    for scale in (1e-8, 1e8):
        assert structural_entropy(matrix * scale, labels) == expected
    assert structural_entropy(matrix + np.eye(20), labels) == expected
    with pytest.warns(GraphWarning, match="directions"):
        assert structural_entropy(np.triu(matrix), labels) == expected


@pytest.mark.triton
@pytest.mark.parametrize(("count", "spacing"), [(2, 1), (70, 1), (9, 10**9)])
def test_a_stack_of_trees_matches_the_definition(monkeypatch, device, count, spacing):
    reach_triton(monkeypatch, device)
    matrix = random_graph(20, weighted=True)
    fine = np.random.default_rng(0).integers(-1, 12, (count, 20))
    trees = np.stack([fine // 6, fine // 2, fine * spacing], 1)
    found = tree_entropy(matrix, torch.from_numpy(trees).to(device), str(device))
    np.testing.assert_allclose(found.cpu(), [slow_entropy(matrix, *tree) for tree in trees])


@pytest.mark.parametrize("kind", ["u2", "u8", ">i4", "f4"])
def test_a_batch_may_be_cut_into_chunks(monkeypatch, kind):
    monkeypatch.setattr("engine.partitions.rows._LABELS_AT_ONCE", 100)
    matrix, fine = random_graph(20), np.random.default_rng(0).integers(0, 6, (11, 20))
    trees = (np.stack([fine // 2, fine], 1) * 10_000).astype(kind)
    expected = [slow_entropy(matrix, *tree) for tree in trees]
    np.testing.assert_allclose(tree_entropy(matrix, trees), expected)
    rows = trees[:, 1]
    expected = [slow_entropy(matrix, row) for row in rows]
    np.testing.assert_allclose(structural_entropy(matrix, rows), expected)
    assert nmi(rows, fine).tolist() == [1] * 11
    np.testing.assert_allclose(nmi(rows, fine[0]), [nmi(row, fine[0]) for row in rows])


def test_no_edges_no_entropy():
    empty = np.zeros((3, 3))
    assert structural_entropy(empty) == structural_entropy(empty, [0, 0, 1]) == 0
    assert tree_entropy(empty, [[0, 0, 0], [0, 0, 1]]) == 0


def test_bad_input_is_named():
    matrix = random_graph(4, 1)
    with pytest.raises(InputError, match="for 4 nodes"):
        structural_entropy(matrix, np.zeros(5, int))
    with pytest.raises(InputError, match="negative weights"):
        structural_entropy(-matrix)
    with pytest.raises(InputError, match=r"\(2, 1, 6\) were given for 4 nodes"):
        tree_entropy(matrix, np.zeros((2, 1, 6), int))
    with pytest.raises(InputError, match="nested, coarsest first"):
        tree_entropy(matrix, [[0, 0, 1, 1], [0, 1, 1, 2]])
