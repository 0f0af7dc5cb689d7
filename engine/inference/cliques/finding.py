"""Finding cliques and other dense groups in one graph."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.arrays import Array, UserArray, converter_for
from engine.device.selection import choose_gpu
from engine.errors import InputError, check_count, check_positive
from engine.graph.collection import on_shared_nodes
from engine.graph.graph import Graph
from engine.inference.cliques.search import LEAST_SIZE, MAX_SIZE, Ranked, Search
from engine.inference.cliques.settings import SETTINGS
from engine.inference.resampling import MAX_RESAMPLES, Progress, p_value
from engine.models.rewiring import rewire
from engine.randomness import stream_key

MAX_TOP = 1000


@dataclass(frozen=True)
class DenseGroup:
    nodes: UserArray  # (size,) row numbers, sorted.
    names: Array  # (size,) their names.
    kind: str  # "strangers", if only the group's own links tie its members, or "natural".
    evidence: float  # The log likelihood ratio against the background, less ln C(n, size).
    p_value: float | None  # 1 for a natural group, which the null allows. None with resamples=0.
    density: float  # The share of the group's pairs that are linked.
    expected_density: float  # The share that the background predicts.
    relatedness: float  # From about 0, for members picked at random, to 1.5.


@dataclass(frozen=True)
class Clique(DenseGroup):
    """The first group, with the whole list."""

    groups: tuple[DenseGroup, ...] = field(repr=False)
    scores: UserArray = field(repr=False)  # (n,) each node's log likelihood ratio with the first.
    null_evidence: Array = field(repr=False)  # The best evidence of strangers in each rewiring.
    dim: int  # The background's rank.


def find_clique(
    graph: Any,
    size: int | None = None,
    resamples: int | None = None,
    *,
    top: int = 10,
    reference: Any = None,
    max_dim: int | None = None,
    min_fill: float | None = None,
    progress: Progress | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Clique:
    """Up to `top` groups that are denser than the rest of the graph explains, best first.

    Each group is "natural", if its members are related apart from its own links, or "strangers".
    The null allows communities and triangles, so only a group of strangers can have a small
    p-value, as a planted one has. Those with p ≤ 0.05 come first, and otherwise groups are in
    order of evidence. At least one is returned. Weights, directions and loops are ignored.

    Without `size`, groups have up to half of the nodes. They link at least about `min_fill`
    of the pairs that the background leaves unlinked: by default 0.1, rising to 0.5 in a dense
    graph. The background knows degrees and, in a dense graph, up to `max_dim` eigenvectors (32).
    `reference` is a graph on the same nodes without the group: the background is then fitted to
    it, and what it already has is no evidence.

    The p-value needs no resampling. With `resamples`, the search is also repeated on so many
    rewired graphs, and the larger p-value is given; `progress(done, total)` follows them, and 0
    leaves the p-value out. The search is deterministic, and runs on the CPU for any `device`.
    """
    choose_gpu(device, cpu_seconds=0)  # A card that was asked for by name must exist.
    key, top = stream_key(seed, "find_clique"), check_count("top", top, 1, MAX_TOP)
    count = 0 if resamples is None else check_count("resamples", resamples, 0, MAX_RESAMPLES)
    max_dim = check_count("max_dim", 32 if max_dim is None else max_dim, 1, 256)
    if min_fill is not None and check_positive("min_fill", min_fill) > 0.99:
        raise InputError(f"min_fill must be at most 0.99, not {min_fill!r}")
    simple, earlier = _checked(graph, reference)
    if min_fill is None:
        min_fill = min(max(SETTINGS.min_fill, SETTINGS.min_fill_per_density * simple.density), 0.5)
    if size is not None:
        n = simple.n_nodes
        size = check_count(f"size, for a graph of {n} nodes,", size, LEAST_SIZE, min(n, MAX_SIZE))

    report = progress or (lambda done, total: None)
    report(0, count)
    search = Search(simple, earlier, size, max_dim, min_fill)
    first, *rest = search.run(top)
    null = np.empty(count)
    for index in range(count):
        rewired = _rewired(simple, earlier, stream_key(key, index))
        found = Search(rewired, earlier, size, max_dim, min_fill).run(1)
        strangers = (each.group.evidence for each in found if not each.natural)
        null[index] = max(strangers, default=-np.inf)
        report(index + 1, count)

    to_user = converter_for(graph)

    def described(ranked: Ranked) -> DenseGroup:
        members, evidence = ranked.group.members.astype(np.int64), ranked.group.evidence
        return DenseGroup(
            nodes=to_user(members),
            names=simple.names[members],
            kind="natural" if ranked.natural else "strangers",
            evidence=evidence,
            p_value=None if resamples == 0 else max(ranked.p_value, p_value(evidence, null) or 0),
            density=ranked.group.edges / (len(members) * (len(members) - 1) / 2),
            expected_density=search.expected_density(members, search.background_of(members)),
            relatedness=ranked.relatedness,
        )

    listed = [first, *(each for each in rest if each.group.evidence > 0)][:top]
    groups, background = tuple(map(described, listed)), search.background_of(first.group.members)
    return Clique(
        **vars(groups[0]),
        groups=groups,
        scores=to_user(search.node_ratios(first.group, background)),
        null_evidence=null,
        dim=len(background.signs),
    )


def _checked(graph: Any, reference: Any) -> tuple[Graph, Graph | None]:
    simple, earlier = Graph(graph).simple("find_clique", keep_weights=False), None
    if reference is not None:
        earlier = Graph(reference).simple("find_clique", keep_weights=False)
        own_nodes = simple.n_nodes
        simple, earlier = on_shared_nodes([simple, earlier], ["the graph", "the reference"])
        if simple.n_nodes > own_nodes:  # Nodes that only the reference has cannot be members.
            simple, earlier = (
                Graph(each.csr[:own_nodes, :own_nodes], each.names[:own_nodes])
                for each in (simple, earlier)
            )
    if (n := simple.n_nodes) < LEAST_SIZE:
        raise InputError(f"a clique needs at least {LEAST_SIZE} nodes, and the graph has {n}")
    for name, each in (("graph", simple), ("reference graph", earlier)):
        if each is not None and not each.n_edges:
            raise InputError(f"the {name} has no edges, so there is no background to fit")
    return simple, earlier


def _rewired(graph: Graph, earlier: Graph | None, key: int) -> Graph:
    """A random graph with the same degrees, which keeps any edges that `earlier` has too."""
    if earlier is None:
        return rewire(graph, seed=key)
    old = graph.csr.multiply(earlier.csr)
    return Graph(old.maximum(rewire(graph.csr - old, seed=key).csr))
