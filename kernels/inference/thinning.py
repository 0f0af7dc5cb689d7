"""Independent edges from an indefinite low-rank model, on the host, in time linear in edges."""

import numpy as np

from ..philox import philox
from ..runtime import Array, jit, run_tasks
from ..simd import prefetch

_STRIPS = 64
_EXACT_BOUNDS = 4096  # Later nodes share a bound in runs, so that the bounds stay in the cache.
_RUN = 256


@jit
def _sample_rows(
    first: int,
    last: int,
    nodes: Array,
    signs: Array,
    bound: Array,
    run_bound: Array,
    key: int,
    counts: Array,
    found: Array,
) -> tuple[int, int]:
    """Fills `found` with whole rows; returns the next row and the entries written.

    A row of `nodes` is a position and then a floor.
    """
    n, rank, count = len(bound), len(signs), 0
    draws, own = np.empty(n, np.float32), np.empty(rank, np.float32)
    for i in range(first, last):
        if count + n > len(found):
            return i, count
        # Proposing first and thinning afterwards lets the reads of `nodes` overlap.
        j, proposed, ceiling, rate = i + 1, 0, np.inf, 0.0
        while j < n:
            limit = bound[i] * (bound[j] if j < _EXACT_BOUNDS else run_bound[j // _RUN])
            # The ceiling is renewed only once it is loose, which saves most logarithms.
            if limit < 0.8 * ceiling:
                if limit <= 0:
                    break
                ceiling = 1.0 if limit > 0.4 else limit
                rate = 1 / np.log1p(-ceiling) if ceiling < 1 else 0.0
            u0, u1, u2, _ = philox(key, i, proposed)
            if rate:
                j += int(min(np.log((u0 + (u1 + 0.5) * 2.0**-32) * 2.0**-32) * rate, n))
                if j >= n:
                    break
            prefetch(nodes, j * (rank + 1))
            found[count + proposed], draws[proposed] = j, (u2 >> 8) * 2.0**-24 * ceiling
            j, proposed = j + 1, proposed + 1
        for c in range(rank):
            own[c] = nodes[i, c] * signs[c]
        before = count
        for at in range(proposed):
            other, chance = np.uint32(found[before + at]), np.float32(0)
            for c in range(rank):
                chance += own[c] * nodes[other, c]
            found[np.uint64(count)] = other
            count += draws[at] < max(chance, nodes[i, rank] * nodes[other, rank])
        counts[i] = count - before
    return last, count


def sample_low_rank(
    positions: Array, signs: Array, floor: Array, bound: Array, key: int
) -> tuple[Array, Array]:
    """`indptr` and sorted `indices` of the upper triangle of one graph.

    The pair i < j is an edge with probability max(Σ signs yᵢ yⱼ, floorᵢ floorⱼ), which may not
    exceed boundᵢ boundⱼ; `bound` never rises. Pairs are proposed under that bound by geometric
    skips, and thinned (Miller and Hagberg's scheme for Chung–Lu graphs).
    """
    n = len(bound)
    counts = np.zeros(n + 1, np.int64)
    nodes = np.ascontiguousarray(np.column_stack([positions, floor]), np.float32)
    model = nodes, signs, bound, bound[::_RUN].copy(), key
    strips: dict[int, Array] = {}

    def sample(start: int, stop: int) -> None:
        row, last = start * n // _STRIPS, stop * n // _STRIPS
        found = np.empty(2 * n + 2**18, np.int32)
        while row < last:
            following, count = _sample_rows(row, last, *model, counts[1:], found)
            strips[row], row = found[:count].copy(), following

    run_tasks(sample, _STRIPS, 10 * min(n, bound.sum()) ** 2)
    return counts.cumsum(), np.concatenate([strips[row] for row in sorted(strips)])
