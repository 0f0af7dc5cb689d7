import numpy as np
import pytest
import torch
from scipy.special import expit

import kernels
from tests.graphs import operator, philox, random_graph


def problem(n, d, spread, device):
    matrices = np.stack([random_graph(n, seed=seed) for seed in (0, 1)])
    matrices[0, 0, 2:] = matrices[0, 2:, 0] = 1
    matrices[:, 1] = matrices[:, :, 1] = 0
    z = np.random.default_rng(d).normal(0, spread, (2, n, d)).astype(np.float32)
    weight, keys = [3.5, 0.25], [5, 2**62 + 1]
    graphs = operator("csr", matrices, device)
    tensors = [torch.tensor(each, device=device) for each in (z, weight, keys)]

    def estimate(epoch):
        clock = torch.tensor(epoch, dtype=torch.int32, device=device)
        found = kernels.embedding.decode_sampled(
            graphs.indptr, graphs.indices, *tensors, clock, True
        )
        return [each.cpu().numpy() for each in found]

    return matrices, z, weight, keys, estimate


@pytest.mark.triton
@pytest.mark.parametrize(("n", "d", "spread"), [(70, 2, 12), (19, 11, 0.5)])
def test_matches_a_dense_sum_over_the_same_draws(n, d, spread, device):
    matrices, zs, weights, keys, estimate = problem(n, d, spread, device)
    for matrix, z, weight, key, gradient, loss in zip(
        matrices, zs.astype(float), weights, keys, *estimate(3), strict=True
    ):
        nodes, draws = np.arange(n)[:, None], np.zeros((n, n))
        partners = philox(key, nodes, 4 * 3 + np.arange(4)) * n >> 32
        np.add.at(draws, (nodes, partners.astype(int)), n / 16)
        linked, logits = matrix + np.eye(n), z @ z.T
        pull, push = weight * linked, draws - linked
        terms = pull * np.logaddexp(0, -logits) + push * np.logaddexp(0, logits)
        expected = 2 * (push * expit(logits) - pull * expit(-logits)) @ z
        assert loss == pytest.approx(terms.sum(), rel=1e-5)
        np.testing.assert_allclose(gradient, expected, atol=1e-5 * abs(expected).max())


def test_its_mean_is_the_exact_loss_and_gradient(device):
    matrices, z, weight, _, estimate = problem(30, 2, 1, device)
    words = operator("bits", matrices, "cpu").words
    exact = kernels.embedding.decode(words, torch.tensor(z), torch.tensor(weight), True)
    for draws, expected in zip(zip(*map(estimate, range(1000)), strict=True), exact, strict=True):
        error = np.std(draws, 0) / np.sqrt(len(draws))
        assert (abs(np.mean(draws, 0) - expected.numpy()) < 4 * error).all()
