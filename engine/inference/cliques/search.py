"""The search: peel each neighbourhood to a core, grow the cores, and refit the best groups."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array
from engine.graph.graph import Graph
from engine.inference import LEVEL
from engine.inference.cliques.background import Background, DegreeModel, fit_models
from engine.inference.cliques.relatedness import (
    Relatedness,
    degree_surprise,
    measure_relatedness,
    p_values,
)
from engine.inference.cliques.settings import SETTINGS

LEAST_SIZE = 3
MAX_SIZE = 10_000


class History(NamedTuple):
    """How a graph follows an earlier one. Both rates are 1 for a new draw, and 0 for a copy."""

    old: Array  # Whether the earlier graph had each entry.
    gain: float
    loss: float


_NO_HISTORY = History(np.zeros(0, bool), 1.0, 1.0)


class Scored(NamedTuple):
    members: Array  # Sorted uint32.
    fill: float
    evidence: float  # Against the background refitted without the group's own links.
    edges: int


class Ranked(NamedTuple):
    group: Scored
    relatedness: float
    natural: bool
    p_value: float


class Search:
    """For a simple, unweighted graph. The background is fitted to `earlier` if there is one."""

    def __init__(
        self, graph: Graph, earlier: Graph | None, size: int | None, max_rank: int, min_fill: float
    ) -> None:
        n, self.graph, self.earlier = graph.n_nodes, graph, earlier
        most = min(max(n // 2, LEAST_SIZE), MAX_SIZE)  # More than half is the background.
        self.bounds = kernels.inference.Bounds(size or LEAST_SIZE, size or most, float(min_fill))
        self.models = fit_models(graph if earlier is None else earlier, max_rank)
        self.wholes = [model.whole() for model in self.models]
        self.pattern = _pattern(graph.csr)
        self.history = _NO_HISTORY
        if earlier is not None:
            self.history = _turnover(earlier.csr, graph.csr, self.wholes[-1])
        self.degrees = np.diff(graph.csr.indptr)
        self.by_degree = np.argsort(self.degrees, kind="stable").astype(np.uint32)
        self.workspace = kernels.inference.empty_group(n)

    def links(self, background: Background) -> "kernels.inference.Links":
        return _links(self.pattern, background, self.history)

    def background_of(self, members: Array) -> Background:
        """A background that has not seen the members' own links."""
        return self.models[-1].without(members) if self.earlier is None else self.wholes[-1]

    def run(self, count: int) -> list[Ranked]:
        """At least `count` groups if there are so many: strangers that pass, then by evidence."""
        finalists, others, strengths = self._candidates(max(count, SETTINGS.finalists))
        members = [each.members for each in finalists]
        related = self._relatedness(members + others)
        # The other groups were never refitted, so strengths are all taken against degrees.
        own = [self.score(each, self.wholes[0]).evidence for each in members]
        evidence = np.array([each.evidence for each in finalists])
        ordered, by_degrees = self.degrees[self.by_degree].astype(float), DegreeModel(self.graph)
        surprises = np.array(
            [
                degree_surprise(ordered, self.degrees[each], by_degrees.outside(each)[each])
                for each in members
            ]
        )
        found = p_values(
            evidence, surprises, np.append(own, strengths), related, self.graph.n_edges
        )
        columns = related.values.tolist(), related.natural.tolist(), found.tolist()
        ranked = [Ranked(*row) for row in zip(finalists, *columns, strict=False)]
        return sorted(ranked, key=lambda each: each.p_value > LEVEL)

    def _relatedness(self, groups: list[Array]) -> Relatedness:
        return measure_relatedness(*self.pattern, self.by_degree, groups)

    def _candidates(self, count: int) -> tuple[list[Scored], list[Array], Array]:
        """The best groups of each kind, refitted; and the rest, with their evidence."""
        # A low-rank model absorbs large groups, and degrees alone let chance hide small ones.
        grown = [self._grow(background) for background in self.wholes]
        groups = [members for found, _ in grown for members in found]
        strengths = np.concatenate([evidence for _, evidence in grown])
        passes = np.repeat(np.arange(len(grown)), [len(found) for found, _ in grown])
        order = np.argsort(-strengths, kind="stable")
        order = order[: max(3, np.count_nonzero(strengths > 0))]
        kinds = 2 * passes[order] + self._relatedness([groups[at] for at in order]).natural
        chosen = np.concatenate([order[kinds == kind][:count] for kind in range(4)])
        finalists = [self._refit(groups[at]) for at in chosen]

        finalists, n = _distinct(finalists), self.graph.n_nodes
        for group in map(self._refit, self._grow_from_hubs()):
            # In most graphs such a set merely joins groups that were found already.
            inside = _overlapping([each.members for each in finalists], [group], n)
            found = sum(max(each.evidence, 0) for each in itertools.compress(finalists, inside))
            if found < SETTINGS.fragment_share * group.evidence:
                finalists = _distinct([*finalists, group])
        rest = np.setdiff1d(np.flatnonzero((strengths > 0) & (passes == 0)), chosen)
        rest = rest[~_overlapping([groups[at] for at in rest], finalists, n)]
        return finalists, [groups[at] for at in rest], strengths[rest]

    def _grow_from_hubs(self) -> list[Array]:
        """Groups that hold so many of the graph's edges that even degrees absorb them.

        Their members are then the best-connected nodes, and stand out from a uniform background.
        """
        if self.earlier is not None:
            return []
        level = np.full(self.graph.n_nodes, math.sqrt(self.graph.density))
        uniform, found = Background.of(level[:, None], np.ones(1), level), []
        sizes = {min(max(size, self.bounds.least), self.bounds.most) for size in SETTINGS.hubs}
        for size in sorted(sizes):
            start = self.score(self.by_degree[-size:], uniform)
            volume = self.degrees[start.members].sum()
            if start.evidence > 0 and 2 * start.edges > SETTINGS.dominant_share * volume:
                found.append(self.score(start.members, uniform, up_to=self.bounds.most).members)
        return found

    def _grow(self, background: Background) -> tuple[list[Array], list[float]]:
        links, order = self.links(background), self.by_degree
        budget = max(SETTINGS.least_pairs, SETTINGS.pairs_per_edge * self.graph.n_edges)
        cores = kernels.inference.find_cores(links, order, self.bounds.most, budget)
        seeds = np.flatnonzero(cores.sizes)
        seeds = seeds[np.argsort(-cores.evidence[seeds], kind="stable")]
        weak = min(SETTINGS.weak_cores, 4 + len(order) // SETTINGS.nodes_per_weak_core)
        seeds = seeds[: np.count_nonzero(cores.evidence > 0) + weak]
        if not len(seeds):  # A graph without triangles still gets an answer.
            seeds = order[-1:].astype(np.int64)
        return kernels.inference.grow_cores(links, self.workspace, cores, seeds, self.bounds)

    def score(self, members: Array, background: Background, up_to: int | None = None) -> Scored:
        """The set as it is or, with `up_to`, after an ascent to at most so many members."""
        bounds = self.bounds._replace(most=min(self.bounds.most, up_to or self.bounds.most))
        members, *rest = kernels.inference.refine(
            self.links(background), self.workspace, members, bounds, up_to is not None
        )
        return Scored(np.sort(members), *rest)

    def _refit(self, members: Array) -> Scored:
        """Members move again, against a background that has not seen their links."""
        background = self.background_of(members)
        best = self.score(members, background)
        # Against outside degrees, a community gains without end by swallowing its fringe.
        runaway = math.ceil(SETTINGS.most_regrowth * len(members)) + 1
        for _ in range(SETTINGS.refits):
            moved = self.score(best.members, background, up_to=runaway).members
            if len(moved) == runaway or np.array_equal(moved, best.members):
                break
            background = self.background_of(moved)
            if (trial := self.score(moved, background)).evidence <= best.evidence:
                break
            best = trial
        return best

    def node_ratios(self, group: Scored, background: Background) -> Array:
        """Every node's log likelihood ratio over its pairs with the members."""
        links = self.links(background)
        return kernels.inference.node_ratios(links, self.workspace, group.members, group.fill)

    def expected_density(self, members: Array, background: Background) -> float:
        """The share of the members' pairs that the background links."""
        chances, (_, gain, loss) = background.among(members), self.history
        if self.earlier is not None:
            fresh, had = np.minimum(gain * chances, 1), self.earlier.csr[members][:, members]
            chances = np.where(had.toarray(), np.maximum(1 - loss * (1 - chances), fresh), fresh)
        return float(chances.sum(dtype=float) - chances.trace()) / (chances.size - len(members))


def _pattern(matrix: sparse.csr_array) -> tuple[Array, Array]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)


def _links(
    pattern: tuple[Array, Array], background: Background, history: History
) -> "kernels.inference.Links":
    return kernels.inference.Links(
        *pattern, background.positions, background.signs, history.old, history.gain, history.loss
    )


def _turnover(
    earlier: sparse.csr_array, later: sparse.csr_array, background: Background
) -> History:
    chances = kernels.inference.chances(_links(_pattern(earlier), background, _NO_HISTORY))
    expected = (1 - chances).sum() + 2  # The edges that a new draw would lose.
    old = (later + later.multiply(earlier)).data > 1
    gain, loss = ((each.nnz - old.sum() + 2) / expected for each in (later, earlier))
    return History(old, float(gain), float(loss))


def _distinct(groups: list[Scored]) -> list[Scored]:
    """By falling evidence, leaving out each that is much the same nodes as a better one."""
    kept: list[tuple[Scored, set[int]]] = []
    for group in sorted(groups, key=lambda each: -each.evidence):
        own = set(group.members.tolist())
        if not any(_alike(own, other) for _, other in kept):
            kept.append((group, own))
    return [group for group, _ in kept]


def _alike(first: set[int], second: set[int]) -> bool:
    """Half of a small random set may well lie in a large group, but not four fifths of it."""
    smaller, larger = sorted((len(first), len(second)))
    return len(first & second) > min(0.8 * smaller, 0.5 * larger)


def _overlapping(groups: Sequence[Array], finalists: Sequence[Scored], n: int) -> Array:
    """Whether most of each group's nodes are in finalists."""
    taken = np.zeros(n, bool)
    taken[np.concatenate([each.members for each in finalists])] = True
    shares = (np.count_nonzero(taken.take(members)) / len(members) for members in groups)
    return np.fromiter(shares, float, len(groups)) > 0.5
