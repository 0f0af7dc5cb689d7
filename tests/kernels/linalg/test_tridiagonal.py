import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigvalsh_tridiagonal

from kernels.linalg import tridiagonal


@given(
    st.integers(1, 700),
    st.sampled_from([1e-20, 1.0, 1e20]),
    st.sampled_from([0.0, 1e-12, 1.0]),
    st.sampled_from([0.0, 1e-16, 1e-6, 1.0]),
)
def test_eigenvalues_are_lapacks_at_any_scale_and_coupling(size, norm, diagonal, coupling):
    rng = np.random.default_rng(size)
    alphas, betas = norm * diagonal * rng.uniform(-1, 1, size), norm * coupling * rng.random(size)
    ranks = rng.integers(size, size=16)
    found = tridiagonal.eigenvalues(alphas, betas, ranks.astype(float), 3 * norm)
    expected = eigvalsh_tridiagonal(alphas, betas[:-1])[ranks]
    np.testing.assert_allclose(found, expected, rtol=0, atol=2e-14 * norm)
