"""Posterior states of a hidden Markov chain."""

import numpy as np

from ..runtime import Array, jit


@jit
def forward_backward(likelihoods: Array, transitions: Array) -> tuple[Array, Array]:
    """From (n, s) emission likelihoods: (n, s) posteriors and (s, s) expected transitions.

    The first state is uniform.
    """
    n, states = likelihoods.shape
    forward, backward, scales = np.zeros((n, states)), np.zeros((n, states)), np.zeros(n)
    counts = np.zeros((states, states))
    for i in range(n):
        for b in range(states):
            for a in range(states):
                forward[i, b] += forward[i - 1, a] * transitions[a, b] if i else 1.0
            forward[i, b] *= likelihoods[i, b]
            scales[i] += forward[i, b]
        for b in range(states):
            forward[i, b] /= scales[i]
    backward[n - 1] = 1.0
    for i in range(n - 2, -1, -1):
        for a in range(states):
            for b in range(states):
                step = transitions[a, b] * likelihoods[i + 1, b] * backward[i + 1, b]
                backward[i, a] += step / scales[i + 1]
                counts[a, b] += forward[i, a] * step / scales[i + 1]
            forward[i, a] *= backward[i, a]
    return forward, counts
