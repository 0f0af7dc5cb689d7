"""Independent edges from an indefinite low-rank model, on the host, in time linear in edges."""

import numpy as np

from ..philox import philox
from ..runtime import Array, jit, run_tasks

_STRIPS = 64


@jit
def _sample_rows(
    first: int,
    last: int,
    positions: Array,
    signs: Array,
    floor: Array,
    bound: Array,
    key: int,
    counts: Array,
    found: Array,
) -> tuple[int, int]:
    """Fills `found` with whole rows; returns the next row and the entries written."""
    n, count = len(bound), 0
    for i in range(first, last):
        if count + n > len(found):
            return i, count
        j, ceiling, before = i + 1, 1.0, count
        rate = 0.0
        while j < n:
            # The ceiling is renewed only once it is loose, which saves most logarithms.
            if j == i + 1 or bound[i] * bound[j] < 0.8 * ceiling:
                ceiling = min(bound[i] * bound[j], 1.0)
                if ceiling <= 0:
                    break
                ceiling = 1.0 if ceiling > 0.4 else ceiling
                rate = 1 / np.log1p(-ceiling) if ceiling < 1 else 0.0
            u0, u1, u2, _ = philox(key, i, j)
            if rate:
                j += int(min(np.log((u0 + (u1 + 0.5) * 2.0**-32) * 2.0**-32) * rate, n))
                if j >= n:
                    break
            chance = 0.0
            for c in range(len(signs)):
                chance += positions[i, c] * signs[c] * positions[j, c]
            found[count] = j
            count += (u2 + 0.5) * 2.0**-32 * ceiling < max(chance, floor[i] * floor[j])
            j += 1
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
    strips: dict[int, Array] = {}

    def sample(start: int, stop: int) -> None:
        row, last = start * n // _STRIPS, stop * n // _STRIPS
        found = np.empty(2 * n + 2**18, np.int32)
        while row < last:
            model = positions, signs, floor, bound, key
            following, count = _sample_rows(row, last, *model, counts[1:], found)
            strips[row], row = found[:count].copy(), following

    run_tasks(sample, _STRIPS, 10 * min(n, bound.sum()) ** 2)
    return counts.cumsum(), np.concatenate([strips[row] for row in sorted(strips)])
