import numpy as np
import pytest
from scipy import sparse

from engine import Graph
from kernels.linalg import product
from tests.graphs import random_graph


def multiplied(matrix, x):
    vector, out = np.full((2, product.padded(len(x))), np.nan, x.dtype)
    vector[: len(x)], vector[len(x) :] = x, 0
    product.multiply(matrix, vector[None], out[None])
    assert not out[len(x) :].any()
    return out[: len(x)]


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-4), (np.float64, 1e-12)])
@pytest.mark.parametrize("n", [1, 31, 32, 129, 2048, 4500])
@pytest.mark.parametrize("weighted", [False, True])
def test_slices_match_scipy_with_hubs_and_empty_rows(n, weighted, dtype, error):
    rng = np.random.default_rng(n)
    rows = np.r_[rng.integers(n, size=2 * n), np.zeros(n, int), np.full(n // 2, n - 1)]
    columns = np.r_[rng.integers(n, size=2 * n), np.arange(n), np.arange(n // 2)]
    csr = sparse.csr_array((rng.normal(size=len(rows)), (rows, columns)), (n, n))
    csr = csr if weighted else abs(csr).sign()
    matrix = product.from_csr(csr.indptr, csr.indices, csr.data if weighted else None)
    x, scale, diagonal = rng.uniform(-1, 1, (3, n))
    np.testing.assert_allclose(multiplied(matrix, x.astype(dtype)), csr @ x, atol=error)
    found = multiplied(matrix._replace(scale=scale, diagonal=diagonal), x.astype(dtype))
    np.testing.assert_allclose(
        found, scale * (csr @ (scale * x) + diagonal * scale * x), atol=error
    )


@pytest.mark.parametrize("n", [5, 64, 300, 2100])
def test_packed_bits_match_the_dense_product(n):
    dense, x = random_graph(n), np.random.default_rng(n).normal(size=n)
    found = multiplied(product.from_words(Graph(dense).words()), x)
    np.testing.assert_allclose(found, dense @ x, atol=1e-11)
