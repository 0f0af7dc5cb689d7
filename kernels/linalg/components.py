"""The connected components that hold next to none of a mass on the nodes."""

import numpy as np

from ..runtime import Array, jit


@jit
def light_components(indptr: Array, indices: Array, mass: Array, limit: float) -> Array:
    """Which nodes of a symmetric CSR pattern lie in a component whose mass is at most `limit`.

    A search stops as soon as it has met more, so heavy components are hardly walked.
    """
    unseen, queued, heavy, light = 0, 1, 2, 3
    n = len(mass)
    states, queue = np.empty(n, np.uint8), np.empty(n, np.int64)
    for node in range(n):
        states[node] = heavy if mass[node] > limit else unseen
    for root in range(n):
        if states[root] != unseen:
            continue
        queue[0], states[root] = root, queued
        done, size, total = 0, 1, 0.0
        while done < size and total <= limit:
            node = queue[done]
            done, total = done + 1, total + mass[node]
            for entry in range(indptr[node], indptr[node + 1]):
                other = indices[entry]
                if states[other] == heavy:
                    total = np.inf
                    break
                if states[other] == unseen:
                    queue[size], states[other] = other, queued
                    size += 1
        for at in range(size):
            states[queue[at]] = light if total <= limit else heavy
    found = np.empty(n, np.bool_)
    for node in range(n):
        found[node] = states[node] == light
    return found
