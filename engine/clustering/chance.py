"""Whether a graph divides better than random graphs of its degrees, as cheaply as can be told."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import rel_entr, stdtrit

from engine.arrays import Array
from engine.clustering.modularity import Mixing, maximise_modularity, mixing_of
from engine.entropy.evaluate import Scorer
from engine.graph.graph import Graph
from engine.models.rewiring import rewire
from engine.partitions.agreement import shannon_entropy
from engine.randomness import generator, stream_key


class ChanceSettings(NamedTuple):
    """`benchmarks/answers_communities.py` measures the false alarms that these give."""

    level: float = 0.01  # Of each of the two tests.
    # Rewirings of a large graph hardly differ, so a few do; but then a gain must be of some size.
    rewired_edges: int = 50_000
    rewirings: tuple[int, int] = (5, 12)
    least_gain: float = 0.02  # As a share of their modularity.
    # A dense graph, or one with few edges of each weight, stays much as it was when rewired. Past
    # this share of the weight left in place, the weights are shuffled too.
    unmoved: float = 0.3


SETTINGS = ChanceSettings()


def beyond_chance(
    scorer: Scorer, labels: Array, mixing: Mixing, modularity: float, key: int
) -> bool:
    """`labels`, with their `mixing`, and the graph's `modularity` each come from one pass."""
    if _too_good_for_chance(scorer, labels, mixing):
        return True
    graph, nulls = scorer.graph, []
    count = int(np.clip(SETTINGS.rewired_edges // graph.n_edges, *SETTINGS.rewirings))
    for index in range(count):
        rewired = rewire(graph, seed=stream_key(key, "rewiring", index))
        if (
            graph.weighted
            and graph.csr.minimum(rewired.csr).sum() > SETTINGS.unmoved * scorer.volume
        ):
            rewired = _with_shuffled_weights(rewired, stream_key(key, "weights", index))
        network = Scorer(rewired).network
        # The graph itself has two tries as well.
        tries = (maximise_modularity(network, 1.0, stream_key(key, index, each)) for each in "ab")
        nulls.append(max(mixing_of(network, found).modularity for found in tries))
    # Student's prediction bound for one more random graph.
    spread = stdtrit(count - 1, 1 - SETTINGS.level) * np.std(nulls, ddof=1) * np.sqrt(1 + 1 / count)
    needed = np.mean(nulls) + max(spread, SETTINGS.least_gain * np.mean(nulls))
    return bool(max(modularity, mixing.modularity) > needed)


def _with_shuffled_weights(graph: Graph, key: int) -> Graph:
    """Each weight is a product of its ends' effects and a residual; the residuals change places."""
    upper, matrix = sparse.triu(graph.csr, format="coo"), graph.csr
    logs = sparse.csr_array(
        (np.log(matrix.data, dtype=float), matrix.indices, matrix.indptr), matrix.shape
    )
    mean, degrees = logs.data.mean(), np.diff(matrix.indptr)
    effects = (logs.sum(1) - mean * degrees) / (degrees + 1)  # Shrunk, where edges are few.
    fitted = mean + effects[upper.row] + effects[upper.col]
    shuffled = fitted + generator(key).permutation(np.log(upper.data) - fitted)
    half = sparse.csr_array((np.exp(shuffled - shuffled.max()), upper.coords), matrix.shape)
    return Graph(half + half.T)


def _too_good_for_chance(scorer: Scorer, labels: Array, mixing: Mixing) -> bool:
    """Chernoff's bound on so much weight falling inside, times the partitions of these sizes."""
    weights, (inside, chance) = scorer.network.weights, np.clip(mixing, 0, 1)
    edges = weights.sum() ** 2 / (2 * weights @ weights)  # Kish's effective count.
    surprise = edges * (rel_entr(inside, chance) + rel_entr(1 - inside, 1 - chance))
    choices = scorer.active.sum() * shannon_entropy(labels[scorer.active]) * np.log(2)
    return bool(surprise - choices > -np.log(SETTINGS.level))
