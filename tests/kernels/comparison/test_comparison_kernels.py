import itertools

import numpy as np
import pytest
from scipy import sparse

from engine.inference.comparison.outcome import spectral_norms
from kernels import comparison
from tests.graphs import philox, random_graph

RANDOM = np.random.default_rng(0)
MATRIX = sparse.csr_array(random_graph(23, 0.4, weighted=True).astype(np.float32))
ROWS = MATRIX.tocoo().row


def pattern(matrix):
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)


def bits(words):
    return (words[:, None] >> np.arange(32)) & 1


def test_coins_come_from_the_unit_alone():
    units = np.array([3, 2**40 + 3, 3, 0])
    expected = philox(99, units % 2**32, units >> 32)[0]
    np.testing.assert_array_equal(comparison.toss_coins(99, units), expected)


@pytest.mark.parametrize("factor", [-1, 0])
def test_masked_product(factor):
    words = comparison.toss_coins(1, np.arange(MATRIX.nnz))
    block = RANDOM.standard_normal((23, 32), np.float32)
    expected = np.zeros((23, 32))
    terms = np.where(bits(words), factor, 1) * MATRIX.data[:, None] * block[MATRIX.indices]
    np.add.at(expected, ROWS, terms)
    found = comparison.masked_product(*pattern(MATRIX), MATRIX.data, words, factor, block)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_whitened_shifts_are_mahalanobis_distances():
    units, firsts = np.arange(MATRIX.nnz) // 3, np.arange(23) % 2
    words, features = comparison.toss_coins(1, units), RANDOM.standard_normal((23, 5), np.float32)
    features[:, 2] = 2 * features[:, 1]
    parts = *pattern(MATRIX), MATRIX.data, words, units, features, firsts, 4
    leading, squares, ranks = comparison.whitened_shifts(*parts)
    for row, first in enumerate(firsts):
        own = np.flatnonzero(row == ROWS)
        starts = np.unique(units[own], return_index=True)[1]
        entries = MATRIX.data[own, None] * features[MATRIX.indices[own], first : first + 4]
        terms, signs = np.add.reduceat(entries, starts), 1 - 2 * bits(words[own[starts]])
        projected = terms @ np.linalg.pinv(terms, 1e-5) @ signs
        np.testing.assert_allclose(squares[row], np.square(projected).sum(0), atol=2e-3)
        z = terms[:, 0] @ signs / np.linalg.norm(terms[:, 0])
        np.testing.assert_allclose(leading[row], z, atol=1e-5)
        assert ranks[row] == np.linalg.matrix_rank(terms, 1e-4)


@pytest.mark.parametrize("n", [1, 2, 9])
def test_spectral_norms(n):
    matrix = RANDOM.normal(size=(n, n))
    matrix += matrix.T
    found = spectral_norms(matrix.__matmul__, RANDOM.normal(size=(n, 3)))
    np.testing.assert_allclose(found, np.linalg.norm(matrix, 2), rtol=1e-4)


def test_signed_triangles():
    signs = (random_graph(20, 0.5) - random_graph(20, 0.4, 1)).astype(np.int8)
    sides = [signs[[i, j, i], [j, k, k]] for i, j, k in itertools.combinations(range(20), 3)]
    expected = np.bincount([(each > 0).sum() for each in sides if each.all()], minlength=4)
    upper = sparse.csr_array(np.triu(signs))
    found = comparison.signed_triangles(*pattern(upper), upper.data, np.arange(20), 10**6)
    np.testing.assert_array_equal(found, expected)


def test_the_cover_takes_every_changed_pair_into_a_clique_of_its_own_graph():
    before, after = random_graph(25, 0.3), random_graph(25, 0.3, 1)
    before[:8, :8], after[:8, :8] = 0, 1 - np.eye(8)
    links = sparse.csr_array(before + after)
    ends = np.array(links.tocoo().coords)
    signs = (after - before)[*ends].astype(np.int8)
    owners = comparison.cover_with_cliques(*pattern(links), signs, signs)
    np.testing.assert_array_equal(owners >= 0, signs != 0)
    assert np.bincount(owners[owners >= 0]).max() == 8 * 7
    for owner in np.unique(owners[owners >= 0]):
        members = np.unique(ends[:, owners == owner])
        graph = after if signs[owner] > 0 else before
        assert graph[np.ix_(members, members)].sum() == len(members) * (len(members) - 1)
        assert set(signs[owners == owner]) == {signs[owner]}
