"""False alarms and recall of `find_clique` and `compare`, by Monte Carlo.

python -m benchmarks.error_rates [--graphs N] [PATTERN ...] runs the checks whose names match.
"""

import argparse
import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from scipy import stats

import engine
from engine.arrays import Array
from engine.inference.clique import MAX_DIM, MIN_FILL
from engine.inference.clique_null import null_evidence
from engine.inference.clique_search import Search
from engine.models import plant_clique, planted_pair, unlabeled_positions
from engine.randomness import stream_key

RESAMPLES = 19  # The fewest with which p can be 0.05; it then is so in 5% of null graphs.
Model = Callable[[int], Array]  # From a seed to edge probabilities.


def rdpg(n: int, seed: int) -> Array:
    positions = unlabeled_positions(n, seed)
    return positions @ positions.T


def blocks(n: int, k: int, inside: float, between: float, seed: int, hubs: bool = False) -> Array:
    labels = np.arange(n) % k
    weights = np.random.default_rng(seed).pareto(1.5, n) + 1 if hubs else np.ones(n)
    weights /= weights.mean()
    return np.where(labels[:, None] == labels, inside, between) * np.outer(weights, weights)


MODELS: dict[str, Model] = {
    "rdpg-1500": partial(rdpg, 1500),
    "rdpg-300": partial(rdpg, 300),
    "sbm-400": partial(blocks, 400, 4, 0.3, 0.05),
    "dcsbm-600": partial(blocks, 600, 3, 0.08, 0.02, hubs=True),
    "sparse-2500": partial(blocks, 2500, 1, 0.004, 0.004),
}


def null_pair(model: Model, seed: int) -> list[engine.Graph]:
    chances, rng = model(seed), np.random.default_rng([seed, 1])
    uppers = (np.triu(rng.random(chances.shape, np.float32) < chances, 1) for _ in range(2))
    return [engine.Graph(upper | upper.T) for upper in uppers]


def clique_alarm(model: Model, size: int | None, referenced: bool, seed: int) -> dict[str, Any]:
    graph, reference = null_pair(model, seed)
    # The steps of `find_clique`, stopped at the first resample that rules out p ≤ 0.05.
    search = Search(size, MAX_DIM, MIN_FILL, stream_key(seed, "find_clique"), torch.device("cpu"))
    judge, best = search.run(graph, reference if referenced else None)
    null = islice(null_evidence(search, judge, best), RESAMPLES)
    return {"p ≤ 0.05": all(each < best.evidence for each in null)}


def change_alarm(model: Model, method: str, refit: bool, seed: int) -> dict[str, Any]:
    before, after = null_pair(model, seed)
    found = engine.compare(before, after, method, 2, RESAMPLES, refit=refit, seed=seed)
    return {"p ≤ 0.05": found.p_value == 1 / (RESAMPLES + 1), "any node": len(found.changed) > 0}


def change_recall(kind: str, method: str, seed: int) -> dict[str, Any]:
    pair = planted_pair(unlabeled_positions(1500, seed), "sqrt", kind, seed=seed)
    changed = engine.compare(pair.before, pair.after, method, resamples=0, seed=seed).changed
    right = np.isin(changed, pair.nodes).sum()
    return {"recall": right / len(pair.nodes), "wrong nodes": float(len(changed) - right)}


def email_recall(size: int | None, seed: int) -> dict[str, Any]:
    graph, _ = engine.load_dataset("email_eu")
    nodes = np.random.default_rng(seed).choice(graph.n_nodes, 32, replace=False)
    found = engine.find_clique(plant_clique(graph, nodes), size, 0, seed=seed).nodes
    return {"exactly found": set(found) == set(nodes)}


def checks() -> dict[str, Callable[[int], dict[str, Any]]]:
    table: dict[str, Callable[[int], dict[str, Any]]] = {}
    for name, model in MODELS.items():
        table[f"find_clique {name} free"] = partial(clique_alarm, model, None, False)
        table[f"compare {name} ase linear"] = partial(change_alarm, model, "ase", False)
    large, small = MODELS["rdpg-1500"], MODELS["rdpg-300"]
    table["find_clique rdpg-1500 size-16"] = partial(clique_alarm, large, 16, False)
    table["find_clique rdpg-300 reference"] = partial(clique_alarm, small, None, True)
    table["compare rdpg-1500 ase refit"] = partial(change_alarm, large, "ase", True)
    table["compare rdpg-300 gee refit"] = partial(change_alarm, small, "gee", True)
    table["compare rdpg-300 vgae linear"] = partial(change_alarm, small, "vgae", False)
    for kind in ("full", "pseudo"):
        for method in ("ase", "gee", "vgae"):
            table[f"changed {kind} {method}"] = partial(change_recall, kind, method)
    table["email size-32"] = partial(email_recall, 32)
    table["email free"] = partial(email_recall, None)
    return table


def summary(values: list[Any]) -> str:
    if not isinstance(values[0], bool):
        return f"mean {np.mean(values):.3f}"
    low, high = stats.binomtest(sum(values), len(values)).proportion_ci()
    return f"{sum(values)} of {len(values)} (95% interval {low:.1%} to {high:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""])
    parser.add_argument("--graphs", type=int, default=200)
    options = parser.parse_args()
    for name, check in checks().items():
        if any(re.search(pattern, name) for pattern in options.patterns):
            trials = [check(seed) for seed in range(options.graphs)]
            figures = (f"{key}: {summary([each[key] for each in trials])}" for key in trials[0])
            print(f"{name:34}", "; ".join(figures), flush=True)


if __name__ == "__main__":
    main()
