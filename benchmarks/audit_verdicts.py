"""How often `audit` gives each verdict where the truth is known."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

import engine
from engine import models
from engine.arrays import Array

GRAPHS = 10


def cases(seed: int) -> Iterator[tuple[str, engine.Graph, Array]]:
    graph, labels = models.sample_sbm([150] * 4, 0.3, 0.02, seed=seed)
    yield "SBM, its labels", graph, labels
    yield "SBM, shuffled labels", graph, np.random.default_rng(seed).permutation(labels)
    random, labels = models.sample_sbm([150] * 4, 0.03, 0.03, seed=seed)
    yield "Erdős–Rényi, arbitrary labels", random, labels
    random = models.sample_sbm([60], 0.1, seed=seed)[0]
    best = engine.cluster(random, effort="high").labels
    yield "Erdős–Rényi, its own optimum", random, best


def main() -> None:
    counts: dict[tuple[str, str], Counter[str]] = {}
    for seed in range(GRAPHS):
        for name, graph, labels in cases(seed):
            found = engine.audit(graph, labels, seed=seed)
            for check, verdict in (found.verdicts | {"structure": found.structure.finding}).items():
                counts.setdefault((name, check), Counter())[verdict] += 1
    for (name, check), verdicts in counts.items():
        print(f"{name}, {check}: {dict(verdicts)}")


if __name__ == "__main__":
    main()
