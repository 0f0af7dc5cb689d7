"""Are a group's members strangers, and could chance or a natural group have looked like it?

Take away a group's own links. If its members were picked at random, each is then like any other
node: no closer to the rest of the group, and with as many links elsewhere. The members of a
natural group share neighbours, or spend their links on each other, or are all hubs, or gather
round a few of their number.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from engine import _kernels as kernels
from engine.arrays import Array
from engine.inference import LEVEL
from engine.inference.cliques.settings import SETTINGS

_RANDOM_VARIANCE = 1 / 12  # Of a rank between 0 and 1.
_PRIOR_MEMBERS = 4  # A group's own variance is shrunk toward that, as if by so many more members.


class Relatedness(NamedTuple):
    """One entry for each group."""

    values: Array  # From about 0 for a random set to 1.5.
    variances: Array  # Of the members' contributions, whose mean is the value.
    sizes: Array

    @property
    def natural(self) -> Array:
        spread = np.sqrt(_RANDOM_VARIANCE / self.sizes + SETTINGS.rank_slack**2)
        return self.values > SETTINGS.natural_sds * spread


def measure_relatedness(
    indptr: Array, indices: Array, by_degree: Array, groups: Sequence[Array]
) -> Relatedness:
    """The sum of three departures from a random set: closeness, degree and uneven inside links."""
    degrees, sizes = np.diff(indptr), np.array([len(members) for members in groups])
    count, offsets = min(len(degrees), SETTINGS.panel), np.append(0, sizes.cumsum())
    places = ((np.arange(count) + 0.5) * len(degrees) / count).astype(int)
    panel = by_degree[places]
    members = np.concatenate(groups)
    ties = kernels.inference.measure_ties(indptr, indices, offsets, members, panel)

    def sums(values: Array) -> Array:
        return np.add.reduceat(values, offsets[:-1])

    def each(values: Array) -> Array:
        return values.repeat(sizes)

    closeness, degree = ties.closeness - 0.5, ties.degree - 0.5
    parts = each(sums(closeness) > 0) * closeness + each(np.sign(sums(degree))) * degree
    means = sums(parts) / sizes
    squares = sums(np.square(parts - each(means))) + _PRIOR_MEMBERS * _RANDOM_VARIANCE

    # The coefficient of variation of the members' own fills, beyond that of coin tosses.
    others, inside = each(sizes - 1), degrees[members] - ties.outside
    volume = np.maximum(len(indices) - sums(inside) - 2 * sums(ties.outside), 1)
    expected = np.minimum(ties.outside * each(sums(ties.outside) / volume), 0.9 * others)
    room = sums(others - expected)
    fill = np.clip(sums(inside - expected) / room, 0.01, 1)
    fitted = expected + each(fill) * (others - expected)
    excess = sums(np.square(inside - fitted) - fitted * (1 - fitted / others))
    variation = np.sqrt(np.maximum(excess, 0) / sums(np.square(others - expected))) / fill
    uneven = np.clip(variation - SETTINGS.even_variation, 0, 0.5)
    return Relatedness(means + uneven, squares / (sizes - 1 + _PRIOR_MEMBERS), sizes)


def degree_surprise(sorted_degrees: Array, degrees: Array, outside: Array) -> float:
    """How much rarer the members' degrees are than their outside degrees, among other nodes.

    A background that takes degrees as given forgoes this evidence, and one that trusts outside
    degrees claims far more of it in a graph with hubs.
    """
    own = np.sort(degrees)

    def others_from(levels: Array) -> Array:
        everyone = len(sorted_degrees) - np.searchsorted(sorted_degrees, levels)
        return 1 + everyone - (len(own) - np.searchsorted(own, levels))

    return float(np.log(others_from(outside) / others_from(degrees)).sum())


def p_values(
    evidence: Array, surprises: Array, strengths: Array, related: Relatedness, n_edges: int
) -> Array:
    """For the first len(evidence) groups, the chance of one like it if nothing is planted.

    `evidence` is against a background that was refitted without the group, and `strengths`, for
    every group, against plain degrees. `surprises` are from `degree_surprise`. Two expected
    counts are added.

    Chance: a likelihood ratio has mean 1, so Markov's inequality bounds the sets of one size and
    fill that reach it. Sizes share the level as 3 / (k (k + 1)), and about k fills differ.

    Natural groups: the graph's other groups show how strong and how related these are. Strangers
    that pass do not count against each other, so that several groups can be planted.
    """
    values, variances, sizes = related
    tested = np.flatnonzero(~related.natural[: len(evidence)])
    cautious = np.minimum(evidence[tested], strengths[tested] + surprises[tested])
    # The more of a graph lies in natural groups, the less independent are its edges.
    clustering = np.maximum(strengths[related.natural], 0).sum() / n_edges
    cautious = np.maximum(cautious, 0) / (1 + SETTINGS.overdispersion * np.sqrt(clustering))
    by_chance = np.exp(-cautious) * sizes[tested] ** 2.0 * (sizes[tested] + 1) / 3
    own = np.maximum(strengths[tested], evidence[tested] / SETTINGS.most_absorbed)
    shares = np.clip(strengths / np.maximum(own[:, None], 1e-9), 0, 1)
    spreads = np.sqrt(variances * (1 / sizes + 1 / sizes[tested, None]))
    rivals = shares**SETTINGS.tail_power * ndtr((values[tested, None] - values) / spreads)
    rivals[np.arange(len(tested)), tested] = 0
    found = np.ones(len(values))
    found[tested] = 0
    while True:  # Each group that fails counts against the rest, until no more fail.
        failed = found > LEVEL
        found[tested] = -np.expm1(-(by_chance + rivals @ failed))
        if np.array_equal(found > LEVEL, failed):
            return np.maximum(found[: len(evidence)], np.finfo(float).tiny)
