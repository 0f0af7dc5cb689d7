"""The lowest-entropy way to get a given variation of information away from some classes."""

import numpy as np

from ..runtime import Array, inline, jit
from .network import TINY, Network, shuffle_range

_GROWTH = 1.25
_SWEEPS = 160
_POLISH = 6
_ALL_GROUPS = 16


@inline
def _term(share: float, inner: float) -> float:
    return -inner * np.log(max(share, TINY))


@jit
def escape(
    network: Network,
    classes: Array,
    labels: Array,
    overlap: Array,
    fewest: int,
    shortfall: float,
    price: float,
    key: int,
) -> None:
    """Move nodes, in place, until n · VI (in nats) has risen by `shortfall`; then polish.

    A move is worth its saving plus `price` for each unit of shortfall that it removes, and the
    price rises with each sweep. `overlap` is the (groups allowed, classes) int32 contingency
    table of `labels`. At least `fewest` groups stay occupied.
    """
    indptr, indices, weights, shares, _ = network
    n, slots = len(labels), len(overlap)
    volume, inner, links = np.zeros(slots), np.zeros(slots), np.zeros(slots)
    sizes, seen = np.zeros(slots, np.int32), np.empty(slots + 1, np.int32)
    order, state, step = np.empty(n, np.int32), np.empty(1, np.uint64), np.zeros(n + 1)
    state[0], count, polished = key, 0, 0
    for u in range(n):
        step[u + 1] = (u + 2) * np.log(u + 2.0) - (u + 1) * np.log(u + 1.0)  # Of x ln x.
        count += sizes[labels[u]] == 0
        sizes[labels[u]] += 1
        volume[labels[u]] += shares[u]
        for entry in range(indptr[u], indptr[u + 1]):
            inner[labels[u]] += weights[entry] * (labels[indices[entry]] == labels[u])
    for _ in range(_SWEEPS):
        shuffle_range(order, n, state)
        moved = False
        for u in order:
            own, kind, n_seen = labels[u], classes[u], 0
            if sizes[own] == 1 and count <= fewest:
                continue
            for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
                c = np.uint32(labels[np.uint32(indices[entry])])
                seen[np.uint64(n_seen)] = c
                n_seen += links[c] == 0
                links[c] += weights[entry]
            for other in range(max(0, slots - _ALL_GROUPS), slots):  # Spare groups come last.
                if links[other] == 0:
                    seen[n_seen] = other
                    n_seen += 1
            held = 2 * links[own]
            left = _term(volume[own] - shares[u], max(inner[own] - held, 0.0))
            left -= _term(volume[own], inner[own])
            leaving = 2 * step[overlap[own, kind] - 1] - step[sizes[own] - 1]
            best, target, added, remaining = 1e-12 * inner[own], own, 0.0, shortfall
            for t in range(n_seen):
                other = seen[t]
                joined, links[other] = 2 * links[other], 0
                after = shortfall - leaving - step[sizes[other]] + 2 * step[overlap[other, kind]]
                if other == own or (shortfall <= 0 and after > 0):
                    continue
                gain = left + price * (max(shortfall, 0.0) - max(after, 0.0))
                if gain + _term(volume[other] + TINY, joined) <= best:
                    continue
                gain += _term(volume[other] + shares[u], inner[other] + joined)
                gain -= _term(volume[other], inner[other])
                if gain > best:
                    best, target, added, remaining = gain, other, joined, after
            if target != own:
                count += int(sizes[target] == 0) - int(sizes[own] == 1)
                for side, sign, weight in ((own, -1, held), (target, 1, added)):
                    sizes[side] += sign
                    overlap[side, kind] += sign
                    volume[side] = max(volume[side] + sign * shares[u], 0.0)
                    inner[side] = max(inner[side] + sign * weight, 0.0)
                labels[u], shortfall, moved = target, remaining, True
        if shortfall > 0:
            price *= _GROWTH if moved else _GROWTH**3
        else:
            polished += 1
            if polished > _POLISH or not moved:
                break
