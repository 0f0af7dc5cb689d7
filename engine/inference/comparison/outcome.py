"""What a test of two graphs yields, and the statistics that both kinds of resampling use."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.arrays import Array
from engine.inference.resampling import standard_scores

# Any number gives an exact test. An eigenvalue 20% beyond the rest grows 1,000-fold in these.
_LANCZOS_STEPS = 12


class Outcome(NamedTuple):
    statistics: Array  # (statistics, 1 + draws): of the observed graphs, then of each resample.
    node_p_values: Array  # (n,)
    node_scores: Array  # (n,): the larger, the stronger the evidence, also where p is 0 or 1.

    @property
    def combined(self) -> Array:
        """(1 + draws,): the most unusual of the statistics, in standard deviations."""
        return standard_scores(self.statistics).max(0)


def spectral_norms(multiply: Callable[[Array], Array], start: Array) -> Array:
    """Lanczos's lower bound on the norm of a symmetric matrix, for each column of `start`.

    `multiply` may apply a different matrix to each column.
    """
    tridiagonal = np.zeros((start.shape[1], _LANCZOS_STEPS + 1, _LANCZOS_STEPS))
    vector, previous = start / np.linalg.norm(start, axis=0), np.zeros_like(start)
    length = np.zeros(start.shape[1], start.dtype)
    for step in range(_LANCZOS_STEPS):
        image = multiply(vector)
        previous *= length
        image -= previous
        overlap = np.einsum("nt,nt->t", vector, image)
        image -= overlap * vector
        scale, length = abs(overlap) + length, np.sqrt(np.einsum("nt,nt->t", image, image))
        length[length <= 1e-4 * scale] = 0  # The Krylov space is exhausted.
        image /= np.where(length > 0, length, np.inf)
        tridiagonal[:, step, step], tridiagonal[:, step + 1, step] = overlap, length
        vector, previous = image, vector
    return abs(np.linalg.eigvalsh(tridiagonal[:, :-1], "L")).max(1)
