"""Growing a set into the nearest group of greatest evidence, by coordinate ascent.

The evidence is the log likelihood ratio at the best fill, less ln C(n, size).
"""

from typing import NamedTuple

import numpy as np

from ..runtime import Array, inline, jit, uncounted
from .links import Links, chance, edge_weight, joining_price, log_sets
from .peeling import Cores

_MOST_FILL = 0.999
# A core is the densest part of its group, and at its own fill would shut the rest out.
_FIRST_FILL = 0.5
_MOST_FITS = 12
_MOST_SWEEPS = 100
_SAMPLED_MEMBERS = 12
_UNSEEN, _NEAR, _MEMBER = 0, 1, 2


class Bounds(NamedTuple):
    least: int  # Members.
    most: int
    min_fill: float


class Group(NamedTuple):
    """A set that is being grown. Between uses it is empty, so that no step costs n."""

    state: Array  # (n,) uint8
    weights: Array  # (n,) each node's total edge weight to the members.
    near: Array  # The members and their neighbours.
    members: Array
    counts: Array  # Of `members` and of `near`.
    terms: Array  # float32: room for the edges of one node.


def empty_group(n: int) -> Group:
    (near, members), counts = np.empty((2, n + 1), np.uint32), np.zeros(2, np.int64)
    return Group(np.zeros(n, np.uint8), np.zeros(n), near, members, counts, np.empty(n, np.float32))


@uncounted
def _spread(links: Links, group: Group, node: int, fill: float, sign: float) -> None:
    state, weights, near, count = group.state, group.weights, group.near, group.counts[1]
    first, last = links.indptr[node], links.indptr[node + 1]
    others, terms = links.indices[first:last], group.terms[: last - first]
    for at in range(len(terms)):
        terms[at] = chance(links, node, first + at)
    for at in range(len(terms)):  # A loop of its own, which vectorises.
        terms[at] = edge_weight(terms[at], fill)
    for at in range(len(terms)):
        other = others[at]
        weights[other] += sign * terms[at]
        near[np.uint64(count)] = other
        count += state[other] == _UNSEEN
        state[other] = max(state[other], _NEAR)
    group.counts[1] = count


@inline
def _enrol(group: Group, node: int) -> None:
    if group.state[node] == _UNSEEN:
        group.near[group.counts[1]] = node
        group.counts[1] += 1
    group.members[group.counts[0]], group.state[node] = node, _MEMBER
    group.counts[0] += 1


@inline
def _enrol_core(group: Group, cores: Cores, seed: int) -> None:
    _enrol(group, seed)
    for at in range(cores.offsets[seed], cores.offsets[seed] + cores.sizes[seed]):
        _enrol(group, cores.nodes[at])


@inline
def _clear(group: Group) -> None:
    for at in range(group.counts[1]):
        group.state[group.near[at]], group.weights[group.near[at]] = _UNSEEN, 0
    group.counts[0] = group.counts[1] = 0


@inline
def _needed(population: int, others: int, fill: float) -> float:
    """The weight at which it pays for a node to join so many others."""
    return joining_price(population, others) - others * np.log1p(-fill)


@uncounted
def _add(links: Links, group: Group, fill: float, population: int, most: int, forced: bool) -> int:
    """Add the nodes that gain at least half as much as the best, or if `forced` only the best."""
    best, top = -1, -np.inf
    for node in group.near[: group.counts[1]]:
        if group.weights[node] > top and group.state[node] == _NEAR:
            best, top = node, group.weights[node]
    before = group.counts[0]
    if before >= most:
        return 0
    needed = _needed(population, before, fill)
    if not (forced or top > needed + 1e-4):
        return 0
    best, lead = np.argmin(group.state) if best < 0 else best, (top - needed) / 2
    _enrol(group, best)
    _spread(links, group, best, fill, 1.0)
    needed = np.inf if forced else _needed(population, before + 1, fill)
    for node in group.near[: group.counts[1]]:
        if group.weights[node] > needed + lead and group.state[node] == _NEAR:
            if group.counts[0] == most:
                break
            _enrol(group, node)
            _spread(links, group, node, fill, 1.0)
            needed = _needed(population, group.counts[0], fill)
    return group.counts[0] - before


@uncounted
def _drop(links: Links, group: Group, fill: float, population: int, forced: bool) -> int:
    """Drop the weakest member if that gains, or if `forced`. Returns it, or −1."""
    members, size, weakest = group.members, group.counts[0], 0
    for at in range(size):
        if group.weights[members[at]] < group.weights[members[weakest]]:
            weakest = at
    node = members[weakest]
    if not (forced or group.weights[node] < _needed(population, size - 1, fill) - 1e-4):
        return -1
    members[weakest], group.state[node], group.counts[0] = members[size - 1], _NEAR, size - 1
    _spread(links, group, node, fill, -1.0)
    return node


@jit
def _fit(links: Links, group: Group, min_fill: float) -> tuple[float, float, int]:
    """The set's best fill, by Newton's method, its evidence and its number of edges."""
    size, volume = group.counts[0], 0
    for node in group.members[:size]:
        volume += links.indptr[node + 1] - links.indptr[node]
    chances, edges = np.empty(volume // 2 + 1), 0
    for node in group.members[:size]:
        for entry in range(links.indptr[node], links.indptr[node + 1]):
            if links.indices[entry] > node:
                break
            if group.state[links.indices[entry]] == _MEMBER:
                chances[edges] = chance(links, node, entry)
                edges += 1
    pairs = max(size * (size - 1) / 2, 1)
    fill = min(edges / pairs, _MOST_FILL)  # The ratio is concave, and falling from here up.
    for _ in range(30):
        slope = -(pairs - edges) / (1 - fill)
        curvature = slope / (1 - fill) - 1e-12
        for probability in chances[:edges]:
            share = (1 - probability) / (probability + fill * (1 - probability))
            slope, curvature = slope + share, curvature - share * share
        before, fill = fill, min(max(fill - slope / curvature, min_fill), _MOST_FILL)
        if abs(fill - before) < 1e-4:
            break
    ratio = pairs * np.log1p(-fill)
    for probability in chances[:edges]:
        ratio += edge_weight(probability, fill)
    return fill, ratio - log_sets(len(group.state), size), edges


@jit
def _is_known(links: Links, group: Group, covered: Array) -> bool:
    """Whether most of the set's edges lie in groups that were found before, by a sample."""
    balance = 0
    for node in group.members[: group.counts[0] : max(1, group.counts[0] // _SAMPLED_MEMBERS)]:
        for entry in range(np.uint64(links.indptr[node]), np.uint64(links.indptr[node + 1])):
            balance += (group.state[links.indices[entry]] == _MEMBER) * (2 * covered[entry] - 1)
    return balance > 0


@jit
def _cover(links: Links, group: Group, covered: Array) -> None:
    for node in group.members[: group.counts[0]]:
        for entry in range(np.uint64(links.indptr[node]), np.uint64(links.indptr[node + 1])):
            covered[entry] |= group.state[links.indices[entry]] == _MEMBER


@jit
def _ascend(
    links: Links, group: Group, bounds: Bounds, fill: float, population: int, covered: Array
) -> bool:
    """Moves at a fixed fill, then a new fill. False if the set runs into a known group.

    The first moves price members as if chosen among `population`, and later ones among all.
    """
    checked, n = group.counts[0], len(group.state)
    for fit in range(_MOST_FITS):
        for node in group.near[: group.counts[1]]:
            group.weights[node] = 0
        for node in group.members[: group.counts[0]]:
            _spread(links, group, node, fill, 1.0)
        changed = False
        while group.counts[0] < bounds.least:
            _add(links, group, fill, population, bounds.least, True)
        for _ in range(_MOST_SWEEPS):
            # In steps, so that a set that is heading for a known group is stopped early.
            most = min(bounds.most, group.counts[0] * 3 // 2 + 2)
            moves = _add(links, group, fill, population, most, False)
            while (
                group.counts[0] > bounds.least and _drop(links, group, fill, population, False) >= 0
            ):
                moves += 1
            stuck = not moves and group.counts[0] in (bounds.least, bounds.most)
            if stuck and _add(links, group, fill, population, n, True):  # A swap may still gain.
                newest = group.members[group.counts[0] - 1]
                moves = _drop(links, group, fill, population, True) != newest
            if not moves:
                break
            changed = True
            if len(covered) and group.counts[0] > 1.5 * checked:
                checked = group.counts[0]
                if _is_known(links, group, covered):
                    return False
        before, fill = fill, _fit(links, group, bounds.min_fill)[0]
        if population == n and (abs(fill - before) < 0.003 or (fit and not changed)):
            break
        population = n
    return not (len(covered) and _is_known(links, group, covered))


@jit
def grow_cores(
    links: Links, group: Group, cores: Cores, seeds: Array, bounds: Bounds
) -> tuple[list[Array], list[float]]:
    """The distinct groups that the cores of `seeds` grow into, and their evidence."""
    found, strengths = [], []
    covered = np.zeros(len(links.indices), np.bool_)  # The entries that lie inside those groups.
    for seed in seeds:
        _enrol_core(group, cores, seed)
        if not _is_known(links, group, covered):
            fill = max(min(_fit(links, group, bounds.min_fill)[0], _FIRST_FILL), bounds.min_fill)
            if _ascend(links, group, bounds, fill, cores.populations[seed], covered):
                found.append(group.members[: group.counts[0]].copy())
                strengths.append(_fit(links, group, bounds.min_fill)[1])
                if strengths[-1] > 0:
                    _cover(links, group, covered)
            else:  # Cores that overlap this one would go the same way.
                _clear(group)
                _enrol_core(group, cores, seed)
                _cover(links, group, covered)
        _clear(group)
    return found, strengths


@jit
def refine(
    links: Links, group: Group, members: Array, bounds: Bounds, move: bool
) -> tuple[Array, float, float, int]:
    """The members, after an ascent if they may `move`, with their fill, evidence and edges."""
    for node in members:
        _enrol(group, node)
    if move:
        fill = _fit(links, group, bounds.min_fill)[0]
        _ascend(links, group, bounds, fill, len(group.state), np.zeros(0, np.bool_))
    fill, evidence, edges = _fit(links, group, bounds.min_fill)
    members = group.members[: group.counts[0]].copy()
    _clear(group)
    return members, fill, evidence, edges


@jit
def node_ratios(links: Links, group: Group, members: Array, fill: float) -> Array:
    """Every node's log likelihood ratio over its pairs with the members."""
    for node in members:
        _enrol(group, node)
        _spread(links, group, node, fill, 1.0)
    ratios = np.empty(len(group.state))
    for node in range(len(ratios)):
        others = len(members) - (group.state[node] == _MEMBER)
        ratios[node] = group.weights[node] + others * np.log1p(-fill)
    _clear(group)
    return ratios
