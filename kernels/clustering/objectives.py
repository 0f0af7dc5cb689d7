"""The multilevel search's objectives, for groups of volume share s and inner weight I."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from ..dispatch import helper, method
from ..entropy.network import TINY, Network
from ..runtime import Array
from .moves import OCCUPIED, Objective, Partition, Scratch

SHARE, INNER, LOG = range(3)
EXIT, TERM = 1, 2  # The map equation's use of the last two.
_ROUND_OFF = 1e-13


class Multilevel(Objective, Protocol):
    """An objective that holds on contracted networks too. `leave` and `join` must not write."""

    def columns(self) -> int:
        """Of `Partition.sums`. With more than one, `tally` needs the inner weights."""

    def tally(self, network: Network, partition: Partition, inside: Array) -> None:
        """Fill in the sums, given each node's weight into its own group."""

    def worth(self, share: float, inner: float) -> float:
        """One group's term."""

    def for_refinement(self) -> "Multilevel":
        """What gathers each group's nodes into clusters. It must have no global term."""


columns, tally, worth = map(method, ("columns", "tally", "worth"))
for_refinement = method("for_refinement")


@helper
def add_to_group(sums: Array, group: int, share: float, inner: float) -> None:
    sums[group, SHARE] = max(sums[group, SHARE] + share, TINY)
    sums[group, INNER] = max(sums[group, INNER] + inner, 0.0)
    sums[group, LOG] = np.log(sums[group, SHARE])


class Entropy(NamedTuple):
    """A group is worth (balance − I) ln s − group_cost."""

    balance: float = 0.0
    group_cost: float = 0.0

    def columns(self) -> int:
        return 4  # One spare, so that no row straddles two cache lines.

    def tally(self, network: Network, partition: Partition, inside: Array) -> None:
        labels, sums = partition.labels, partition.sums
        for u in range(len(labels)):
            sums[labels[u], SHARE] += network.shares[u]
            sums[labels[u], INNER] += inside[u]
        for group in range(partition.counts[OCCUPIED]):
            add_to_group(sums, group, 0.0, 0.0)

    def worth(self, share: float, inner: float) -> float:
        if inner == self.balance:
            return -self.group_cost
        return (self.balance - inner) * np.log(share) - self.group_cost

    def for_refinement(self) -> "Entropy":
        """Nodes join even at a loss, so that groups far above their natural size coarsen."""
        return Entropy(0.0, np.inf)

    def leave(
        self, network: Network, partition: Partition, scratch: Scratch, u: int, n_seen: int
    ) -> tuple[float, float, Any]:
        sums, own = partition.sums, np.uint32(partition.labels[u])
        share, inner = network.shares[u], network.inner[u]
        held, apart = inner + 2 * scratch.links[own], worth(self, share, inner)
        stay, log_rest = apart, 0.0
        if partition.sizes[own] > 1:
            log_rest = np.log(max(sums[own, SHARE] - share, TINY))
            rest = max(sums[own, INNER] - held, 0.0) - self.balance
            stay = -held * sums[own, LOG] - rest * (sums[own, LOG] - log_rest)
        stay += _ROUND_OFF * (sums[own, INNER] + held + abs(stay))
        return stay, apart, (share, inner, held, log_rest)

    def join(
        self, partition: Partition, departure: Any, group: int, link: float, to_beat: float
    ) -> float:
        sums, share, added = partition.sums, departure[0], departure[1] + 2 * link
        volume, log = sums[group, SHARE], sums[group, LOG]
        direct, diluted = -added * log, sums[group, INNER] + added - self.balance
        # ln(1 + x) ≥ 2x / (2 + x) rules out most groups with no logarithm or division.
        if diluted >= 0 and (direct - to_beat) * (2 * volume + share) < 2 * share * diluted:
            return -np.inf
        return direct - diluted * (np.log(volume + share) - log)

    def settle(
        self, partition: Partition, departure: Any, own: int, target: int, link: float
    ) -> None:
        if target < 0:
            return
        sums, (share, inner, held, log_rest) = partition.sums, departure
        if partition.sizes[own] == 1:
            sums[own, SHARE], sums[own, INNER] = 0, 0
        else:
            sums[own, SHARE] = max(sums[own, SHARE] - share, TINY)
            sums[own, INNER] = max(sums[own, INNER] - held, 0.0)
            sums[own, LOG] = log_rest
        add_to_group(sums, target, share, inner + 2 * link)


class Potts(NamedTuple):
    """A group is worth I − resolution · s² − group_cost.

    That is modularity, or the constant Potts model if s counts nodes.
    """

    resolution: float
    group_cost: float = 0.0

    def columns(self) -> int:
        return 1

    def tally(self, network: Network, partition: Partition, inside: Array) -> None:
        for u in range(len(partition.labels)):
            partition.sums[partition.labels[u], SHARE] += network.shares[u]

    def worth(self, share: float, inner: float) -> float:
        return inner - self.resolution * share * share - self.group_cost

    def for_refinement(self) -> "Potts":
        return self

    def leave(
        self, network: Network, partition: Partition, scratch: Scratch, u: int, n_seen: int
    ) -> tuple[float, float, Any]:
        """Values are half the change from u alone."""
        own, share = np.uint32(partition.labels[u]), network.shares[u]
        link, rate, volume = scratch.links[own], self.resolution * share, partition.sums[own, SHARE]
        stay, apart = link - rate * (volume - share), -self.group_cost / 2
        if self.group_cost and partition.sizes[own] == 1:
            stay = apart
        return stay + _ROUND_OFF * (link + rate * volume), apart, (share, rate)

    def join(
        self, partition: Partition, departure: Any, group: int, link: float, to_beat: float
    ) -> float:
        return link - departure[1] * partition.sums[group, SHARE]

    def settle(
        self, partition: Partition, departure: Any, own: int, target: int, link: float
    ) -> None:
        if target >= 0:
            sums, share = partition.sums, departure[0]
            sums[own, SHARE] = (sums[own, SHARE] - share) * (partition.sizes[own] > 1)
            sums[target, SHARE] += share


@helper
def _xlogx(x: float) -> float:
    return x * np.log(x) if x > 0 else 0.0


@helper
def _module_term(share: float, outflow: float) -> float:
    return 2 * _xlogx(outflow) - _xlogx(outflow + share)


class MapEquation(NamedTuple):
    """Rosvall and Bergstrom's two-level code length, negated, in nats times the volume.

    With exit flows q = s − I / volume, the value is Σ (2 q ln q − (q + s) ln(q + s)) − Q ln Q,
    where Q is their total. Q is kept in `total_exit`, so each search needs a record of its own.
    """

    volume: float
    outside_exit: float  # Of the nodes that the network leaves out, as one group.
    group_cost: float
    total_exit: Array  # (1,)

    def columns(self) -> int:
        return 4

    def tally(self, network: Network, partition: Partition, inside: Array) -> None:
        labels, sums, total = partition.labels, partition.sums, self.outside_exit
        for u in range(len(labels)):
            sums[labels[u], SHARE] += network.shares[u]
            sums[labels[u], EXIT] += network.shares[u] - inside[u] / self.volume
        for group in range(partition.counts[OCCUPIED]):
            sums[group, TERM] = _module_term(sums[group, SHARE], sums[group, EXIT])
            total += sums[group, EXIT]
        self.total_exit[0] = total

    def worth(self, share: float, inner: float) -> float:
        """With Q ln Q replaced by its tangent at the present Q."""
        outflow, slope = share - inner / self.volume, np.log(max(self.total_exit[0], TINY)) + 1
        return self.volume * (_module_term(share, outflow) - slope * outflow) - self.group_cost

    def for_refinement(self) -> Entropy:
        return Entropy(0.0, np.inf)

    def leave(
        self, network: Network, partition: Partition, scratch: Scratch, u: int, n_seen: int
    ) -> tuple[float, float, Any]:
        """Values are the change from a partition without u."""
        sums, own, share = partition.sums, np.uint32(partition.labels[u]), network.shares[u]
        outflow = share - network.inner[u] / self.volume
        added = outflow - 2 * scratch.links[own] / self.volume
        total = self.total_exit[0] - added
        apart = (
            self.volume * (_module_term(share, outflow) - _xlogx(total + outflow)) - self.group_cost
        )
        stay = apart
        if partition.sizes[own] > 1:
            rest = _module_term(sums[own, SHARE] - share, sums[own, EXIT] - added)
            stay = self.volume * (sums[own, TERM] - rest - _xlogx(total + added))
        return stay + _ROUND_OFF * self.volume, apart, (share, outflow, added, total)

    def join(
        self, partition: Partition, departure: Any, group: int, link: float, to_beat: float
    ) -> float:
        sums, (share, outflow, _, total) = partition.sums, departure
        added = outflow - 2 * link / self.volume
        term = _module_term(sums[group, SHARE] + share, sums[group, EXIT] + added)
        return self.volume * (term - sums[group, TERM] - _xlogx(total + added))

    def settle(
        self, partition: Partition, departure: Any, own: int, target: int, link: float
    ) -> None:
        if target < 0:
            return
        sums, (share, outflow, taken, total) = partition.sums, departure
        added, remains = outflow - 2 * link / self.volume, partition.sizes[own] > 1
        sums[own, SHARE] = (sums[own, SHARE] - share) * remains
        sums[own, EXIT] = (sums[own, EXIT] - taken) * remains
        sums[own, TERM] = _module_term(sums[own, SHARE], sums[own, EXIT])
        sums[target, SHARE] += share
        sums[target, EXIT] += added
        sums[target, TERM] = _module_term(sums[target, SHARE], sums[target, EXIT])
        self.total_exit[0] = total + added
