import numpy as np
import pytest
import torch

import kernels
from tests.graphs import operator, random_graph


def check(n, d, spread, device):
    matrices = np.stack([random_graph(n, seed=seed) for seed in (0, 1)])
    z = torch.tensor(np.random.default_rng(d).normal(0, spread, (2, n, d)), dtype=torch.float32)
    weight = torch.tensor([3.5, 0.25])
    exact = z.double().requires_grad_()
    expected = torch.nn.functional.binary_cross_entropy_with_logits(
        exact @ exact.mT,
        torch.tensor(matrices + np.eye(n)),
        pos_weight=weight.double()[:, None, None],
        reduction="none",
    ).sum((1, 2))
    expected.sum().backward()

    arguments = operator("bits", matrices, device).words, z.to(device), weight.to(device)
    gradient, loss = kernels.embedding.decode(*arguments, with_loss=True)
    np.testing.assert_allclose(loss.cpu(), expected.detach(), rtol=1e-5)
    np.testing.assert_allclose(gradient.cpu(), exact.grad, atol=1e-5 * exact.grad.abs().max())
    alone, no_loss = kernels.embedding.decode(*arguments, with_loss=False)
    np.testing.assert_allclose(alone.cpu(), exact.grad, atol=1e-5 * exact.grad.abs().max())
    assert no_loss is None


@pytest.mark.triton
@pytest.mark.parametrize(("d", "spread"), [(1, 0.5), (4, 12), (5, 12)])
def test_loss_and_gradient_match_autograd(d, spread, device):
    """A spread of 12 gives logits in the hundreds."""
    check(37, d, spread, device)


@pytest.mark.parametrize(("n", "d"), [(2, 1), (32, 2), (33, 3), (64, 4), (97, 16), (700, 3)])
@pytest.mark.parametrize("spread", [0.01, 3])
def test_other_sizes(n, d, spread, device):
    check(n, d, spread, device)


def test_threads_do_not_change_a_bit(threads):
    words = operator("bits", [random_graph(900)], "cpu").words
    z = torch.randn(1, 900, 2, generator=torch.Generator().manual_seed(0))
    threads(1)
    serial = kernels.embedding.decode(words, z, torch.ones(1), True)
    threads(3)
    assert all(map(torch.equal, kernels.embedding.decode(words, z, torch.ones(1), True), serial))
