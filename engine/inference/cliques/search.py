"""Proposing sets: truncated power iterations on the residuals, from many neighbourhoods at once."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse, special
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import Array
from engine.device.selection import check_fits
from engine.device.tensors import to_tensor
from engine.graph.graph import Graph
from engine.inference.cliques.background import Background, Spectrum
from engine.inference.cliques.evidence import Candidate, Judge
from engine.randomness import generator

_POOL_NODES = 2048
_DENSE = 0.02  # From here up, a byte a pair is a few times the CSR matrix, and triangles are dear.
_STARTS_IN_CLIQUE = 12  # Expected. Near the limit of detection, few of them succeed.
_CHEAP_WORK = 2e8  # Additions that cost less than the rest of the search.
_STARTS_AT_ONCE = 1024
_KEPT = 128  # Of those, for each size.
_MOST_RIVALS = 12
_SETTLING_STEPS = 6


class _Plan(NamedTuple):
    growth: float  # The ratio of one size to the next.
    slack: float  # The first size, against that of the start's neighbourhood.
    largest: float  # Of the sets proposed when the size is unknown.
    sets: int  # Proposed for each size.
    overlap: float  # The most that a set may share with a better one of its size.
    polished: int


# Polishing grows a clique from a part of it, unless the rest of it holds up an eigenvector; so
# the wide plan must propose a set that contains the whole.
_FINE = _Plan(growth=2.0, slack=0.75, largest=64, sets=2, overlap=0.99, polished=2)
_WIDE = _Plan(growth=1.6, slack=1.6, largest=math.inf, sets=1, overlap=0.5, polished=2)


class Search(NamedTuple):
    """The whole procedure, from fitting to polishing. Each resample repeats it."""

    size: int | None
    max_rank: int
    min_fill: float
    seed: int
    device: torch.device

    def run(
        self, graph: Graph, earlier: Graph | None, source: Background | None = None
    ) -> tuple[Judge, Candidate]:
        """The background is fitted to `earlier` if there is one, and starts from any `source`."""
        fitted = graph if earlier is None else earlier
        spectrum = Spectrum.of(fitted, self.max_rank, self.device, source)
        model = spectrum.background()
        if earlier is not None:
            model = model.following(earlier.csr, graph.csr)
        refit = spectrum if earlier is None else None
        judge = Judge(graph.csr, model, refit, self.size, self.min_fill)
        return judge, _best_candidate(graph, judge, self.seed, self.device)


def _best_candidate(graph: Graph, judge: Judge, seed: int, device: torch.device) -> Candidate:
    n, size, most = graph.n_nodes, judge.size, judge.size_range[1]
    pool, part, model = np.arange(n), graph, judge.background
    if n > (room := max(_POOL_NODES, 2 * (size or 0))) and graph.density < _DENSE:
        pool = _richest_in_triangles(graph.csr, model.earlier, room)
        part, model = Graph(graph.csr[pool][:, pool]), model[pool]
    bytes_a_pair = 5 if device.type == "cuda" else 1
    check_fits(f"searching {len(pool):,} nodes", bytes_a_pair * len(pool) ** 2, device)
    reach = int(np.diff(part.csr.indptr).max()) + 1

    def proposals(plan: _Plan, model: Background, starts: Array, least: int) -> list[Candidate]:
        sizes = _ladder(plan, min(least, most), min(plan.slack * reach, len(pool)), size)
        largest = size or min(plan.largest, plan.slack * most)
        residuals = model.residuals(part, device)
        sets = _shrunk(residuals, starts, sizes, plan, max(largest, sizes[-1]))
        return _worth_polishing([judge.weigh(pool[each]) for each in sets], plan.polished)

    found = proposals(
        _FINE._replace(sets=8) if size else _FINE, model, _starts(part, size, seed), size or 4
    )
    if judge.spectrum is not None and judge.spectrum.rank > 1:
        # A large clique has an eigenvector of its own, and leaves no residual at full rank.
        starts = _extremes(judge.spectrum.vectors[pool, 1:])
        least = size or math.ceil(math.sqrt(2 * graph.n_edges / n)) + 3
        # Each further eigenvector may be a community that the clique must be told from.
        rivals = min(judge.spectrum.rank // 2, _MOST_RIVALS)
        plan = _WIDE._replace(sets=rivals, polished=2 + rivals // 3)
        absorbed = proposals(plan, model.degrees_only(), starts, least)
        found += [each for each in absorbed if each.evidence > 0]
    finalists = (judge.settle(each) for each in found)
    # An oversized start stays so if no set of an allowed size improves on it.
    allowed = (each for each in finalists if len(each.members) <= most)
    best = max(allowed, key=lambda each: each.evidence)
    # Against degrees alone, every start can drift to a stronger direction of the background.
    for peak in map(judge.weigh, _peaks(judge)):
        if peak.dense and min(peak.evidence, peak.cap) > max(best.evidence, 0):
            best = max(best, judge.settle(peak), key=lambda each: each.evidence)
    return best


def _peaks(judge: Judge) -> Iterator[Array]:
    """The nodes that stand out at the heavier end of each eigenvector but the first."""
    if judge.spectrum is None:
        return
    least, most = judge.size_range
    for vector in judge.spectrum.vectors.T[1:]:
        heights = vector * np.sign(np.sum(vector * vector * vector))
        count = judge.size or int(np.count_nonzero(heights > 0.4 * heights.max()))
        if least <= count <= min(most, _POOL_NODES):
            yield np.sort(np.argpartition(-heights, count - 1)[:count])


def _worth_polishing(sets: list[Candidate], count: int) -> list[Candidate]:
    """A community has great evidence until it is polished, and would crowd out a clique."""

    def leaders(merits: list[float], count: int) -> list[int]:
        order = np.argsort(np.negative(merits), kind="stable")
        return [order[at] for at in _distinct((sets[at].members for at in order), 0.8, count)]

    fullest = leaders([min(each.evidence, each.evidence * each.fill**2) for each in sets], count)
    clearest = leaders([min(each.evidence, each.cap) for each in sets], (count + 1) // 2)
    return [sets[at] for at in dict.fromkeys(fullest + clearest)]


def _distinct(ranked: Iterable[Array], overlap: float, count: int) -> dict[int, Array]:
    """The first few sets, by place, that are not mostly the same nodes: those polish alike."""
    chosen: dict[int, Array] = {}
    seen: list[set[int]] = []
    for place, members in enumerate(ranked):
        own = set(members.tolist())
        if all(len(own & other) <= overlap * len(own) for other in seen):
            chosen[place] = members
            seen.append(own)
            if len(chosen) == count:
                break
    return chosen


def _richest_in_triangles(
    matrix: sparse.csr_array, earlier: sparse.csr_array | None, count: int
) -> Array:
    """The nodes whose (new) triangles most exceed what their neighbours' degrees predict."""
    if earlier is not None:
        matrix = matrix - matrix.multiply(earlier)
    degrees = np.diff(matrix.indptr).astype(float)
    triangles = kernels.inference.count_triangles(matrix.indptr, matrix.indices)
    sums, squares = (matrix @ np.column_stack([degrees, degrees**2])).T
    expected = (sums**2 - squares) / (2 * degrees.sum() + 1)
    expected = np.clip(expected, 1e-9, 1e-9 + degrees * (degrees - 1) / 4)
    surprise = np.sign(triangles - expected) * special.kl_div(triangles, expected)
    return np.sort(np.argpartition(-surprise, count - 1)[:count])


def _starts(graph: Graph, size: int | None, seed: int) -> Array:
    """Every node if that is cheap; otherwise enough to land in the smallest findable clique."""
    n = graph.n_nodes
    findable = size or 1 + 3 * math.log(n) / -math.log(min(max(graph.density, 1e-9), 0.5))
    count = max(_STARTS_IN_CLIQUE * n / findable, _CHEAP_WORK / (2 * graph.n_edges + 1))
    return generator(seed, "starts").permutation(n)[: math.ceil(count)]


def _extremes(vectors: Array) -> Array:
    """The nodes at both ends of each eigenvector."""
    each = min(max(2, 16 // vectors.shape[1]), len(vectors))
    order = vectors.argsort(0)
    return np.unique(np.concatenate([order[:each], order[-each:]]))


def _ladder(plan: _Plan, least: int, limit: float, known: int | None) -> list[int]:
    """Sizes falling from `limit`, slowly at the end; a known size repeats, to let sets settle."""
    sizes = [least] * (_SETTLING_STEPS if known else 1)
    while (size := math.ceil(sizes[-1] * (plan.growth if sizes[-1] > 24 else 1.4))) <= limit:
        sizes.append(size)
    return sizes[::-1]


def _shrunk(
    residuals: Tensor, starts: Array, sizes: list[int], plan: _Plan, largest: float
) -> list[Array]:
    """For each size up to `largest`, the distinct sets with the largest sums of residuals."""
    steps = {size: step for step, size in enumerate(sizes) if size <= largest}
    found: dict[int, list[tuple[int, Array]]] = {size: [] for size in steps}
    for run in to_tensor(starts, residuals.device, np.int64).split(_STARTS_AT_ONCE):
        totals, sets = kernels.inference.shrink_neighbourhoods(residuals, run, sizes, plan.slack)
        for size, step in steps.items():
            best = totals[:, step].argsort(descending=True, stable=True)[:_KEPT]
            best = best[totals[best, step] > torch.iinfo(torch.int64).min]
            members = sets[best, sum(sizes[:step]) : sum(sizes[: step + 1])].long()
            found[size] += zip(totals[best, step].tolist(), members.numpy(force=True), strict=True)
    proposed: list[Array] = []
    for scored in found.values():
        ranked = (members for _, members in sorted(scored, key=lambda each: -each[0]))
        proposed += _distinct(ranked, plan.overlap, plan.sets).values()
    return proposed
