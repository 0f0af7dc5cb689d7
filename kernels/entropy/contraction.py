"""A network with one node for each group of another's."""

import numpy as np

from ..runtime import Array, jit, run_tasks
from .dispatch import compiled_as
from .network import TINY, Network, add_links, is_large, prefetch_links, sorted_by_label

_PIECES = 64


@jit
def _rows(
    start: int, stop: int, network: Network, labels: Array, members: Array, bounds: Array
) -> Network:
    """The rows of groups `start` to `stop`, whose nodes are listed in `members`."""
    count, height, entries, longest = len(bounds) - 1, stop - start, 0, 0
    for u in members[bounds[start] : bounds[stop]]:
        degree = network.indptr[u + 1] - network.indptr[u]
        entries, longest = entries + degree, max(longest, degree)
    room = min(entries, height * count + longest)  # Pages never touched cost nothing.
    offsets, targets, sums = (
        np.empty(height + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room),
    )
    shares, inner, links = np.zeros(height), np.zeros(height), np.zeros(count)
    no_sums = np.empty((1, 0))
    offsets[0] = end = np.int64(0)
    for row in range(height):
        c = start + row
        links[c] = TINY  # Nonzero, so that the group is not listed as its own neighbour.
        for at in range(bounds[c], bounds[c + 1]):
            prefetch_links(network, members, at, labels, links, no_sums)
            u = np.int64(np.uint32(members[at]))
            shares[row] += network.shares[u]
            inner[row] += network.inner[u]
            end = add_links(network, u, labels, links, targets, end)
        inner[row] += links[c] - TINY
        links[c] = 0
        for at in range(offsets[row], end):
            other = np.uint32(targets[at])
            sums[at], links[other] = links[other], 0
        offsets[row + 1] = end
    return Network(offsets, targets[:end], sums[:end], shares, inner)


@jit
def _contract(network: Network, labels: Array, count: int) -> Network:
    members, bounds = sorted_by_label(np.arange(len(labels), dtype=np.int32), labels, count)
    return _rows(np.int64(0), count, network, labels, members, bounds)


@compiled_as(_contract)
def contract(network: Network, labels: Array, count: int) -> Network:
    """One node for each of `count` groups. Rows come out unsorted."""
    if not is_large(network):
        return _contract(network, labels, count)
    members, bounds = sorted_by_label(np.arange(len(labels), dtype=np.int32), labels, count)
    cuts = np.unique([*bounds.searchsorted(np.linspace(0, len(labels), _PIECES + 1)), count])
    found: dict[int, Network] = {}

    def body(start: int, stop: int) -> None:
        found[start] = _rows(cuts[start], cuts[stop], network, labels, members, bounds)

    run_tasks(body, len(cuts) - 1, 5 * len(network.indices))
    pieces = [found[start] for start in sorted(found)]
    if len(pieces) == 1:
        return pieces[0]
    degrees = np.concatenate([np.diff(piece.indptr) for piece in pieces])
    columns = zip(*(piece[1:] for piece in pieces), strict=True)
    return Network(np.append(0, degrees.cumsum()), *map(np.concatenate, columns))
