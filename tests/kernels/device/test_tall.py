import numpy as np
import pytest
import torch

import kernels


def check(n, p, q, dtype, device):
    rng = np.random.default_rng(n)
    left, right, gate = (
        torch.tensor(rng.normal(size=(2, n, k)), dtype=dtype, device=device) for k in (p, q, q)
    )
    matrix = torch.tensor(rng.normal(size=(2, p, q)), device=device)
    product = left.double() @ matrix
    pairs = [
        (kernels.device.inner(left, right), left.double().mT @ right.double()),
        (kernels.device.mix(left, matrix), product),
        (kernels.device.mix(left.clone(), matrix, spent=True), product),
        (kernels.device.mix(left, matrix, gate=gate), product * (gate > 0)),
        (kernels.device.mix(left, matrix, subtract_from=right.clone()), right - product),
    ]
    for found, expected in pairs:
        tolerance = 8 * torch.finfo(dtype).eps * expected.abs().max().item()
        np.testing.assert_allclose(found.cpu(), expected.cpu(), rtol=0, atol=tolerance)


@pytest.mark.triton
@pytest.mark.parametrize(("p", "dtype"), [(32, torch.float32), (8, torch.float64)])
def test_match_matmul(p, dtype, device):
    check(71, p, 8, dtype, device)


@pytest.mark.parametrize(("n", "p", "q"), [(1, 8, 8), (70, 16, 16), (70, 32, 32), (2049, 24, 32)])
def test_other_sizes(n, p, q, device):
    check(n, p, q, torch.float32, device)


def test_large_blocks_are_aligned_and_copied_whole():
    source = torch.arange(3 * 2**20, dtype=torch.float32).view(3, -1, 8)
    copy = kernels.device.copy_block(source, torch.tensor([2, 0]), torch.float64)
    assert copy.data_ptr() % 64 == 0
    assert torch.equal(copy, source[[2, 0]].double())
