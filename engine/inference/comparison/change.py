"""Did a graph change between two snapshots, and where?"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from engine.arrays import Array, UserArray, converter_for
from engine.device.adjacency import BitAdjacency, adjacency_of
from engine.device.selection import batch_slices, resolve_device
from engine.device.tensors import to_tensor
from engine.embedding import autoencoder
from engine.embedding.encoder import encode, gee
from engine.embedding.spectral import estimate_dimension, joint_positions
from engine.embedding.training import Settings
from engine.errors import InputError, check_choice, check_count, check_positive
from engine.graph.graph import Graph
from engine.inference.comparison.changed_nodes import node_p_values
from engine.inference.comparison.shifts import Shifts
from engine.inference.resampling import MAX_RESAMPLES, Progress, p_value
from engine.inference.snapshots import Swaps, on_same_nodes
from engine.linalg.alignment import align
from engine.partitions.labels import UNKNOWN, encode_labels
from engine.randomness import stream_key

METHODS = ("ase", "gee", "vgae")
# Up to these many nodes, embedding twice a resample takes seconds in all.
_REFITTED_NODES = {"ase": 2000, "gee": 2000, "vgae": 300}


@dataclass(frozen=True)
class Comparison:
    distance: float  # Between the aligned embeddings, in the Frobenius norm.
    per_node: UserArray  # (n,) squared row distances, which sum to distance².
    p_value: float | None  # None with resamples=0.
    changed: UserArray  # Sorted row numbers of the nodes with q_values ≤ fdr.
    q_values: UserArray  # (n,): each node's p-value, adjusted by Benjamini–Hochberg.
    names: Array  # (n,): every row's name.
    refitted: bool  # Whether each resample was embedded afresh.
    statistic: float  # What was tested: `distance` if refitted, else its linear estimate.
    null_distances: Array  # (resamples,): the statistic of each resample.
    before: UserArray  # (n, width) positions, rotated onto `after`.
    after: UserArray
    dim: int  # The number of classes, for GEE.


class _Embedder(NamedTuple):
    embed: Callable[[list[Graph]], Tensor]  # To (B, n, width); the same map for every graph.
    anchors: Array  # The two graphs' mean, embedded. No swap changes it.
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
    refit: bool | None = None,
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
    graphs' sum. The VGAE trains for `epochs`. Named nodes are matched by name.

    With `refit`, both graphs of every resample are embedded. Without, the statistic is a linear
    estimate of the distance, which costs one sparse product and is tested as exactly. The
    default refits up to 2,000 nodes, or 300 for the VGAE.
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
    if not (refit is None or isinstance(refit, bool)):
        raise InputError(f"refit must be True, False or None, not {refit!r}")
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

    refit = n <= _REFITTED_NODES[method] if refit is None else refit
    directed, pooled = first.directed or second.directed, Graph(first.csr + second.csr)
    if labels is not None:
        embedder = _gee(pooled, _padded_codes(labels, labelled, n), dim, key, chosen)
    else:
        dim = dim or estimate_dimension([first, second], chosen)
        if method == "ase":
            embedder = _ase(pooled, dim, directed, chosen)
        elif method == "gee":
            embedder = _gee(pooled, None, dim, key, chosen)
        else:
            embedder = _vgae(pooled, dim, epochs, key, chosen)
    positions = embedder.embed([first, second])
    per_node, rotation = align(positions[0], positions[1])
    distance = per_node.sum().sqrt().item()

    change = second.csr.astype(np.float64) - first.csr
    keys = [stream_key(key, "swap", index) for index in range(resamples)]
    if not change.nnz:  # Every resample is the observed pair.
        statistic, runs = distance, iter([[distance] * resamples])
    elif refit:
        swaps = Swaps(first, second, chosen)
        statistic, runs = distance, _refitted(embedder, swaps, keys, positions[0].numel())
    else:
        shifts = Shifts(change, embedder.anchors, directed, chosen)
        statistic, runs = shifts.norm(), ([shifts.norm(each)] for each in keys)
    null: list[float] = []
    for run in runs:
        null += run
        if progress is not None:
            progress(len(null), resamples)

    q_values = false_discovery_control(node_p_values(change, embedder.anchors, directed))
    q_values, to_user = torch.from_numpy(np.atleast_1d(q_values)), converter_for(before)
    return Comparison(
        distance=distance,
        per_node=to_user(per_node),
        p_value=p_value(statistic, np.array(null)),
        changed=to_user((q_values <= fdr).nonzero()[:, 0]),
        q_values=to_user(q_values),
        names=(first if first.named else second).names,
        refitted=refit,
        statistic=statistic,
        null_distances=np.array(null),
        before=to_user(positions[0] @ rotation),
        after=to_user(positions[1]),
        dim=embedder.dim,
    )


def _refitted(
    embedder: _Embedder, swaps: Swaps, keys: list[int], n_coordinates: int
) -> Iterator[list[float]]:
    """The resamples' distances, a batch at a time."""
    for run in batch_slices(len(keys), 2 * (swaps.bytes_each + 16 * n_coordinates), swaps.device):
        swapped = embedder.embed(swaps.graphs(keys[run]))
        yield align(swapped[::2], swapped[1::2])[0].sum(1).sqrt().tolist()


def _padded_codes(labels: Any, labelled: int, n: int) -> Array:
    codes = encode_labels(labels, labelled)[0]
    if codes.ndim != 1:
        raise InputError(f"one set of labels serves both graphs, not shape {codes.shape}")
    return np.pad(codes, (0, n - labelled), constant_values=UNKNOWN)


def _ase(pooled: Graph, dim: int, directed: bool, device: torch.device) -> _Embedder:
    def embed(graphs: list[Graph]) -> Tensor:
        return joint_positions(graphs, dim, directed, device)

    return _Embedder(embed, embed([pooled])[0].numpy(force=True) / math.sqrt(2), dim)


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
