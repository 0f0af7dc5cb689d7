"""Every graph's embedding, in one space."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.device.selection import check_fits
from engine.embedding.encoder import gee
from engine.embedding.methods import BUILT_IN, check_method_name, embedder
from engine.embedding.omnibus import omnibus
from engine.embedding.spectral import ase
from engine.errors import InputError, check_count
from engine.graph.graph import Graph
from engine.linalg.alignment import procrustes


def shared_positions(
    graphs: Sequence[Graph], method: Any, dim: int | None, seed: int, device: str
) -> list[Array]:
    """(n, d) for each graph. No graph is singled out, which keeps a permutation test exact.

    GEE uses the mean graph's classes. Other methods but the omnibus embed each graph alone, with
    one seed, and are rotated onto their embedding of the mean graph.
    """
    n, name = graphs[0].n_nodes, method if isinstance(method, str) else None
    if name is not None:
        check_method_name(name, ("omnibus", *BUILT_IN))
    if dim is not None:
        dim = check_count(f"dim, for graphs of {n} nodes,", dim, 1, n)
        check_fits("embedding every graph", 20 * len(graphs) * n * dim)
    if name == "omnibus":
        joint = omnibus(list(graphs), dim, device=device)
        sides = [side for side in (joint.positions, joint.in_positions) if side is not None]
        return list(np.concatenate(sides, 2))
    embed = embedder(method)
    mean = Graph(sum((graph.csr for graph in graphs[1:]), graphs[0].csr) / len(graphs))
    if dim is None and embed.needs_dim:
        dim = ase(mean, device=device).dim
    elif dim is not None and not embed.takes_dim:
        raise InputError(f"the embedding {embed.name} takes no dim; set its own dimension")
    if name == "gee":
        labels = gee(mean, k=dim, seed=seed, device=device).labels
        return list(gee(list(graphs), labels, device=device).positions)
    reference, aligned = embed(mean, dim, seed, device), []
    for graph in graphs:
        positions = embed(graph, dim, seed, device)
        rotation = procrustes(positions, reference, device="cpu").rotation
        aligned.append(positions @ rotation[: positions.shape[1]])
    width = max(each.shape[1] for each in aligned)
    return [np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in aligned]
