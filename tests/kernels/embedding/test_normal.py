import numba
import numpy as np

from kernels.embedding.normal import fill_normal
from kernels.philox import philox


@numba.njit
def draws_and_words(count):
    draws, words = np.empty(2 * count, np.float32), np.empty((count, 2), np.int64)
    fill_normal(np.int64(12345), np.int64(7), draws)
    for pair in range(count):
        words[pair, 0], words[pair, 1] = philox(12345, pair, 7)[:2]
    return draws, words


def test_draws_are_box_and_mullers_in_float64():
    draws, words = draws_and_words(500_000)
    uniform, turn = ((words >> 8) + np.array([1, 0])).T * 2.0**-24
    expected = np.sqrt(-2 * np.log(uniform)) * np.exp(2j * np.pi * turn)
    assert (abs(draws.view(np.complex64) - expected) <= 4e-7 * abs(expected)).all()
