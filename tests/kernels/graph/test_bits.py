import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from kernels.graph import bits
from tests.graphs import random_graph, unpack


@given(st.integers(1, 100), st.floats(0, 1), st.integers(0, 99))
def test_dense_and_csr_pack_alike_and_unpack_whole(n, density, seed):
    dense = random_graph(n, density, seed)
    matrix, words = sparse.csr_array(dense), bits.from_dense(dense[None])
    np.testing.assert_array_equal(unpack(torch.from_numpy(words))[0], dense)
    np.testing.assert_array_equal(bits.from_csr(matrix.indptr, matrix.indices), words[0])
    indptr, indices = bits.to_csr(words[0])
    np.testing.assert_array_equal(indptr, matrix.indptr)
    np.testing.assert_array_equal(indices, matrix.indices)


@pytest.mark.parametrize(
    "entries", [{(39, 2): 1}, {(35, 35): 1}, {(3, 36): 2, (36, 3): 2}, {(0, 1): np.nan, (1, 0): 1}]
)
def test_only_simple_graphs_pack(entries):
    dense = np.zeros((1, 40, 40))
    for at, value in entries.items():
        dense[0][at] = value
    assert bits.from_dense(dense) is None
