"""Finding a true or pseudo-clique in one graph."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch

from engine.arrays import Array, UserArray, converter_for
from engine.device.selection import resolve_device
from engine.errors import InputError, check_count, check_positive
from engine.graph.graph import Graph
from engine.inference.cliques.evidence import LEAST_SIZE
from engine.inference.cliques.null import LARGE_GRAPH, null_evidence
from engine.inference.cliques.search import Search
from engine.inference.resampling import MAX_RESAMPLES, Progress, p_value
from engine.inference.snapshots import on_same_nodes
from engine.randomness import stream_key

MAX_SIZE = 10_000
MAX_DIM = 32
MIN_FILL = 0.5


@dataclass(frozen=True)
class Clique:
    nodes: UserArray  # (size,) row numbers, sorted.
    names: Array  # (size,) their names.
    scores: UserArray  # (n,): the log likelihood ratio of each node's pairs with the set.
    p_value: float | None  # None with resamples=0.
    evidence: float  # The set's log likelihood ratio, less ln C(n, size): the test statistic.
    null_evidence: Array  # (resamples,): the same for each resampled graph.
    density: float  # The share of the set's pairs that are linked.
    expected_density: float  # The share that the background predicts.
    dim: int  # The background's rank.


def find_clique(
    graph: Any,
    size: int | None = None,
    resamples: int = 99,
    *,
    reference: Any = None,
    max_dim: int | None = None,
    min_fill: float = MIN_FILL,
    progress: Progress | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Clique:
    """The set of nodes that most exceeds the density of a low-rank background.

    Weights, directions and loops are ignored. Without `size`, it is chosen too, up to a quarter
    of the nodes. A set is always returned; `p_value` says whether it means anything. Its null is
    independent edges from the background, refitted without the graph's cliques, and each resample
    repeats the whole search. It tests "denser than a low-rank model explains", not "planted":
    real graphs have such groups.

    `reference` is a graph on the same nodes without the clique: an earlier snapshot or an
    independent one. The background is then fitted to it, and what it already has is no evidence.
    The background's rank is the number of eigenvalues above the noise, at most `max_dim`
    (default 32, or 8 above 100,000 nodes). A group that links less than `min_fill` of the pairs
    that the rest of the graph leaves unexplained counts as a community of the background.
    `progress(done, total)` is called as resamples finish.
    """
    chosen, key = resolve_device(device), stream_key(seed, "find_clique")
    resamples = check_count("resamples", resamples, 0, MAX_RESAMPLES)
    if check_positive("min_fill", min_fill) > 0.99:
        raise InputError(f"min_fill must be at most 0.99, not {min_fill!r}")
    simple, earlier = Graph(graph).simple("find_clique", keep_weights=False), None
    if reference is not None:
        earlier = Graph(reference).simple("find_clique", keep_weights=False)
        own_nodes = simple.n_nodes
        simple, earlier = on_same_nodes(simple, earlier)
        if simple.n_nodes > own_nodes:  # Nodes that only the reference has cannot be members.
            simple, earlier = (
                Graph(each.csr[:own_nodes, :own_nodes], each.names[:own_nodes])
                for each in (simple, earlier)
            )
    n = simple.n_nodes
    if n < LEAST_SIZE:
        raise InputError(f"a clique needs at least {LEAST_SIZE} nodes, and the graph has {n}")
    for name, each in (("graph", simple), ("reference graph", earlier)):
        if each is not None and not each.n_edges:
            raise InputError(f"the {name} has no edges, so there is no background to fit")
    if size is not None:
        size = check_count(f"size, for a graph of {n} nodes,", size, LEAST_SIZE, min(n, MAX_SIZE))
    if max_dim is None:
        max_dim = MAX_DIM if n <= LARGE_GRAPH else 8
    max_dim = check_count("max_dim", max_dim, 1, 256)

    if progress is not None:
        progress(0, resamples)
    search = Search(size, max_dim, min_fill, key, chosen)
    judge, best = search.run(simple, earlier)
    members = best.members
    model = judge.background_of(members) if best.dense else judge.background

    null = np.empty(resamples)
    for index, evidence in enumerate(islice(null_evidence(search, judge, best), resamples)):
        null[index] = evidence
        if progress is not None:
            progress(index + 1, resamples)

    to_user, pairs = converter_for(graph), np.triu_indices(len(members), 1)
    scores = judge.scores(members, model, best.fill)
    return Clique(
        nodes=to_user(torch.from_numpy(members)),
        names=simple.names[members],
        scores=to_user(torch.from_numpy(scores)),
        p_value=p_value(best.evidence, null),
        evidence=best.evidence,
        null_evidence=null,
        density=simple.csr[members][:, members].nnz / (2 * len(pairs[0])),
        expected_density=float(model[members].probabilities(*pairs).mean()),
        dim=len(model.signs),
    )
