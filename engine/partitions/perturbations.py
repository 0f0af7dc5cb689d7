"""Random changes to compact (n,) labels. Each returns a copy, which may have gaps."""

import numpy as np

from engine.arrays import Array


def flip(labels: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` random nodes each join another group, chosen at random."""
    changed, k = labels.copy(), labels.max() + 1
    nodes = rng.choice(len(labels), min(count, len(labels)), replace=False, shuffle=False)
    changed[nodes] = (labels[nodes] + rng.integers(1, max(k, 2), len(nodes))) % k
    return changed


def shift(labels: Array, boundary: Array, count: int, rng: np.random.Generator) -> Array:
    """Along `count` of the (b, 2) arcs between groups, the first node joins the second's group."""
    changed = labels.copy()
    if len(boundary):
        movers, hosts = boundary[rng.integers(len(boundary), size=count)].T
        changed[movers] = labels[hosts]
    return changed


def merge(labels: Array, groups: Array) -> Array:
    """Each row of the (j, 2) `groups` becomes one group. No group is in two rows."""
    renamed = np.arange(labels.max() + 1, dtype=labels.dtype)
    renamed[groups[:, 1]] = groups[:, 0]
    return renamed[labels]


def split(labels: Array, groups: Array, sides: Array) -> Array:
    """In each of `groups`, the nodes of the mask `sides` form a new group."""
    renamed = np.arange(labels.max() + 1, dtype=labels.dtype)
    renamed[groups] = len(renamed) + np.arange(len(groups))
    return np.where(sides, renamed[labels], labels)
