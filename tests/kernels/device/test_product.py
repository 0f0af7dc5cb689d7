from dataclasses import replace

import numpy as np
import pytest
import torch

from kernels import simd
from tests.graphs import operator, random_graph

TOLERANCE = {torch.float32: 2e-6, torch.float64: 1e-14}


def check(storage, n, k, dtype, device, with_terms):
    rng = np.random.default_rng(n)
    matrices = np.stack(
        [random_graph(n, seed=s, weighted=storage == "csr" and with_terms) for s in (0, 1)]
    )
    matrices[:, 0] = matrices[:, :, 0] = 0
    adjacency = operator(storage, matrices, device)
    block, previous = torch.tensor(rng.normal(size=(2, 2, n, k)), dtype=dtype, device=device)
    x = block.double().cpu().numpy()
    if with_terms:
        scale, diagonal, factor = rng.random((2, n)), rng.random((2, n)), np.array([0.5, -3.0])
        full = scale[..., None] * (matrices + diagonal[..., None] * np.eye(n)) * scale[:, None]
        expected = np.maximum(factor[:, None, None] * full @ x - previous.cpu().numpy(), 0)
        scale, diagonal, factor = (
            torch.tensor(a, device=device) for a in (scale, diagonal, factor)
        )
        adjacency = replace(adjacency, scale=scale, diagonal=diagonal)
        found = adjacency.multiply(block, factor, previous, rectify=True)
    else:
        expected, found = matrices @ x, adjacency.multiply(block)
    assert found.dtype == dtype
    np.testing.assert_allclose(
        found.cpu(), expected, rtol=0, atol=TOLERANCE[dtype] * abs(expected).max()
    )


@pytest.mark.triton
@pytest.mark.parametrize("storage", ["bits", "csr"])
@pytest.mark.parametrize(
    ("n", "k", "dtype", "with_terms"),
    [(7, 3, torch.float32, False), (67, 32, torch.float32, True), (45, 8, torch.float64, True)],
)
def test_matches_the_dense_product(storage, n, k, dtype, with_terms, device):
    check(storage, n, k, dtype, device, with_terms)


@pytest.mark.parametrize("storage", ["bits", "csr"])
@pytest.mark.parametrize("n", [32, 33, 224, 1100])
def test_sizes_around_tiles_and_threads(storage, n, device):
    check(storage, n, 24, torch.float32, device, with_terms=True)


@pytest.mark.triton
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_each_column_keeps_its_own_precision_and_its_own_nan(dtype, device):
    matrix = random_graph(40)
    sizes = np.array([1e-30, 1e-8, 0, 1, 3, 1e9, 1e30, 1])
    block = torch.tensor(np.random.default_rng(0).normal(size=(40, 8)) * sizes, dtype=dtype)
    expected = matrix @ block.double().numpy()
    block[5, -1] = torch.nan
    found = operator("bits", [matrix], device).multiply(block[None].to(device))[0].cpu().numpy()
    assert (abs(found - expected) <= TOLERANCE[dtype] * abs(expected).max(0))[:, :-1].all()
    assert not np.isfinite(found[matrix[5] > 0, -1]).any()


@pytest.mark.parametrize("k", [8, 32])
def test_the_body_for_cpus_without_avx512(monkeypatch, k):
    monkeypatch.setattr(simd, "has_look_up", lambda: False)
    check("bits", 203, k, torch.float32, "cpu", with_terms=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_threads_do_not_change_a_bit(threads, dtype):
    adjacency = operator("bits", [random_graph(1601)], "cpu")
    block = torch.randn(1, 1601, 8, generator=torch.Generator().manual_seed(0), dtype=dtype)
    threads(1)
    serial = adjacency.multiply(block)
    threads(3)
    assert torch.equal(adjacency.multiply(block), serial)
