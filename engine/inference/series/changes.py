"""When did a series of graphs change, and at which nodes?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.device.selection import check_device_name, check_fits
from engine.errors import InputError, check_count
from engine.graph.collection import first_named
from engine.graph.series import MAX_SNAPSHOTS, Snapshots
from engine.inference.populations.design import Design
from engine.inference.populations.grams import plane
from engine.inference.populations.groups import check_level
from engine.inference.populations.nodes import NodeTests, node_tests
from engine.inference.populations.profiles import Profiles, checked_graphs, profiles_of
from engine.inference.resampling import Progress, gated_q_values
from engine.inference.series.lags import inflation, strength, without_gaps
from engine.inference.series.outliers import anomaly_p_values
from engine.inference.series.segmentation import steps_of
from engine.inference.series.settings import SETTINGS
from engine.inference.series.views import views_of
from engine.randomness import generator, stream_key

_MOST_RESAMPLES = 99_999  # A stretch keeps about 1,100 statistics for each.


@dataclass(frozen=True)
class ChangePoints:
    """Snapshots are numbered by their place among those given, empty ones included."""

    points: Array  # (k,) the first snapshot of each new regime, in order of time.
    p_values: Array  # (k,) corrected for the search over all times.
    strengths: Array  # (k,) variance between the two sides over that within them; 1 is chance.
    changed: list[Array]  # For each point, the rows with q_values ≤ fdr, the strongest first.
    rankings: Array  # (k, n) all the rows in that order.
    q_values: Array  # (k, n)
    effect_sizes: Array  # (k, n) the share of a node's variation that lies between the sides.
    sides: list[tuple[Array, Array]]  # For each point, the snapshots on which nodes were tested.
    doubtful: Array  # Steps that the slow swings of a correlated series could explain.
    anomalies: Array  # One-off snapshots, which belong to no regime.
    anomaly_p_values: Array
    regimes: Array  # (m,) numbered from 0; −1 for an anomalous or empty snapshot.
    distances: Array  # (m, m) between the snapshots scaled to length 1; NaN for an empty one.
    mirror: Array  # (m, 2) the snapshots in a plane, at about those distances.
    names: Array  # (n,) every row's name.


def change_points(
    graphs: Any,
    *,
    level: float = 0.05,
    fdr: float = 0.05,
    method: Any = None,
    dim: int | None = None,
    resamples: int = 999,
    rescale: str | None = None,
    progress: Progress | None = None,
    seed: int = 0,
    device: str = "auto",
) -> ChangePoints:
    """The lasting changes in a series of graphs, the nodes behind each, and one-off anomalies.

    `graphs` is what `read_snapshots` returns, a list, or an (m, n, n) stack, in order of time.
    Named nodes are matched by name, and a graph without links is a gap. The null is a stationary
    series, whose snapshots may be correlated; `level` is the chance of any false change in it.
    A change is a step that lasts three snapshots or more. Its nodes are named at false-discovery
    rate `fdr`.

    `method`, `dim` and `rescale` are as for `compare_groups`. `progress(done, total)` counts nodes
    as the snapshots are compared, and then changes as their nodes are tested.
    """
    resamples = check_count("resamples", resamples, 1, _MOST_RESAMPLES)
    check_level("level", level, resamples, tests=round(1 / SETTINGS.reflection_share))
    check_level("fdr", fdr, _MOST_RESAMPLES)
    check_device_name(device)
    key = stream_key(seed, "change_points")
    given = checked_graphs(graphs.graphs if isinstance(graphs, Snapshots) else graphs)
    windows = graphs.windows if isinstance(graphs, Snapshots) else np.arange(len(given))
    filled = np.flatnonzero([graph.csr.nnz for graph in given])
    _check_length(len(filled), level)
    profiles = profiles_of([given[at] for at in filled], rescale, method, dim, seed, device)
    views = views_of(profiles, method is None, key, device, progress)
    distances, mirror = np.full((len(given),) * 2, np.nan), np.full((len(given), 2), np.nan)
    distances[np.ix_(filled, filled)], mirror[filled] = np.sqrt(views[0]), plane(views[0])

    oddness = anomaly_p_values(views)
    usual = np.flatnonzero(oddness > level)
    kept = filled[usual]
    views = np.stack([without_gaps(each[np.ix_(usual, usual)], windows[kept]) for each in views])
    steps = steps_of(views, level, resamples, key)
    found = dict(zip(steps.points, steps.p_values, strict=True))
    cuts, regimes = np.array([0, *found, len(kept)]), np.full(len(given), -1)
    regimes[kept] = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))

    shape = len(found), given[0].n_nodes
    q_values, effects, strengths = np.empty(shape), np.empty(shape), np.empty(len(found))
    rankings, sides = np.empty(shape, int), []
    for place, (cut, p_value) in enumerate(found.items()):
        start = max(cuts[place], cut - SETTINGS.node_snapshots)
        near = slice(start, min(cuts[place + 2], cut + SETTINGS.node_snapshots))
        squares, own = views[0, near, near], [profiles[at] for at in usual[near]]
        nodes = _nodes_behind(own, squares, cut - start, fdr, stream_key(key, cut), device)
        q_values[place] = gated_q_values(nodes.p_values, p_value, resamples)
        effects[place], rankings[place] = (
            nodes.effects,
            np.lexsort([-nodes.effects, q_values[place]]),
        )
        strengths[place] = max(strength(each[near, near], cut - start) for each in views)
        sides.append((kept[start:cut], kept[cut : near.stop]))
        if progress is not None:
            progress(place + 1, len(found))
    return ChangePoints(
        points=kept[cuts[1:-1]],
        p_values=steps.p_values,
        strengths=strengths,
        changed=[rows[: (q <= fdr).sum()] for rows, q in zip(rankings, q_values, strict=True)],
        rankings=rankings,
        q_values=q_values,
        effect_sizes=effects,
        sides=sides,
        doubtful=kept[steps.doubtful],
        anomalies=filled[oddness <= level],
        anomaly_p_values=oddness[oddness <= level],
        regimes=regimes,
        distances=distances,
        mirror=mirror,
        names=first_named(given).names,
    )


def _check_length(m: int, level: float) -> None:
    needed = SETTINGS.fewest_snapshots
    while needed / 2 ** (needed - 2) > level:  # About the least p-value that reflections give.
        needed += 1
    if m < needed:
        raise InputError(
            f"{m} snapshots with links are too few to tell a change from a drift at the level "
            f"{level:g}, which takes {needed}; use shorter windows, or compare for a single pair"
        )
    if m > MAX_SNAPSHOTS:
        raise InputError(f"{m:,} snapshots are over the limit of {MAX_SNAPSHOTS:,}; merge some")
    check_fits(f"comparing {m:,} snapshots", 100 * m * m)


def _nodes_behind(
    profiles: Profiles, squares: Array, cut: int, fdr: float, key: int, device: str
) -> NodeTests:
    design = Design.of(np.arange(len(profiles)) >= cut, None, len(profiles))
    contrasts = design.contrasts(max(SETTINGS.node_resamples, int(10 / fdr) - 1), generator(key))
    return node_tests(profiles, contrasts, design.residuals, device, inflation(squares, cut))
