"""The cheapest way to get a given variation of information away from some classes."""

from typing import Any, NamedTuple

import numpy as np

from ..dispatch import helper
from ..entropy.network import Network, shuffle_range, weights_inside
from ..models.rewiring import slot
from ..runtime import Array, jit
from .moves import (
    Constraints,
    Partition,
    Scratch,
    join,
    leave,
    new_partition,
    new_scratch,
    settle,
    sweep,
)
from .objectives import Multilevel, columns, tally

_SWEEPS = 160
_POLISH = 4


class Distant(NamedTuple):
    """An objective, plus `price` for each unit by which n · VI, in nats, nears its goal.

    The shortfall is a global term. Once it is gone, no move may bring it back.
    """

    plain: Multilevel
    price: float
    shortfall: Array  # (1,)
    classes: Array
    steps: Array  # The rise of x ln x from x = i + 1.
    codes: Array  # The contingency table is hashed, since both its sides may be nearly n long.
    overlaps: Array
    n_moves: Array  # (1,) since the table was built.

    def leave(
        self, network: Network, partition: Partition, scratch: Scratch, u: int, n_seen: int
    ) -> tuple[float, float, Any]:
        stay, apart, departure = leave(self.plain, network, partition, scratch, u, n_seen)
        own, kind = np.int64(partition.labels[u]), np.int64(self.classes[u])
        shared, size = self.overlaps[_cell(self, own, kind)], partition.sizes[own]
        without = self.shortfall[0] - 2 * self.steps[shared - 1] + self.steps[size - 1]
        return stay, apart + _reward(self, without), (departure, kind, without)

    def join(
        self, partition: Partition, departure: Any, group: int, link: float, to_beat: float
    ) -> float:
        inner, kind, without = departure
        # A bound that holds whatever the overlap spares most look-ups.
        most = _reward(self, without - self.steps[partition.sizes[group]])
        value = join(self.plain, partition, inner, group, link, to_beat - most)
        if not value + most > to_beat:
            return -np.inf
        return value + _reward(self, _after_joining(self, partition, group, kind, without))

    def settle(
        self, partition: Partition, departure: Any, own: int, target: int, link: float
    ) -> None:
        if target >= 0:
            inner, kind, without = departure
            settle(self.plain, partition, inner, own, target, link)
            self.shortfall[0] = _after_joining(self, partition, target, kind, without)
            _count(self, own, kind, np.int64(-1))
            _count(self, target, kind, np.int64(1))
            self.n_moves[0] += 1


@helper
def _reward(objective: Distant, after: float) -> float:
    now = objective.shortfall[0]
    if now <= 0:
        return 0.0 if after <= 0 else -np.inf
    return objective.price * (now - max(after, 0.0))


@helper
def _after_joining(
    objective: Distant, partition: Partition, group: int, kind: int, without: float
) -> float:
    shared = objective.overlaps[_cell(objective, group, kind)]
    return without - objective.steps[partition.sizes[group]] + 2 * objective.steps[shared]


@helper
def _cell(objective: Distant, group: int, kind: int) -> int:
    return slot(objective.codes, group + 1 << 32 | kind)


@helper
def _count(objective: Distant, group: int, kind: int, change: int) -> None:
    at = _cell(objective, group, kind)
    objective.codes[at] = group + 1 << 32 | kind
    objective.overlaps[at] += change


@jit
def escape(
    plain: Multilevel,
    network: Network,
    classes: Array,
    labels: Array,
    constraints: Constraints,
    shortfall: float,
    price: float,
    growth: float,
    key: int,
) -> None:
    """Move nodes, in place, until n · VI (in nats) has risen by `shortfall`; then polish.

    `labels` start compact. The price of `Distant` rises by the factor `growth` with each sweep.
    """
    n, room, count = len(labels), 16, 0
    while room < 3 * n:
        room *= 2
    codes, overlaps, steps = np.zeros(room, np.int64), np.zeros(room, np.int32), np.zeros(n + 1)
    order, state = np.empty(n, np.int32), np.empty(1, np.uint64)
    left, n_moves, inside = np.empty(1), np.empty(1, np.int64), np.empty(n)
    state[0], left[0], n_moves[0], polished = key, shortfall, n, 0
    for u in range(n):
        steps[u + 1] = (u + 2) * np.log(u + 2.0) - (u + 1) * np.log(u + 1.0)
        count = max(count, labels[u] + 1)
    scratch = new_scratch(n, state)
    partition = new_partition(labels, count, np.int64(columns(plain)))
    weights_inside(np.int64(0), n, network, labels, inside)
    tally(plain, network, partition, inside)
    for _ in range(_SWEEPS):
        objective = Distant(plain, price, left, classes, steps, codes, overlaps, n_moves)
        if n_moves[0] > n // 2:  # Emptied cells stay in the table, so it could fill.
            n_moves[0] = 0
            for at in range(room):
                codes[at], overlaps[at] = 0, 0
            for u in range(n):
                _count(objective, np.int64(labels[u]), np.int64(classes[u]), np.int64(1))
        shuffle_range(order, n, state)
        for u in range(n):
            partition.countdown[u] = 0
        gain = sweep(objective, network, partition, constraints, scratch, order, np.int64(1), 0.0)
        if left[0] > 0:
            price *= growth if gain else growth * growth * growth
        else:
            polished += 1
            if polished > _POLISH or not gain:
                break
