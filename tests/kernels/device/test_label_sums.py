import numpy as np
import pytest
import torch

from tests.graphs import operator, random_graph


def check(storage, n, k, device):
    rng = np.random.default_rng(k)
    matrices = np.stack([random_graph(n, seed=s, weighted=storage == "csr") for s in (0, 1)])
    matrices[:, 1] = matrices[:, :, 1] = 0
    labels, values = rng.integers(-1, k, (2, n)), rng.normal(size=(2, n))
    found = operator(storage, matrices, device).label_sums(
        torch.tensor(labels, device=device), torch.tensor(values, device=device), k
    )
    expected = matrices @ ((labels[..., None] == np.arange(k)) * values[..., None])
    np.testing.assert_allclose(found.cpu(), expected, atol=1e-12)


@pytest.mark.triton
@pytest.mark.parametrize("storage", ["bits", "csr"])
def test_matches_the_product_with_one_hot_labels(storage, device):
    check(storage, 37, 3, device)


@pytest.mark.parametrize("storage", ["bits", "csr"])
@pytest.mark.parametrize(("n", "k"), [(2, 1), (64, 70), (700, 300)])
def test_other_sizes(storage, n, k, device):
    check(storage, n, k, device)
