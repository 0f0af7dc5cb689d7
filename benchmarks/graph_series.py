"""Made-up series of graphs: stationary ones of many kinds, and ones with a known change."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import null_graphs
from engine.arrays import Array
from engine.randomness import generator

N_NODES = 120
_FIRST, _SECOND = np.triu_indices(N_NODES, 1)
Series = Callable[[int, int], list[Any]]  # A seed and a length.


def graph_of(weights: Array) -> sparse.csr_array:
    """From one weight for each pair."""
    matrix = np.zeros((N_NODES, N_NODES))
    matrix[_FIRST, _SECOND] = matrix[_SECOND, _FIRST] = weights
    return sparse.csr_array(matrix)


def blocks(inside: float = 0.2, between: float = 0.04) -> Array:
    return np.where(_FIRST % 3 == _SECOND % 3, inside, between)


def independent(kind: null_graphs.Kind, seed: int, m: int) -> list[Any]:
    return [kind(seed, draw) for draw in range(m)]


def lasting_links(chances: list[Array], keep: Any, rng: np.random.Generator) -> Iterator[Array]:
    """At each step a pair keeps its state with probability `keep`, and is otherwise redrawn."""
    state = rng.random(len(_FIRST)) < chances[0]
    for each in chances:
        fresh = rng.random(len(_FIRST)) < each
        yield (state := np.where(rng.random(len(_FIRST)) < keep, state, fresh))


def markov(keep: float | None, seed: int, m: int) -> list[Any]:
    """With `keep` None, each pair has its own, between 0 and 1."""
    rng = generator(seed, "markov")
    keeps = rng.random(len(_FIRST)) if keep is None else keep
    return [*map(graph_of, lasting_links([blocks()] * m, keeps, rng))]


def _autoregressive(rho: float, shape: tuple[int, int], rng: np.random.Generator) -> Array:
    values = rng.standard_normal(shape)
    for time in range(1, len(values)):
        values[time] = rho * values[time - 1] + np.sqrt(1 - rho**2) * values[time]
    return values


def activity(rho: float, sources: int, seed: int, m: int) -> list[Any]:
    """Counts whose rates follow hidden AR(1) series: one for all nodes, one a block or a node."""
    rng = generator(seed, "activity")
    levels = np.exp(0.25 * _autoregressive(rho, (m, sources), rng))
    rates = blocks() * levels[:, _FIRST % sources] * levels[:, _SECOND % sources]
    return [*map(graph_of, rng.poisson(rates))]


def overlapping(seed: int, m: int) -> list[Any]:
    """Each window shares three quarters of its contacts with the next."""
    counts = generator(seed, "overlapping").poisson(blocks() / 2, (m + 3, len(_FIRST)))
    return [graph_of(counts[time : time + 4].sum(0)) for time in range(m)]


def meetings(seed: int, m: int) -> list[Any]:
    """Cliques of 3 to 12 that each last a geometric time, of mean 2."""
    rng, counts = generator(seed, "meetings"), np.zeros((m + 10, len(_FIRST)))
    for start in rng.integers(m + 10, size=8 * (m + 10)):
        present = rng.permutation(N_NODES) < rng.integers(3, 13)
        counts[start : start + rng.geometric(0.5)] += present[_FIRST] & present[_SECOND]
    return [*map(graph_of, counts[10:])]


def with_nights(series: Series, seed: int, m: int) -> list[Any]:
    """Three days of m / 3 snapshots, between which the series runs on unseen."""
    day = m // 3
    graphs = series(seed, 5 * day)
    return [graph * (time // day % 2 == 0) for time, graph in enumerate(graphs)]


STATIONARY: dict[str, Series] = {
    **{
        f"independent, {name}": partial(independent, kind)
        for name, kind in (null_graphs.KINDS | null_graphs.WEIGHTED_KINDS).items()
    },
    "links last, with probability 0.5": partial(markov, 0.5),
    "links last, with probability 0.9": partial(markov, 0.9),
    "links last, each with its own probability": partial(markov, None),
    "overall activity is AR(1), 0.8": partial(activity, 0.8, 1),
    "each block's activity is AR(1), 0.9": partial(activity, 0.9, 3),
    "each node's activity is AR(1), 0.7": partial(activity, 0.7, N_NODES),
    "overlapping windows": overlapping,
    "meetings that last": meetings,
    "links last, 0.8, with nights": partial(with_nights, partial(markov, 0.8)),
    "overall activity, 0.8, with nights": partial(with_nights, partial(activity, 0.8, 1)),
}


def clique(size: int) -> Array:
    """The blocks, with the first `size` nodes linked 70% of the time."""
    return np.where(size > _SECOND, 0.7, blocks())


def changing(regimes: list[tuple[int, Array]], keep: float, seed: int) -> list[Any]:
    """Each regime has a length and its pairs' chances. All pairs are redrawn as one starts."""
    rng = generator(seed, "changing")
    runs = (lasting_links([chances] * length, keep, rng) for length, chances in regimes)
    return [graph_of(links) for run in runs for links in run]


def thinned(graph: Any, size: int, start: int, m: int, seed: int) -> tuple[list[Any], Array]:
    """Snapshots that each keep 70% of the edges, with a clique from `start`; and its members."""
    rng = generator(seed, "thinned")
    members = rng.choice(graph.shape[0], size, replace=False)
    pairs = np.repeat(members, size), np.tile(members, size)
    planted = graph.maximum(sparse.csr_array((np.ones(size * size), pairs), graph.shape))
    graphs = []
    for time in range(m):
        upper = sparse.triu(planted if time >= start else graph, 1, "csr").astype(np.float32)
        upper.data *= rng.random(upper.nnz) < 0.7
        graphs.append(upper + upper.T)
    return graphs, members
