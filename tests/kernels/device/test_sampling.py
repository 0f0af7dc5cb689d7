import numpy as np
import pytest
import torch

import kernels
from tests.graphs import philox, unpack


def test_the_reference_philox_gives_random123s_known_answers():
    assert philox(0, 0, 0).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def expected_graph(columns, key):
    n = columns.shape[1]
    i, j = np.indices((n, n))
    draws = np.choose(i % 4, philox(key, j, i // 4)).astype(np.int64)
    products = columns.T.astype(np.int64) @ columns.astype(np.int64)
    upper = np.triu(draws << (2 * kernels.device.FRACTION_BITS - 32) < products, 1)
    return upper | upper.T


def check(n, d, device):
    rng = np.random.default_rng(n)
    # Negative coordinates, and products below 0 and above 1, all come up.
    columns = (rng.uniform(-0.3, 1.1, (2, d, n)) * 2**kernels.device.FRACTION_BITS).astype(np.int32)
    keys = [3, 2**62 + 12345]
    words = kernels.device.sample_dot_product(
        torch.tensor(columns, device=device), torch.tensor(keys, device=device)
    )
    np.testing.assert_array_equal(unpack(words), list(map(expected_graph, columns, keys)))


@pytest.mark.triton
@pytest.mark.parametrize(("n", "d"), [(5, 2), (70, 3)])
def test_each_pair_thresholds_its_own_philox_word(n, d, device):
    check(n, d, device)


@pytest.mark.parametrize("n", [1, 2, 31, 32, 33, 64, 601])
def test_sizes_around_words_and_threads(n, device):
    check(n, 2, device)
