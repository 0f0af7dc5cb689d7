import numpy as np
import pytest
from scipy import sparse

from kernels.io.edges import assemble


@pytest.mark.parametrize(("n", "m"), [(1, 3), (2, 0), (5, 60), (3000, 70_000), (5_000_000, 500)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("mirror", [False, True])
def test_matches_scipy(n, m, weighted, mirror):
    rng = np.random.default_rng(n)
    sources, targets = (n * rng.random((2, m)) ** 3).astype(np.int64)
    weights = rng.integers(1, 9, m).astype(float) if weighted else None
    found = assemble(sources, targets, weights, n, mirror)

    times = sparse.csr_array((np.ones(m), (sources, targets)), (n, n))
    listed = sparse.csr_array((weights, (sources, targets)), (n, n)) if weighted else times.sign()
    expected = listed.maximum(listed.T) if mirror else listed
    for part in "indptr", "indices", "data":
        np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))
    assert found.repeated == (times.data > 1).sum()
    both = sparse.triu(times.multiply(times.T), 1)
    assert found.mutual == mirror * both.nnz
    assert found.unequal == mirror * both.multiply(listed != listed.T).count_nonzero()
