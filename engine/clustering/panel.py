"""Every clustering method behind one call."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Array, UserArray, converter_for
from engine.clustering.leiden import leiden
from engine.clustering.minimise import minimise
from engine.clustering.peers import greedy_labels, infomap_labels
from engine.clustering.search import EFFORTS, Budget
from engine.device.selection import check_device_name
from engine.entropy.evaluate import Scorer
from engine.errors import InputError, check_choice, check_count, check_positive
from engine.graph.graph import Graph
from engine.partitions.labels import labels_of
from engine.partitions.rows import by_size, compact, one_row
from engine.randomness import stream_key

ENTROPY_METHODS = ("entropy", "se_free", "se_hybrid", "se_pure")
NEED_K = ("se_hybrid", "se_pure", "spectral")
CHOOSE_K = ("se_free", "leiden_modularity", "leiden_cpm", "infomap")
METHODS = (
    *ENTROPY_METHODS,
    "spectral",
    "leiden_modularity",
    "leiden_cpm",
    "infomap",
    "greedy_modularity",
)
_PANEL_BUDGETS = {
    "default": Budget(starts=8, passes=3, generations=0, random_starts=True),
    "high": Budget(starts=8, passes=8, generations=4, random_starts=True),
}


@dataclass(frozen=True)
class Clustering:
    labels: UserArray  # (n,) from 0, the largest group first.
    entropy: float  # H2 in bits, whatever the method maximised.
    k: int  # The number of groups.
    method: str


def cluster(
    graph: Any,
    method: str = "entropy",
    k: int | None = None,
    effort: str = "default",
    *,
    alpha: float = 0.0,
    start: Any = None,
    resolution: float | None = None,
    regularised: bool = True,
    rescale: str | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Clustering:
    """Optimise one named objective, by default two-level structural entropy.

    Each objective has a scale of its own; `communities` chooses the scale from the graph.

    With `k` there are exactly k groups; only "greedy_modularity", which never joins components,
    may give more. Without it each isolated node is alone. `effort="high"` searches longer.

    The entropy methods take `start`, (n,) labels that serve as one of their starts, and `alpha`,
    which subtracts α Σ ln(V_c / n) from the objective. The Leiden methods take `resolution`.
    "spectral" and the spectral start of "se_hybrid" add the mean degree to every degree, unless
    `regularised` is False; only their eigenvectors are found on `device`.
    """
    check_choice("method", method, METHODS)
    check_choice("effort", effort, EFFORTS)
    device, key = check_device_name(device), stream_key(seed, "entropy")
    _check_options(method, k, alpha, start, resolution)
    simple = Graph(graph).rescaled(rescale).simple("Clustering")
    k = None if k is None else check_count("k", k, 1, simple.n_nodes)
    scorer = Scorer(simple)

    def spectral(count: int) -> Array:
        from engine.clustering.spectral import spectral_labels

        return spectral_labels(simple, count, stream_key(seed, "spectral"), device, regularised)

    if method in ENTROPY_METHODS:
        given = [] if start is None else [_start_labels(start, scorer, k)]
        if method == "se_hybrid" and k:
            given.append(spectral(k))
        budget = _PANEL_BUDGETS[effort] if method in NEED_K else effort
        labels = minimise(scorer, k, budget, key, alpha, given)
    elif method == "spectral" and k:
        labels = spectral(k)
    elif method == "infomap":
        labels = infomap_labels(simple, stream_key(seed, method), 10 if effort == "high" else 1)
    elif method == "greedy_modularity":
        labels = greedy_labels(simple, k)
    else:
        objective, passes = method.removeprefix("leiden_"), 10 if effort == "high" else None
        labels = leiden(simple, objective, resolution=resolution, iterations=passes, seed=seed)
    labels = by_size(labels)
    result = converter_for(graph)(labels)
    return Clustering(result, scorer.h2(labels), int(labels.max()) + 1, method)


def _check_options(method: str, k: Any, alpha: Any, start: Any, resolution: Any) -> None:
    if k is None and method in NEED_K:
        raise InputError(f"{method} needs k, the number of groups")
    if k is not None and method in CHOOSE_K:
        raise InputError(f"{method} chooses the number of groups itself, so it takes no k")
    if alpha != 0 and check_positive("alpha", alpha) > 1000:
        raise InputError(f"alpha is in bits and must be at most 1000, not {alpha!r}")
    if (alpha or start is not None) and method not in ENTROPY_METHODS:
        raise InputError(f"alpha and start are for {', '.join(ENTROPY_METHODS)}, not {method}")
    if resolution is not None and not method.startswith("leiden"):
        raise InputError(f"resolution is for the Leiden methods, not {method}")


def _start_labels(start: Any, scorer: Scorer, k: int | None) -> Array:
    labels = compact(one_row(labels_of(scorer.graph, start), scorer.graph.n_nodes) + 1)
    if k is not None and (count := len(np.unique(labels[scorer.active]))) > k:
        raise InputError(f"start has {count} groups, counting the unknown as one, but k is {k}")
    return labels
