"""The four situations in which structural entropy is known, or predicted, to miss the labels."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.clustering.objectives import Entropy
from engine.entropy.evaluate import Scorer
from engine.entropy.networks import Network, clustered, restricted
from engine.inference.audit.regrouping import best_merges, best_splits
from engine.partitions.rows import compact

NAMES = {
    "F1": "two strongly homophilic groups",
    "F2": "many small groups",
    "F3": "bipartite groups",
    "F4": "hubs",
}


@dataclass(frozen=True)
class FailureMode:
    name: str
    present: bool | None  # None if it takes labels to tell, and there were none.
    evidence: dict[str, float]
    text: str  # The evidence in words.


def failure_modes(scorer: Scorer, codes: Array | None, key: int) -> dict[str, FailureMode]:
    found: dict[str, tuple[bool | None, dict[str, float], str]]
    found = {mode: (None, {}, "it takes labels to tell") for mode in NAMES}
    if codes is not None:
        counted = scorer.active & (codes >= 0)
        network, classes = restricted(scorer.network, counted), compact(codes[counted])
        unit, (inside, chance) = scorer.volume * math.log(2), _shares_inside(network, classes)
        splits = best_splits(Entropy(), network, classes, 1, key)[0].cost / unit
        found["F1"] = _two_groups(int(classes.max()) + 1, inside, chance, splits)
        found["F2"] = _small_groups(classes, best_merges(Entropy(), network, classes).cost / unit)
        found["F3"] = _bipartite(inside, chance, network.weights)
    found["F4"] = _hubs(scorer)
    return {mode: FailureMode(NAMES[mode], *parts) for mode, parts in found.items()}


def _shares_inside(network: Network, classes: Array) -> tuple[float, float]:
    """Of the weight between labelled nodes, the share inside classes, and that share by chance."""
    groups = clustered(network, classes)
    owners = np.repeat(np.arange(len(groups.inner)), np.diff(groups.indptr))
    volumes = groups.inner + np.bincount(owners, groups.weights, len(groups.inner))
    total = float(volumes.sum()) or 1.0
    return float(groups.inner.sum() / total), float(((volumes / total) ** 2).sum())


def _two_groups(
    k: int, inside: float, chance: float, splits: Array
) -> tuple[bool, dict[str, float], str]:
    homophily = (inside - chance) / (1 - chance) if chance < 1 else 0.0
    evidence = {"classes": k, "homophily": homophily}
    text = f"{k:,} classes, with an adjusted homophily of {homophily:.2f}"
    if len(splits):
        evidence["best_split"] = float(splits.min())
        text += f"; the best split found changes H2 by {splits.min():+.3f} bits"
    return k == 2 and homophily >= 0.5, evidence, text


def _small_groups(classes: Array, merges: Array) -> tuple[bool, dict[str, float], str]:
    k, root = int(classes.max()) + 1, math.sqrt(len(classes))
    evidence = {"classes": k, "sqrt_n": root, "best_merge": float(merges.min())}
    text = (
        f"{k:,} classes against √n = {root:.1f}; the best merge found changes H2 by "
        f"{merges.min():+.3f} bits"
    )
    return k > root, evidence, text


def _bipartite(inside: float, chance: float, weights: Array) -> tuple[bool, dict[str, float], str]:
    edges = weights.sum() ** 2 / (2 * weights @ weights) if len(weights) else 0  # Kish's count.
    significant = (chance - inside) * math.sqrt(edges) > 3 * math.sqrt(abs(chance * (1 - chance)))
    text = f"{inside:.1%} of the edge weight lies inside classes, against {chance:.1%} by chance"
    evidence = {"inside": inside, "inside_by_chance": chance}
    return significant and inside < 0.75 * chance, evidence, text


def _hubs(scorer: Scorer) -> tuple[bool, dict[str, float], str]:
    shares, weights = scorer.network.shares[scorer.active], scorer.network.weights / scorer.volume
    mean = shares.mean()
    # Degrees vary by chance too: by the sum of a node's squared weights, if edges are rare.
    spread = math.sqrt(max(0, shares.var() - weights @ weights / len(shares))) / mean
    largest = float(shares.max() / mean)
    text = (
        f"the largest degree is {largest:.1f} times the mean, and degrees vary beyond chance by "
        f"{spread:.2f} of the mean"
    )
    evidence = {"degree_spread": float(spread), "largest_over_mean": largest}
    return bool(spread >= 0.5 and largest >= 3), evidence, text
