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
from engine import models
from engine.inference.cliques.finding import MAX_DIM, MIN_FILL
from engine.inference.cliques.null import null_evidence
from engine.inference.cliques.search import Search
from engine.randomness import stream_key

RESAMPLES = 19  # The fewest with which p can be 0.05; it then is so in 5% of null graphs.
Model = Callable[[int, int], engine.Graph]  # Seeds of the probabilities and of the edges.


def rdpg(n: int, seed: int, draw: int) -> engine.Graph:
    return models.sample_rdpg(models.unlabeled_positions(n, seed), draw)


def blocks(
    n: int, k: int, inside: float, between: float, seed: int, draw: int, hubs: bool = False
) -> engine.Graph:
    weights = models.power_law_weights(n, seed=seed) if hubs else np.ones(n)
    sizes = [n // k] * k
    return models.sample_dcsbm(sizes, inside, between, weights=weights, clip=True, seed=draw)[0]


MODELS: dict[str, Model] = {
    "rdpg-1500": partial(rdpg, 1500),
    "sbm-400": partial(blocks, 400, 4, 0.3, 0.05),
    "dcsbm-600": partial(blocks, 600, 3, 0.08, 0.02, hubs=True),
    "sparse-2500": partial(blocks, 2500, 1, 0.004, 0.004),
}


def null_pair(model: Model, seed: int) -> list[engine.Graph]:
    return [model(seed, stream_key(seed, "snapshot", index)) for index in range(2)]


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
    pair = models.planted_pair(models.unlabeled_positions(1500, seed), "sqrt", kind, seed=seed)
    changed = engine.compare(pair.before, pair.after, method, resamples=0, seed=seed).changed
    right = np.isin(changed, pair.nodes).sum()
    return {"recall": right / len(pair.nodes), "wrong nodes": float(len(changed) - right)}


def email_recall(size: int, given: bool, seed: int) -> dict[str, Any]:
    graph, _ = engine.load_dataset("email_eu")
    nodes = np.random.default_rng(seed).choice(graph.n_nodes, size, replace=False)
    planted = models.plant_clique(graph, nodes)
    found = engine.find_clique(planted, size if given else None, 0, seed=seed).nodes
    return {"exactly found": set(found) == set(nodes)}


def checks() -> dict[str, Callable[[int], dict[str, Any]]]:
    table: dict[str, Callable[[int], dict[str, Any]]] = {}
    for name, model in MODELS.items():
        table[f"find_clique {name} free"] = partial(clique_alarm, model, None, False)
        table[f"compare {name} ase linear"] = partial(change_alarm, model, "ase", False)
    large, small = MODELS["rdpg-1500"], partial(rdpg, 300)
    table["find_clique rdpg-1500 size-16"] = partial(clique_alarm, large, 16, False)
    table["find_clique rdpg-300 reference"] = partial(clique_alarm, small, None, True)
    table["compare rdpg-1500 ase refit"] = partial(change_alarm, large, "ase", True)
    table["compare rdpg-300 gee refit"] = partial(change_alarm, small, "gee", True)
    table["compare rdpg-300 vgae linear"] = partial(change_alarm, small, "vgae", False)
    for kind in ("full", "pseudo"):
        for method in ("ase", "gee", "vgae"):
            table[f"changed {kind} {method}"] = partial(change_recall, kind, method)
    table["email 32 given"] = partial(email_recall, 32, True)
    for size in (32, 20, 16):
        table[f"email {size} free"] = partial(email_recall, size, False)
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
