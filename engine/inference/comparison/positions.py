"""Two graphs' embeddings, aligned only by maps that leave each graph's model as it is."""

from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Array
from engine.embedding.encoder import gee
from engine.embedding.methods import Embedder
from engine.embedding.spectral import ase
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.linalg.alignment import procrustes
from engine.partitions.labels import UNKNOWN, encode_labels


class Positions(NamedTuple):
    before: Array  # (n, width)
    after: Array
    dim: int


def ase_positions(first: Graph, second: Graph, dim: int | None, device: str) -> Positions:
    """Columns of positive eigenvalues, then of negative ones; or out- and then in-positions.

    A rotation across signs would turn communities into their opposite, and separate ones for the
    two ends of a link would turn a graph into its reverse.
    """
    found = ase([first, second], dim, device=device)
    if found.in_positions is not None:
        before, after = np.concatenate([found.positions, found.in_positions], 1)
        before, after = (np.hstack(np.split(each, 2)) for each in (_onto(before, after), after))
        return Positions(before, after, found.dim)
    befores, afters = [], []
    for chosen in found.eigenvalues >= 0, found.eigenvalues < 0:
        if width := chosen.sum(1).max():
            before, after = (
                np.pad(positions[:, columns], ((0, 0), (0, width - columns.sum())))
                for positions, columns in zip(found.positions, chosen, strict=True)
            )
            befores.append(_onto(before, after))
            afters.append(after)
    return Positions(np.hstack(befores), np.hstack(afters), found.dim)


def gee_positions(
    first: Graph, second: Graph, dim: int | None, labels: Array | None, key: int, device: str
) -> Positions:
    """By links out and, if directed, links in. A column is a class, so nothing is rotated."""
    if labels is None:
        dim = dim or ase([first, second], device=device).dim
        labels = gee(Graph(first.csr + second.csr), k=dim, seed=key, device=device).labels
        dim = None  # A class may have come out empty.
    sides = [[first, second]]
    if first.directed or second.directed:
        sides.append([Graph(first.csr.T), Graph(second.csr.T)])
    found = [gee(graphs, labels, dim, device=device) for graphs in sides]
    before, after = np.concatenate([each.positions for each in found], 2)
    return Positions(before, after, len(found[0].classes))


def vgae_positions(
    first: Graph, second: Graph, dim: int | None, epochs: int, key: int, device: str
) -> Positions:
    from engine.embedding.autoencoder import vgae

    graphs = [each.simple("the VGAE", keep_weights=False) for each in (first, second)]
    dim = dim or ase(graphs, device=device).dim
    # One seed for both, so that training noise cancels from the distance.
    before, after = (vgae(each, dim, epochs, seed=key, device=device).positions for each in graphs)
    return Positions(_onto(before, after), after.astype(float), dim)


def other_positions(
    first: Graph, second: Graph, embed: Embedder, dim: int | None, key: int, device: str
) -> Positions:
    """Of an embedding whose model is unknown, so that any rotation is allowed."""
    if dim is not None and not embed.takes_dim:
        raise InputError(f"the embedding {embed.name} takes no dim; set its dimension in it")
    if dim is None and embed.needs_dim:
        dim = ase([first, second], device=device).dim
    # One seed for both, so that the method's own randomness cancels from the distance.
    found = [embed(each, dim, key, device) for each in (first, second)]
    width = max(each.shape[1] for each in found)
    before, after = (np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in found)
    return Positions(_onto(before, after), after, dim if dim and embed.built_in else width)


def padded_codes(labels: Any, n_labelled: int, n_nodes: int) -> Array:
    """The nodes that only the second graph has are unlabelled."""
    codes = encode_labels(labels, n_labelled)[0]
    if codes.ndim != 1:
        raise InputError(f"one set of labels serves both graphs, not shape {codes.shape}")
    return np.pad(codes, (0, n_nodes - n_labelled), constant_values=UNKNOWN)


def _onto(before: Array, after: Array) -> Array:
    return before @ procrustes(before, after, device="cpu").rotation
