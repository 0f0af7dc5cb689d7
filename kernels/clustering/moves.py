"""The node-move loop, for any objective.

An objective is a named tuple with the methods of `Objective`, which Numba compiles into the loop.
Compiled code calls them as functions, such as `leave(objective, ...)`.
It keeps each group's sums in `Partition.sums`, and anything else in arrays of its own.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from ..dispatch import helper, method
from ..entropy.network import TINY, Network, add_links, random_below, shuffle_range
from ..runtime import Array, jit

# A node that may join unlinked groups tries all of up to 12, or else 3 at random.
_ALL_UNLINKED, _SOME_UNLINKED = 12, 3
_BARRED = 1e300  # Taken from the value of a group whose link was cleared.
# Entries of `Partition.counts`: the groups that have nodes, and the labels ever used.
OCCUPIED, USED = range(2)


class Constraints(NamedTuple):
    fewest: int  # No move takes the number of groups below this,
    most: int  # or above this.
    join_unlinked: bool = False  # Whether any node may join a group that it has no edge to.
    join_if_isolated: bool = False  # Whether a node with no edges may.
    wake_joined: bool = False  # Whether a move counts for the neighbours in the group joined too.
    patience: float = 0.0  # A node is visited again once over this share of its neighbours moved.


class Partition(NamedTuple):
    labels: Array  # (n,) int32.
    sizes: Array  # Nodes in each group.
    sums: Array  # (n, columns): the objective's own, for each group.
    vacant: Array  # From counts[OCCUPIED] on, a stack of the unused labels.
    counts: Array
    countdown: Array  # (n,) uint8: the moves of its neighbours until a node is due a visit.


class Scratch(NamedTuple):
    """One thread's working memory."""

    links: Array  # The weight from the visited node to each group; all 0 between visits.
    seen: Array  # The groups that it may join.
    state: Array  # Of the random stream.


class Objective(Protocol):
    """A value to maximise. Values within one visit need only compare with each other."""

    def leave(
        self, network: Network, partition: Partition, scratch: Scratch, u: int, n_seen: int
    ) -> tuple[float, float, Any]:
        """What a move of u must beat, u's value in a new group, and a `departure` for the rest.

        A term that is no sum over groups, like the map equation's total exit flow, passes its
        value without u in `departure`, which is a tuple of numbers.
        """

    def join(
        self, partition: Partition, departure: Any, group: int, link: float, to_beat: float
    ) -> float:
        """The node's value in a group that it has weight `link` to; or less, below `to_beat`."""

    def settle(
        self, partition: Partition, departure: Any, own: int, target: int, link: float
    ) -> None:
        """Update the sums, before the sizes change. A node that stays has `target` −1."""


leave, join, settle = map(method, ("leave", "join", "settle"))


@helper
def index(value: int) -> int:
    """An int32 that is not negative, as an int64 that Numba need not check for a wrap-around."""
    return int(np.int64(np.uint32(value)))


@jit
def new_partition(labels: Array, count: int, width: int) -> Partition:
    """Of compact `labels`, which it shares. The sums are 0, and every node is due a visit."""
    n = len(labels)
    sizes, vacant, counts = np.zeros(n, np.int32), np.empty(n, np.int32), np.empty(2, np.int64)
    for u in range(n):
        sizes[labels[u]] += 1
        vacant[u] = u
    counts[OCCUPIED] = counts[USED] = count
    return Partition(labels, sizes, np.zeros((n, width)), vacant, counts, np.zeros(n, np.uint8))


@jit
def new_scratch(n: int, state: Array) -> Scratch:
    return Scratch(np.zeros(n), np.empty(n + 1, np.int32), state)


@jit
def shuffled(n: int, state: Array) -> Array:
    order = np.empty(n, np.int32)
    shuffle_range(order, n, state)
    return order


@helper
def is_held(partition: Partition, constraints: Constraints, u: int) -> bool:
    """Whether u is all of a group that cannot be spared."""
    alone = partition.sizes[np.uint32(partition.labels[u])] == 1
    return alone and partition.counts[OCCUPIED] <= constraints.fewest


@helper
def list_groups(
    network: Network, partition: Partition, constraints: Constraints, scratch: Scratch, u: int
) -> int:
    """Put the groups that u may join, and its links to them, in `scratch`. Returns how many."""
    labels, (links, seen, state) = partition.labels, scratch
    n_seen = add_links(network, u, labels, links, seen, np.int64(0))
    if constraints.join_unlinked or (n_seen == 0 and constraints.join_if_isolated):
        used = partition.counts[USED]
        for t in range(used if used <= _ALL_UNLINKED else _SOME_UNLINKED):
            c = t if used <= _ALL_UNLINKED else labels[random_below(state, len(labels))]
            if partition.sizes[c] and links[c] == 0:
                seen[n_seen], links[c] = c, TINY
                n_seen += 1
    return n_seen


@helper
def best_group(
    objective: Objective,
    partition: Partition,
    scratch: Scratch,
    n_seen: int,
    departure: Any,
    best: float,
) -> tuple[float, int, float]:
    """The highest value above `best`, its group or −1, and the link to it. Clears the links."""
    links, target, link_bits = scratch.links, np.int64(-1), np.int64(0)
    for t in range(n_seen):
        c = index(scratch.seen[t])
        link, links[c] = links[c], 0
        value = join(objective, partition, departure, c, link, best) - _BARRED * (link == 0)
        better = -np.int64(value > best)  # A mask, since a branch here could not be predicted.
        target ^= (target ^ c) & better
        link_bits ^= (link_bits ^ np.float64(link).view(np.int64)) & better
        best = value if value > best else best
    return best, target, np.int64(link_bits).view(np.float64)


@helper
def choose(
    objective: Objective,
    network: Network,
    partition: Partition,
    constraints: Constraints,
    scratch: Scratch,
    u: int,
    n_seen: int,
) -> tuple[float, int, float, Any]:
    """The gain of u's best move among the listed groups, its target or −1, link and departure."""
    own, count = np.uint32(partition.labels[u]), partition.counts[OCCUPIED]
    stay, apart, departure = leave(objective, network, partition, scratch, u, n_seen)
    scratch.links[own] = 0
    leaves = apart > stay and count < constraints.most and partition.sizes[own] > 1
    floor = apart if leaves else stay
    best, target, link = best_group(objective, partition, scratch, n_seen, departure, floor)
    if target < 0 and leaves:
        target = np.int64(partition.vacant[count])
    return best - stay, target, link, departure


@helper
def relabel(partition: Partition, u: int, target: int) -> None:
    labels, sizes, _, vacant, counts, _ = partition
    own = np.uint32(labels[u])
    if sizes[target] == 0:
        counts[OCCUPIED] += 1
        counts[USED] = max(counts[USED], target + 1)
    elif sizes[own] == 1:
        counts[OCCUPIED] -= 1
        vacant[counts[OCCUPIED]] = own
    sizes[own] -= 1
    sizes[target] += 1
    labels[u] = target


@jit
def sweep(
    objective: Objective,
    network: Network,
    partition: Partition,
    constraints: Constraints,
    scratch: Scratch,
    order: Array,
    repeats: int,
    tolerance: float,
) -> float:
    """Visit the nodes of `order` that are due, and return the gain of their moves.

    The sweep is made up to `repeats` times, until one gains no more than `tolerance`.
    """
    indptr, indices = network.indptr, network.indices
    labels, countdown, total = partition.labels, partition.countdown, 0.0
    for _ in range(repeats):
        gained = 0.0
        for node in order:
            u = index(node)
            if countdown[u]:
                continue
            countdown[u] = 1 + min(int(constraints.patience * (indptr[u + 1] - indptr[u])), 254)
            if is_held(partition, constraints, u):
                continue
            n_seen = list_groups(network, partition, constraints, scratch, u)
            gain, target, link, departure = choose(
                objective, network, partition, constraints, scratch, u, n_seen
            )
            settle(objective, partition, departure, index(labels[u]), target, link)
            if target >= 0:
                relabel(partition, u, target)
                gained += gain
                spared = -1 if constraints.wake_joined else target
                for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
                    v = np.uint32(indices[entry])
                    countdown[v] -= (labels[v] != spared) & (countdown[v] > 0)
        total += gained
        if gained <= tolerance:
            break
    return total
