"""True cliques and pseudo-cliques, and the pair of graphs before and after planting one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from engine.arrays import Array, to_numpy
from engine.device.selection import resolve_device
from engine.errors import InputError, check_choice, check_count
from engine.graph.graph import Graph
from engine.models.rdpg import check_positions, sample_adjacency
from engine.randomness import generator, stream_key

SIZES: dict[str, Callable[[int], float]] = {
    "log": math.log,
    "sqrt": math.sqrt,
    "log2": lambda n: math.log(n) ** 2,
    "tenth": lambda n: n / 10,
    "n34": lambda n: n**0.75,
    "fifth": lambda n: n / 5,
}
KINDS = ("pseudo", "full", "none")
COUPLINGS = ("shared", "independent")


@dataclass(frozen=True)
class PlantedPair:
    before: Graph
    after: Graph
    nodes: Array  # Sorted; empty for the null control.


def clique_size(size: str | int, n: int) -> int:
    """The nodes in a clique of that size in a graph of n: a count, or a name in `SIZES`."""
    if isinstance(size, str):
        check_choice("size", size, SIZES)
        return check_count(f"size {size} at n={n}", math.floor(SIZES[size](n) + 0.5), 1, n)
    return check_count("size", size, 1, n)


def choose_members(n: int, count: int, key: int) -> Array:
    """An (n,) mask of `count` nodes chosen uniformly."""
    members = np.zeros(n, bool)
    members[generator(key, "members").choice(n, count, replace=False)] = True
    return members


def planted_positions(positions: Array, members: Array, kind: str) -> Array:
    """Positions with one more column, which is zero off the clique.

    A pseudo-clique tops its members' rows up to unit length. A true clique's column is large
    enough to make every pair inside it certain.
    """
    room = np.sqrt(np.maximum(0, 1 - np.square(positions).sum(1)))
    column = {"pseudo": room, "full": 1.5, "none": 0.0}[kind]
    return np.column_stack([positions, members * column])


def edge_key(key: int, coupling: str, *planting: str | int) -> int:
    """The key of a graph's edge draws; `planting` names the clique, if it has one."""
    return stream_key(key, "edges", *(planting if planting and coupling == "independent" else [0]))


def planted_pair(
    positions: Any,
    size: str | int | None = None,
    kind: str = "pseudo",
    coupling: str = "shared",
    seed: int = 0,
    device: str = "auto",
) -> PlantedPair:
    """An RDPG before and after planting on a uniformly random set of nodes.

    `kind` is "pseudo", "full" (a true clique) or "none" (the null control, which takes no size).
    Under "shared" coupling both graphs threshold the same draws, so they differ only inside the
    clique; under "independent" the second is drawn afresh. `before` is `sample_rdpg`'s graph.
    """
    check_choice("kind", kind, KINDS)
    check_choice("coupling", coupling, COUPLINGS)
    chosen, checked = resolve_device(device), check_positions(positions)
    if checked.ndim != 2:
        raise InputError(f"positions must have shape (n, d), not {checked.shape}")
    if (size is None) != (kind == "none"):
        raise InputError(f"kind={kind!r} {'needs a' if size is None else 'takes no'} size")
    n = len(checked)
    count = 0 if size is None else clique_size(size, n)
    members = choose_members(n, count, stream_key(seed, kind, count))
    both = np.stack([planted_positions(checked, members, each) for each in ("none", kind)])
    if kind == "pseudo" and np.square(checked[members]).sum(1).max() > 1 + 1e-6:
        raise InputError("a pseudo-clique needs positions of length at most 1")
    keys = [edge_key(seed, coupling), edge_key(seed, coupling, kind, count)]
    before, after = sample_adjacency(both, keys, chosen).graphs()
    return PlantedPair(before, after, np.flatnonzero(members))


def plant_clique(graph: Any, nodes: Any) -> Graph:
    """A copy of `graph` with an edge of weight 1 wherever the rows `nodes` lacked one."""
    source, rows = Graph(graph), np.unique(to_numpy(nodes))
    if rows.dtype.kind not in "iu" or not rows.size or rows[0] < 0 or rows[-1] >= source.n_nodes:
        raise InputError(f"nodes must be row numbers from 0 to {source.n_nodes - 1}, not {nodes!r}")
    lacking = source.csr[rows][:, rows].toarray() == 0
    np.fill_diagonal(lacking, False)
    i, j = np.nonzero(lacking)
    added = sparse.csr_array((np.ones(len(i)), (rows[i], rows[j])), source.csr.shape)
    return Graph(source.csr + added, source.names if source.named else None)
