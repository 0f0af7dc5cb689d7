"""A network with one node for each group of another's."""

import itertools

import numpy as np

from ..dispatch import compiled_as
from ..runtime import Array, jit, run_tasks
from .network import TINY, Network, add_links, is_large, prefetch_links, sorted_by_label

_PIECES = 64


@jit
def _room(network: Network, members: Array, height: int, count: int) -> int:
    """Enough entries for the rows of `height` groups, which have these members."""
    entries = 0
    for u in members:
        entries += network.indptr[u + 1] - network.indptr[u]
    return min(entries, height * count) + 1


@jit
def _new_network(count: int, room: int) -> Network:
    """Pages that are never touched cost nothing."""
    rows = np.zeros(count + 1, np.int64), np.empty(room, np.int32), np.empty(room)
    return Network(*rows, np.zeros(count), np.zeros(count))


@jit
def _fill_rows(
    start: int,
    stop: int,
    end: int,
    network: Network,
    labels: Array,
    members: Array,
    bounds: Array,
    coarse: Network,
) -> None:
    """The rows of groups `start` to `stop`, from entry `end` on. `members` lists their nodes."""
    offsets, targets, sums, shares, inner = coarse
    links, no_sums = np.zeros(len(shares)), np.empty((1, 0))
    for c in range(start, stop):
        links[c], first = TINY, end  # Nonzero, so that the group is not its own neighbour.
        for at in range(bounds[c], bounds[c + 1]):
            prefetch_links(network, members, at, labels, links, no_sums)
            u = np.int64(np.uint32(members[at]))
            shares[c] += network.shares[u]
            inner[c] += network.inner[u]
            end = add_links(network, u, labels, links, targets, end)
        inner[c] += links[c] - TINY
        links[c] = 0
        for at in range(first, end):
            other = np.uint32(targets[at])
            sums[at], links[other] = links[other], 0
        offsets[c + 1] = end


@jit
def _trimmed(network: Network) -> Network:
    indptr, indices, weights, shares, inner = network
    return Network(indptr, indices[: indptr[-1]], weights[: indptr[-1]], shares, inner)


@jit
def _contract(network: Network, labels: Array, count: int) -> Network:
    members, bounds = sorted_by_label(np.arange(len(labels), dtype=np.int32), labels, count)
    coarse, zero = _new_network(count, _room(network, members, count, count)), np.int64(0)
    _fill_rows(zero, count, zero, network, labels, members, bounds, coarse)
    return _trimmed(coarse)


@compiled_as(_contract)
def contract(network: Network, labels: Array, count: int) -> Network:
    """One node for each of `count` groups. Rows come out unsorted."""
    if not is_large(network):
        return _contract(network, labels, count)
    members, bounds = sorted_by_label(np.arange(len(labels), dtype=np.int32), labels, count)
    cuts = np.unique([*bounds.searchsorted(np.linspace(0, len(labels), _PIECES + 1)), count])
    spans = list(itertools.pairwise(cuts.tolist()))
    rooms = (_room(network, members[bounds[a] : bounds[b]], b - a, count) for a, b in spans)
    origins = [0, *itertools.accumulate(rooms)]
    coarse, filled = _new_network(count, origins[-1]), []

    def body(start: int, stop: int) -> None:
        place = cuts[start], cuts[stop], origins[start]
        _fill_rows(*place, network, labels, members, bounds, coarse)
        filled.append(place)

    run_tasks(body, len(spans), 5 * len(network.indices))
    # The pieces are moved together in place, since fresh memory would cost more than the rows did.
    for first, last, origin in sorted(filled):
        begin, size = coarse.indptr[first], coarse.indptr[last] - origin
        coarse.indptr[first + 1 : last + 1] -= origin - begin
        for entries in coarse.indices, coarse.weights:
            entries[begin : begin + size] = entries[origin : origin + size]
    return _trimmed(coarse)
