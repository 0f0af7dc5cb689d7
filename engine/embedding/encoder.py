"""Graph encoder embedding (Shen, Wang and Priebe 2023)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from engine.arrays import Array, UserArray
from engine.device.adjacency import Adjacency, adjacency_of
from engine.device.batch import as_batch
from engine.device.selection import check_fits, resolve_device
from engine.device.tensors import to_tensor
from engine.embedding.spectral import ase
from engine.errors import InputError, check_count
from engine.partitions.kmeans import kmeans
from engine.partitions.labels import encode_labels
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
    seed: int = 0,
    device: str = "auto",
) -> EncoderEmbedding:
    """Z = A W, where W[i, c] = 1 / n_c if node i is in class c. Takes O(edges + n k) time.

    Takes one graph, a list or a (B, n, n) stack, with (n,) or (B, n) labels. Nodes labelled −1
    are embedded but add nothing. A directed graph is embedded by its out-edges. `self_loops`
    uses A + I, `laplacian` then D^-½ A D^-½, and `unit_rows` scales the rows of Z to length 1.

    Without labels, `k` classes are found by alternating the embedding with k-means from random
    labels; without `k` either, it is the dimension that `ase` would choose.
    """
    batch, chosen = as_batch(graph), resolve_device(device)
    n, count = batch.n_nodes, len(batch.graphs)
    adjacency = adjacency_of(batch.graphs, chosen)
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
        codes, classes = encode_labels(labels, n)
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
    columns = to_tensor(np.broadcast_to(codes, (count, n)), chosen, np.int32)
    positions = encode(adjacency, columns, k)
    positions = _unit_rows(positions) if unit_rows else positions
    return EncoderEmbedding(batch.array(positions), batch.array(columns), classes)


def encode(adjacency: Adjacency, labels: Tensor, k: int) -> Tensor:
    """(B, n, k) float64 from (B, n) codes below k; a class with no node gives zeros."""
    slots = (labels + 1).long()
    sizes = slots.new_zeros(len(labels), k + 1).scatter_add_(
        1, slots, slots.new_ones(1).expand_as(slots)
    )
    return adjacency.label_sums(labels, (1 / sizes.double()).gather(1, slots), k)


def _unit_rows(positions: Tensor) -> Tensor:
    lengths = positions.norm(dim=-1, keepdim=True)
    return positions / torch.where(lengths > 0, lengths, 1.0)


def _find_labels(adjacency: Adjacency, k: int, seed: int) -> Array:
    """The labels, over several starts, that best explain their own embedding's variance."""

    def directions(labels: Array) -> Array:
        columns = to_tensor(labels[None], adjacency.device)
        return _unit_rows(encode(adjacency, columns, k))[0].numpy(force=True)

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
