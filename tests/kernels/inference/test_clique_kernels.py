import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from engine.graph.graph import Graph
from kernels import inference
from tests.graphs import random_graph


@pytest.mark.triton
@pytest.mark.parametrize("with_earlier", [False, True])
def test_residuals_match_the_formula(with_earlier, device):
    n, rng = 45, np.random.default_rng(0)
    matrix, earlier = random_graph(n), random_graph(n, seed=1)
    columns, signs, floor = rng.random((3, n)), np.array([1, -1, 1]), rng.random(n) / 3
    chance = np.clip(columns.T * signs @ columns, np.outer(floor, floor), 1)
    if with_earlier:
        chance = np.where(earlier, np.maximum(1 - 0.2 * (1 - chance), 0.6 * chance), 0.6 * chance)
    expected = 16 * (matrix - chance) / np.sqrt(np.maximum(chance * (1 - chance), 0.05))
    np.fill_diagonal(expected, 0)
    words = [torch.tensor(Graph(each).words(), device=device) for each in (matrix, earlier)]
    model = [torch.tensor(each, device=device).float() for each in (columns, signs, floor)]
    history = (words[1], 0.6, 0.2) if with_earlier else ()
    found = inference.standardised_residuals(words[0], *model, 0.05, *history)
    np.testing.assert_allclose(found.cpu(), expected, rtol=0, atol=0.501)


@pytest.mark.triton
def test_shrinking_matches_a_loop_over_starts(device):
    n, sizes, slack = 37, [30, 16, 9, 5, 5, 5], 1.2
    upper = np.triu(np.random.default_rng(0).integers(-127, 128, (n, n)), 1)
    matrix = upper + upper.T
    on_device = torch.tensor(matrix, dtype=torch.int8, device=device)
    starts = torch.arange(n, device=device)
    totals, sets = inference.shrink_neighbourhoods(on_device, starts, sizes, slack)
    for start in range(n):
        members = np.flatnonzero((matrix[start] > 0) | (np.arange(n) == start))
        reach = slack * len(members)
        for size, total, found in zip(sizes, totals[start], sets[start].split(sizes), strict=True):
            if size > reach:
                assert total == np.iinfo(np.int64).min
                continue
            members = np.sort(np.argsort(-matrix[members].sum(0), kind="stable")[:size])
            assert found.tolist() == members.tolist()
            assert total == matrix[np.ix_(members, members)].sum()


@given(st.integers(2, 40), st.floats(0, 1), st.integers(0, 99))
def test_triangles_and_submatrices_match_dense_algebra(n, density, seed):
    dense = random_graph(n, density, seed)
    matrix = sparse.csr_array(dense)
    triangles = inference.count_triangles(matrix.indptr, matrix.indices)
    np.testing.assert_array_equal(triangles, np.diag(dense @ dense @ dense) / 2)
    rows, columns = (np.random.default_rng(seed + each).permutation(n)[::2] for each in (0, 1))
    indptr, indices = inference.submatrix(matrix.indptr, matrix.indices, rows, columns)
    part = sparse.csr_array((np.ones(len(indices)), indices, indptr), (len(rows), len(columns)))
    np.testing.assert_array_equal(part.toarray(), dense[np.ix_(rows, columns)])


def test_thinning_draws_each_pair_at_its_probability():
    n, draws, rng = 40, 1500, np.random.default_rng(0)
    bound = np.geomspace(1.1, 0.1, n)
    angles = rng.uniform(-0.9, 0.9, n)
    positions = bound[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    signs, floor = np.array([1.0, -1.0]), 0.4 * bound
    chance = np.clip(positions * signs @ positions.T, np.outer(floor, floor), 1)
    counts = np.zeros((n, n))
    for key in range(draws):
        indptr, indices = inference.sample_low_rank(positions, signs, floor, bound, key)
        counts[np.repeat(np.arange(n), np.diff(indptr)), indices] += 1
    assert not np.tril(counts).any()
    free = np.triu(chance < 1, 1)
    z = (counts - draws * chance)[free] / np.sqrt(draws * chance * (1 - chance))[free]
    assert abs(z.mean()) < 4 / np.sqrt(len(z))
    assert 0.9 < z.std() < 1.1
