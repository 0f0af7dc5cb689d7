"""The lowest-entropy way to get a given variation of information away from some classes."""

import numpy as np

from ..entropy.network import TINY, Network, shuffle_range
from ..models.rewiring import slot
from ..runtime import Array, inline, jit

_SWEEPS = 160
_POLISH = 4
_ALL_GROUPS = 16


@inline
def _term(share: float, inner: float) -> float:
    return -inner * np.log(max(share, TINY))


@inline
def _cell(codes: Array, group: int, kind: int) -> int:
    """The contingency table is hashed, since both its sides may be nearly n long."""
    return slot(codes, np.int64(group) + 1 << 32 | kind)


@inline
def _count(codes: Array, overlap: Array, group: int, kind: int, change: int) -> None:
    at = _cell(codes, group, kind)
    codes[at] = np.int64(group) + 1 << 32 | kind
    overlap[at] += change


@jit
def escape(
    network: Network,
    classes: Array,
    labels: Array,
    fewest: int,
    slots: int,
    shortfall: float,
    price: float,
    growth: float,
    key: int,
) -> None:
    """Move nodes, in place, until n · VI (in nats) has risen by `shortfall`; then polish.

    A move is worth its saving plus `price` for each unit of shortfall that it removes, and the
    price rises by the factor `growth` with each sweep. Labels stay below `slots`, and at least
    `fewest` groups stay occupied.
    """
    indptr, indices, weights, shares, _ = network
    n, room = len(labels), 16
    while room < 3 * n:
        room *= 2
    codes, overlap = np.zeros(room, np.int64), np.zeros(room, np.int32)
    volume, inner, links = np.zeros(slots), np.zeros(slots), np.zeros(slots)
    terms, sizes, seen = np.zeros(slots), np.zeros(slots, np.int32), np.empty(slots + 1, np.int32)
    order, state, step = np.empty(n, np.int32), np.empty(1, np.uint64), np.zeros(n + 1)
    state[0], count, polished, moves = key, 0, 0, room
    for u in range(n):
        step[u + 1] = (u + 2) * np.log(u + 2.0) - (u + 1) * np.log(u + 1.0)  # Of x ln x.
        count += sizes[labels[u]] == 0
        sizes[labels[u]] += 1
        volume[labels[u]] += shares[u]
        for entry in range(indptr[u], indptr[u + 1]):
            inner[labels[u]] += weights[entry] * (labels[indices[entry]] == labels[u])
    for c in range(slots):
        terms[c] = _term(volume[c], inner[c])
    for _ in range(_SWEEPS):
        if moves > n // 2:  # Emptied cells stay in the table, so it could fill.
            moves = 0
            for at in range(room):
                codes[at], overlap[at] = 0, 0
            for u in range(n):
                _count(codes, overlap, labels[u], classes[u], 1)
        shuffle_range(order, n, state)
        before = moves
        for turn in range(n):
            u = int(order[turn])
            own, kind, n_seen = labels[u], classes[u], 0
            if sizes[own] == 1 and count <= fewest:
                continue
            for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
                c = int(np.uint32(labels[np.uint32(indices[entry])]))
                seen[np.uint64(n_seen)] = c
                n_seen += links[c] == 0
                links[c] += weights[entry]
            for other in range(slots - (slots if slots <= _ALL_GROUPS else 2), slots):
                if links[other] == 0:  # Spare groups come last.
                    seen[n_seen] = other
                    n_seen += 1
            held = 2 * links[own]
            rest = 0.0 if sizes[own] == 1 else max(inner[own] - held, 0.0)
            left = _term(volume[own] - shares[u], rest) - terms[own]
            leaving = 2 * step[overlap[_cell(codes, own, kind)] - 1] - step[sizes[own] - 1]
            best, target, added, remaining = 1e-12 * inner[own], own, 0.0, shortfall
            for t in range(n_seen):
                other = seen[t]
                joined, links[other] = 2 * links[other], 0
                # At most this, whatever the overlap and however little the group is diluted.
                most = left + price * min(max(shortfall, 0.0), leaving + step[sizes[other]])
                most = max(most, left)
                if joined:
                    most += _term(volume[other], joined)
                if other == own or most <= best:
                    continue
                shared = overlap[_cell(codes, other, kind)]
                after = shortfall - leaving - step[sizes[other]] + 2 * step[shared]
                if shortfall <= 0 and after > 0:
                    continue
                gain = left + price * (max(shortfall, 0.0) - max(after, 0.0)) - terms[other]
                gain += _term(volume[other] + shares[u], inner[other] + joined)
                if gain > best:
                    best, target, added, remaining = gain, other, joined, after
            if target != own:
                count += int(sizes[target] == 0) - int(sizes[own] == 1)
                inner[own], inner[target] = rest, inner[target] + added
                for side, sign in ((own, -1), (target, 1)):
                    sizes[side] += sign
                    _count(codes, overlap, side, kind, sign)
                    volume[side] = max(volume[side] + sign * shares[u], 0.0)
                    terms[side] = _term(volume[side], inner[side])
                labels[u], shortfall = target, remaining
                moves += 1
        if shortfall > 0:
            price *= growth if moves > before else growth * growth * growth
        else:
            polished += 1
            if polished > _POLISH or moves == before:
                break
