import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import orthogonal_procrustes

from engine import InputError, procrustes


@given(st.integers(1, 30), st.integers(1, 5), st.integers(1, 5))
def test_matches_scipy_with_the_narrower_padded(device, n, p, q):
    rng = np.random.default_rng(n)
    a, b = rng.normal(size=(n, p)), rng.normal(size=(n, q))
    found = procrustes(a, b, device=str(device))
    a, b = (np.pad(x, [(0, 0), (0, max(p, q) - x.shape[1])]) for x in (a, b))
    errors = a @ orthogonal_procrustes(a, b)[0] - b
    assert found.distance == pytest.approx(np.linalg.norm(errors), abs=1e-10)
    np.testing.assert_allclose(found.per_node, (errors**2).sum(1), atol=1e-10)
    # Padding leaves the rotation a choice, so it need not be SciPy's.
    np.testing.assert_allclose(((a @ found.rotation - b) ** 2).sum(1), found.per_node, atol=1e-10)
    np.testing.assert_allclose(found.rotation @ found.rotation.T, np.eye(max(p, q)), atol=1e-12)


@pytest.mark.parametrize("n", [20, 200_000])
def test_one_matrix_against_a_stack(n):
    a = np.random.default_rng(0).normal(size=(n, 2)) / np.sqrt(n)
    found = procrustes(a, np.stack([a, a[:, ::-1], 2 * a]))
    np.testing.assert_allclose(found.distance, [0, 0, np.linalg.norm(a)], atol=1e-12)


@pytest.mark.parametrize(("b", "cause"), [(np.ones((4, 2)), "same rows"), ([[np.nan]] * 3, "NaN")])
def test_bad_input(b, cause):
    with pytest.raises(InputError, match=cause):
        procrustes(np.ones((3, 2)), b)
