"""Graph encoder embedding (Shen, Wang and Priebe 2023)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Array, UserArray, namespace_of, to_numpy
from engine.device.batch import as_batch
from engine.device.operator import ScaledAdjacency, adjacency_on, array_on, inverse_root
from engine.device.selection import check_fits
from engine.embedding.rescaling import rescaled
from engine.embedding.spectral import ase
from engine.errors import InputError, check_count
from engine.linalg.eigensolver import gpu_for
from engine.partitions.kmeans import kmeans
from engine.partitions.labels import encode_labels, labels_of
from engine.randomness import generator, stream_key

_STARTS = 8
_LARGE_STARTS, _LARGE_NODES = 3, 100_000
_MAX_ROUNDS = 30
_POINTS_PER_CLASS = 2000  # Enough to place a centre.


@dataclass(frozen=True)
class EncoderEmbedding:
    """For a batch, `positions` and `labels` gain a first axis."""

    positions: UserArray  # (n, k): column c is the mean link to the nodes of class c.
    labels: UserArray  # (n,): each node's column, or −1.
    classes: Array  # (k,): the label that each column stands for.


def gee(
    graph: Any,
    labels: Any = None,
    k: int | None = None,
    *,
    laplacian: bool = False,
    self_loops: bool = False,
    unit_rows: bool = False,
    rescale: str | None = None,
    seed: int = 0,
    device: str = "auto",
) -> EncoderEmbedding:
    """Z = A W, where W[i, c] = 1 / n_c if node i is in class c. Takes O(edges + n k) time.

    Takes one graph, a list or a (B, n, n) stack, with (n,) or (B, n) labels, or with a pandas
    Series or a dict that is matched by name. Nodes labelled −1
    are embedded but add nothing. A directed graph is embedded by its out-edges. `self_loops`
    uses A + I, `laplacian` then D^-½ A D^-½, and `unit_rows` scales the rows of Z to length 1.

    Without labels, `k` classes are found by alternating the embedding with k-means from random
    labels; without `k` either, it is the dimension that `ase` would choose.
    """
    batch = rescaled(as_batch(graph), rescale)[0]
    chosen = gpu_for(
        batch.graphs, device, products=1 if labels is not None else _STARTS * _MAX_ROUNDS
    )
    n, count = batch.n_nodes, len(batch.graphs)
    adjacency = adjacency_on(batch.graphs, chosen)
    if self_loops:
        adjacency = adjacency.with_loops()
    if laplacian:
        for each in batch.graphs:
            each.require_nonnegative("the Laplacian option of GEE")
        adjacency = adjacency.normalised()
    if labels is None:
        k = ase(batch.graphs, device=device).dim if k is None else check_count("k", k, 1, n)
        classes = np.arange(k)
    else:
        codes, classes = encode_labels(labels_of(batch.graphs[0], labels), n)
        if codes.ndim == 2 and len(codes) != count:
            raise InputError(f"{len(codes)} rows of labels were given for {count} graphs")
        if not len(classes):
            raise InputError("every label is unknown, so there is no class to embed by")
        if k is not None and k != len(classes):
            raise InputError(f"k={k!r}, but the labels have {len(classes)} classes")
        k = len(classes)
    check_fits(f"embedding {count * n:,} nodes by {k:,} classes", 8 * count * n * k, chosen)
    if labels is None:
        codes = np.stack([_find_labels(adjacency[b : b + 1], k, seed) for b in range(count)])
    columns = array_on(np.broadcast_to(codes, (count, n)).astype(np.int32), chosen)
    positions = encode(adjacency, columns, k)
    positions = unit_length(positions) if unit_rows else positions
    return EncoderEmbedding(batch.array(positions), batch.array(columns), classes)


def encode(adjacency: ScaledAdjacency, labels: Any, k: int) -> Any:
    """(B, n, k) float64 from (B, n) codes below k; a class with no node gives zeros."""
    xp = namespace_of(labels)
    # Each graph counts its unlabelled nodes and its classes in slots of its own.
    slots = labels + 1 + (k + 1) * xp.arange(len(labels), device=labels.device)[:, None]
    sizes = xp.bincount(slots.ravel())
    return adjacency.label_sums(labels, adjacency.ones() / sizes[slots], k)


def unit_length(rows: Any) -> Any:
    """Rows of zeros stay so."""
    xp = namespace_of(rows)
    return rows * inverse_root(xp.einsum("...d,...d->...", rows, rows))[..., None]


def _find_labels(adjacency: ScaledAdjacency, k: int, seed: int) -> Array:
    """The labels, over several starts, that best explain their own embedding's variance."""

    def directions(labels: Array) -> Array:
        columns = array_on(labels[None], adjacency.device)
        return to_numpy(unit_length(encode(adjacency, columns, k))[0])

    def settle(start: int) -> Array:
        labels = generator(seed, "gee", start).permutation(adjacency.n_nodes) % k
        for turn in range(_MAX_ROUNDS):
            previous, key = labels, stream_key(seed, start, turn)
            labels = kmeans(directions(labels), k, key, sample=k * _POINTS_PER_CLASS)
            if len(np.unique(previous * k + labels.astype(np.int64))) <= k:  # Only renamed.
                break
        return labels

    def explained(labels: Array) -> float:
        points = directions(labels)
        points -= points.mean(0)
        sums = np.stack([np.bincount(labels, column, k) for column in points.T], 1)
        between = np.square(sums).sum(1) / np.maximum(1, np.bincount(labels, minlength=k))
        return between.sum() / (np.square(points).sum() or 1)

    starts = _LARGE_STARTS if adjacency.n_nodes > _LARGE_NODES else _STARTS
    return max(map(settle, range(starts)), key=explained)
