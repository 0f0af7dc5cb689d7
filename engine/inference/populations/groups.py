"""Do groups of graphs differ, and at which nodes?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.device.selection import check_device_name, check_fits
from engine.errors import InputError, check_count, check_positive
from engine.graph.collection import first_named
from engine.inference.populations.design import Design
from engine.inference.populations.grams import gram_of, plane, squared_distances
from engine.inference.populations.nodes import between_groups, node_tests
from engine.inference.populations.profiles import checked_graphs, profiles_of, strengths
from engine.inference.resampling import (
    MAX_RESAMPLES,
    Progress,
    gated_q_values,
    p_value,
    standard_scores,
)
from engine.randomness import generator


@dataclass(frozen=True)
class GroupComparison:
    p_value: float
    effect_size: float  # R²: the share of the graphs' variation that lies between the groups.
    chance_effect_size: float  # Its mean over the relabellings.
    changed: Array  # Sorted row numbers of the nodes with q_values ≤ fdr.
    q_values: Array  # (n,)
    effect_sizes: Array  # (n,) each node's R².
    ranking: Array  # (n,) row numbers, the strongest evidence first.
    names: Array  # (n,) every row's name.
    distances: Array  # (m, m) Frobenius distances between the graphs, as they were compared.
    points: Array  # (m, 2) the graphs in a plane, at about those distances.
    groups: Array  # (K,) the groups' names, in order of first appearance.
    labels: Array  # (m,) each graph's place in `groups`.
    shuffled: str  # "graphs", "within subjects" or "subjects".
    statistic: float  # Standard deviations beyond the relabellings.
    null_statistics: Array  # (resamples,)


def compare_groups(
    graphs: Any,
    groups: Any,
    *,
    subjects: Any = None,
    method: Any = None,
    dim: int | None = None,
    resamples: int = 999,
    fdr: float = 0.05,
    rescale: str | None = None,
    progress: Progress | None = None,
    seed: int = 0,
    device: str = "auto",
) -> GroupComparison:
    """Whether two or more groups of graphs differ by more than the graphs of one group do.

    `graphs` is a list or an (m, n, n) stack, and `groups` names each one's group. Named nodes are
    matched by name. The null is that the labels could be shuffled, so the test is exact whatever
    the dependence inside a graph. With `subjects`, labels are shuffled within each subject or, if
    no subject is in two groups, among whole subjects. `changed` holds the nodes that differ, at
    false-discovery rate `fdr`; graphs too few to reach that level are refused.

    Nodes are compared by their links, with heavy weights damped unless `rescale` is given. With a
    `method` ("omnibus", another built-in embedding, a function or an estimator), they are compared
    by their positions in `dim` dimensions. `progress(done, total)` counts nodes.
    """
    resamples = check_count("resamples", resamples, 1, MAX_RESAMPLES)
    check_level("fdr", fdr, resamples)
    check_device_name(device)
    rng = generator(seed, "compare_groups")
    graphs = checked_graphs(graphs)
    m, design = len(graphs), Design.of(groups, subjects, len(graphs))
    if (least := design.least_p_value) > fdr * (1 + 1e-9):
        sizes = " and ".join(map(str, np.bincount(design.labels)))
        raise InputError(
            f"groups of {sizes} are too few for the level {fdr:g}: shuffling {design.shuffled} "
            f"cannot give a p-value below {least:.3g}; add graphs, or raise fdr"
        )
    check_fits(f"{resamples:,} resamples", 8 * m * resamples * (3 * len(design.groups) + 3))
    profiles = profiles_of(graphs, rescale, method, dim, seed, device)
    contrasts, residuals = design.contrasts(resamples, rng), design.residuals
    nodes = node_tests(profiles, contrasts, residuals, device, progress=progress)

    squares = squared_distances(nodes.gram)
    views = [-squares / 2]
    if method is None:  # A slight change in many links shows sooner in their sums.
        totals = strengths(profiles)
        views += [gram_of(totals), gram_of(totals.sum(1, keepdims=True))]
    variation = np.array([(view * residuals).sum() for view in views])
    varies = variation > 1e-12 * np.array([abs(view).max() for view in views])
    shares = (
        between_groups(np.stack(views), contrasts) / np.where(varies, variation, np.inf)[:, None]
    )
    combined = standard_scores(np.vstack([shares, nodes.largest])).max(0)
    overall = p_value(combined[0], combined[1:]) or 1.0
    q_values = gated_q_values(nodes.p_values, overall, resamples)
    return GroupComparison(
        p_value=overall,
        effect_size=float(shares[0, 0]),
        chance_effect_size=float(shares[0, 1:].mean()),
        changed=np.flatnonzero(q_values <= fdr),
        q_values=q_values,
        effect_sizes=nodes.effects,
        ranking=np.lexsort([-nodes.effects, q_values]),
        names=first_named(graphs).names,
        distances=np.sqrt(squares),
        points=plane(squares),
        groups=design.groups,
        labels=design.labels[design.units],
        shuffled=design.shuffled,
        statistic=float(combined[0]),
        null_statistics=combined[1:],
    )


def check_level(name: str, level: float, resamples: int, tests: int = 1) -> None:
    """The level is shared among so many `tests`."""
    if check_positive(name, level) >= 1:
        raise InputError(f"{name} must be below 1, not {level!r}")
    if level * (resamples + 1) < tests:
        raise InputError(
            f"{resamples:,} resamples are too few for {name}={level:g}; "
            f"use {int(np.ceil(tests / level)) - 1:,} or more"
        )
