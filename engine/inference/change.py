"""Did a graph change between two snapshots, and where?"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from engine.arrays import Array, UserArray, returner, to_tensor
from engine.devices import batch_slices, resolve_device
from engine.embedding import autoencoder
from engine.embedding.alignment import align
from engine.embedding.encoder import encode, gee
from engine.embedding.spectral import estimate_dimension, joint_positions
from engine.embedding.training import Settings
from engine.errors import InputError, check_choice, check_count, check_positive
from engine.graph.adjacency import BitAdjacency, adjacency_of
from engine.graph.graph import Graph
from engine.inference.changed_nodes import node_p_values
from engine.inference.resampling import MAX_RESAMPLES, Progress, p_value
from engine.inference.snapshots import Swaps, on_same_nodes
from engine.partitions.labels import UNKNOWN, encode_labels
from engine.randomness import stream_key

METHODS = ("ase", "gee", "vgae")


@dataclass(frozen=True)
class Comparison:
    distance: float  # Between the aligned embeddings, in the Frobenius norm.
    per_node: UserArray  # (n,) squared row distances, which sum to distance².
    p_value: float | None  # None with resamples=0.
    changed: UserArray  # Sorted row numbers of the nodes with q_values ≤ fdr.
    q_values: UserArray  # (n,): each node's p-value, adjusted by Benjamini–Hochberg.
    names: Array  # (n,): every row's name.
    null_distances: Array  # (resamples,)
    before: UserArray  # (n, width) positions, rotated onto `after`.
    after: UserArray
    dim: int  # The number of classes, for GEE.


class _Embedder(NamedTuple):
    embed: Callable[[list[Graph]], Tensor]  # To (B, n, width); the same map for every graph.
    anchors: Array  # The two graphs' sum, embedded. No swap changes it.
    dim: int


def compare(
    before: Any,
    after: Any,
    method: str = "ase",
    dim: int | None = None,
    resamples: int = 199,
    *,
    labels: Any = None,
    epochs: int = 200,
    fdr: float = 0.05,
    progress: Progress | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Comparison:
    """The distance between two graphs' aligned embeddings, its p-value, and the changed nodes.

    The null is that both graphs have the same edge probabilities. A resample swaps each pair's
    entries between the graphs with probability ½, which is exact for independent pairs under any
    embedding. `changed` holds the nodes whose own links changed, at false-discovery rate `fdr`.

    `method` is "ase", "gee" or "vgae". Without `dim`, it is the larger of the two graphs'
    estimates. GEE uses `labels`, in the order of `before`, or finds `dim` classes in the two
    graphs' sum. The VGAE trains for `epochs`, twice a resample. Named nodes are matched by name.
    `progress(done, total)` is called as resamples finish.
    """
    from scipy.stats import false_discovery_control

    check_choice("method", method, METHODS)
    chosen, key = resolve_device(device), stream_key(seed, "compare")
    resamples = check_count("resamples", resamples, 0, MAX_RESAMPLES)
    epochs = check_count("epochs", epochs)
    if check_positive("fdr", fdr) >= 1:
        raise InputError(f"fdr must be below 1, not {fdr!r}")
    if labels is not None and method != "gee":
        raise InputError(f"labels are for method='gee', not {method!r}")
    first, second = Graph(before), Graph(after)
    labelled = first.n_nodes
    if method == "vgae":
        first, second = (each.simple("the VGAE", keep_weights=False) for each in (first, second))
    first, second = on_same_nodes(first, second)
    n = first.n_nodes
    if dim is not None:
        dim = check_count(f"dim, for a graph of {n} nodes,", dim, 1, n)
    if progress is not None:
        progress(0, resamples)

    swaps, pooled = Swaps(first, second, chosen), Graph(first.csr + second.csr)
    if labels is not None:
        embedder = _gee(pooled, _padded_codes(labels, labelled, n), dim, key, chosen)
    else:
        dim = dim or estimate_dimension([first, second], chosen)
        if method == "ase":
            embedder = _ase(pooled, dim, swaps.directed, chosen)
        elif method == "gee":
            embedder = _gee(pooled, None, dim, key, chosen)
        else:
            embedder = _vgae(pooled, dim, epochs, key, chosen)
    positions = embedder.embed([first, second])
    per_node, rotation = align(positions[0], positions[1])
    distance = per_node.sum().sqrt().item()

    change = second.csr.astype(np.float64) - first.csr
    null = np.zeros(resamples)
    keys = [stream_key(key, "swap", index) for index in range(resamples)]
    stored = 12 * pooled.csr.nnz if swaps.words is None else n * n // 8
    for run in batch_slices(resamples, 2 * (stored + 16 * positions[0].numel()), chosen):
        if change.nnz:  # Otherwise every resample is the observed pair.
            swapped = embedder.embed(swaps.graphs(keys[run]))
            null[run] = align(swapped[::2], swapped[1::2])[0].sum(1).sqrt().numpy(force=True)
        if progress is not None:
            progress(run.stop, resamples)

    q_values = false_discovery_control(node_p_values(change, embedder.anchors, swaps.directed))
    q_values, to_user = torch.from_numpy(np.atleast_1d(q_values)), returner(before)
    return Comparison(
        distance=distance,
        per_node=to_user(per_node),
        p_value=p_value(distance, null if change.nnz else null + distance),
        changed=to_user((q_values <= fdr).nonzero()[:, 0]),
        q_values=to_user(q_values),
        names=(first if first.named else second).names,
        null_distances=null,
        before=to_user(positions[0] @ rotation),
        after=to_user(positions[1]),
        dim=embedder.dim,
    )


def _padded_codes(labels: Any, labelled: int, n: int) -> Array:
    codes = encode_labels(labels, labelled)[0]
    if codes.ndim != 1:
        raise InputError(f"one set of labels serves both graphs, not shape {codes.shape}")
    return np.pad(codes, (0, n - labelled), constant_values=UNKNOWN)


def _ase(pooled: Graph, dim: int, directed: bool, device: torch.device) -> _Embedder:
    def embed(graphs: list[Graph]) -> Tensor:
        return joint_positions(graphs, dim, directed, device)

    return _Embedder(embed, embed([pooled])[0].numpy(force=True), dim)


def _gee(
    pooled: Graph, labels: Array | None, k: int | None, key: int, device: torch.device
) -> _Embedder:
    found = gee(pooled, labels, k, seed=key, device=str(device))
    columns, k = to_tensor(found.labels, device), len(found.classes)

    def embed(graphs: list[Graph]) -> Tensor:
        return encode(adjacency_of(graphs, device), columns.expand(len(graphs), -1), k)

    # A link adds to the column of its other end's class.
    return _Embedder(embed, (found.labels[:, None] == np.arange(k)).astype(float), k)


def _vgae(pooled: Graph, dim: int, epochs: int, key: int, device: torch.device) -> _Embedder:
    anchors = autoencoder.vgae(pooled, dim, epochs, seed=key, device=str(device)).positions

    def embed(graphs: list[Graph]) -> Tensor:
        adjacency = adjacency_of(graphs, device)
        words = BitAdjacency.of(graphs, device).words
        # One stream for all, so that training noise cancels from the distance.
        return autoencoder.train(
            adjacency, words, [key] * len(graphs), Settings(dim), epochs
        ).positions

    return _Embedder(embed, anchors, dim)
