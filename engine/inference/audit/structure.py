"""The label-free check: does the search find more here than in a random graph?"""

import itertools
import threading
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from engine.arrays import Array
from engine.clustering.objectives import Objective
from engine.clustering.search import Found, Search
from engine.entropy.evaluate import Scorer
from engine.entropy.networks import restricted
from engine.inference.audit.candidates import ROUND_OFF
from engine.inference.resampling import Progress, p_value
from engine.models.rewiring import rewire
from engine.partitions.agreement import agreement
from engine.randomness import stream_key

LEVEL = 0.001
STABLE_ARI = 0.7
_PASSES = 2
_SMALL = 3000  # Edges. One start varies much on such a graph, and several cost nothing.
# Floors under the rewirings' s.d.: outright, and as a share of their mean. The map equation often
# saves exactly 0 on all of them. CPM ignores degrees, so on Chung–Lu graphs with hubs it scored up
# to 4% above their rewirings. Both were chosen on the graphs of `benchmarks/answers_audit.py`.
_LEAST_SPREAD = {"infomap": (1e-3, 0.0), "cpm": (ROUND_OFF, 0.015)}


@dataclass(frozen=True)
class Structure:
    finding: str  # "stable", "unstable", "none", or "untested" if there were no rewirings.
    # By the same short search as on the rewired graphs: the bits saved on H1, by entropy or the
    # map equation; otherwise the objective's value.
    saving: float
    null_savings: Array  # (resamples,)
    z_score: float | None
    p_value: float | None  # (b + 1) / (B + 1)
    agreement: float  # The mean ARI between independent searches.
    null_agreement: float | None  # The same on a rewired graph.

    @property
    def beyond_chance(self) -> bool:
        return self.finding in ("stable", "unstable")


def default_resamples(n_edges: int) -> int:
    """Fewer for large graphs, on which the rewirings hardly differ."""
    return int(np.clip(4e6 // max(1, n_edges), 4, 19))


def check_structure(
    scorer: Scorer,
    objective: Objective,
    k: int | None,
    resamples: int,
    seed: int,
    progress: Progress,
) -> Structure:
    """Null: the graph is uniform among those whose nodes have as many edges of each weight.

    Weights within 10% count as equal (see `rewire`). The null is rejected if the saving beats
    every rewiring and Student's prediction bound at `LEVEL`.
    """
    key, n_edges = stream_key(seed, "structure", k or "free"), scorer.graph.n_edges
    repeats, searcher = 2 if n_edges > 500_000 else 4, Search(scorer.network)

    def examine(index: int) -> tuple[float, float]:
        """Index 0 is the graph itself."""
        own = scorer
        if index:
            own = Scorer(rewire(scorer.graph, seed=stream_key(seed, "rewiring", index)))
        on_own = replace(objective, volume=own.volume)
        network = restricted(on_own.network_of(own), own.active)
        search = Search(network, k or 1, k, objective=on_own)
        count = repeats if index < 2 else 1
        runs = [_short_search(search, n_edges, stream_key(key, index, i)) for i in range(count)]
        pairs = itertools.combinations([run.labels for run in runs], 2)
        scores = [agreement(*pair).ari.item() for pair in pairs]
        return on_own.gain(runs[0].saving), sum(scores) / max(1, len(scores))

    done, total, lock = itertools.count(1), resamples + 1, threading.Lock()
    progress(0, total)

    def task(index: int) -> tuple[float, float]:
        result = examine(index)
        with lock:
            progress(next(done), total)
        return result

    (saving, stability), *nulls = searcher.in_parallel(task, total)
    savings = np.array([each[0] for each in nulls])
    if not nulls:
        return Structure("untested", saving, savings, None, None, stability, None)
    absolute, relative = _LEAST_SPREAD.get(objective.name, (ROUND_OFF, 0))
    spread = max(savings.std(ddof=1), absolute, relative * savings.mean())
    z_score = float((saving - savings.mean()) / spread)
    bound = stdtrit(resamples - 1, 1 - LEVEL) * np.sqrt(1 + 1 / resamples)
    finding = "none"
    if z_score > bound and saving > savings.max():
        finding = "stable" if stability >= STABLE_ARI else "unstable"
    p = p_value(saving, savings)
    return Structure(finding, saving, savings, z_score, p, stability, nulls[0][1])


def _short_search(search: Search, n_edges: int, key: int) -> Found:
    starts = range(4 if n_edges < _SMALL else 1)
    tries = (search.score(search.start(index, _PASSES, stream_key(key, index))) for index in starts)
    return max(tries, key=lambda found: found.saving)
