"""Proposing sets: truncated power iterations on the residuals, from many neighbourhoods at once."""

import math

import numpy as np
import torch
from scipy import sparse, special
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import Array, to_tensor
from engine.devices import check_fits
from engine.graph.graph import Graph
from engine.inference.clique_evidence import Candidate, Judge
from engine.randomness import generator

_POOL_NODES = 2048
_DENSE = 0.02  # From here up, a byte a pair is a few times the CSR matrix, and triangles are dear.
_STARTS_IN_CLIQUE = 8  # Expected, so that all miss it with probability e⁻⁸.
_CHEAP_WORK = 2e8  # Additions that cost less than the rest of the search.
_STARTS_AT_ONCE = 1024
_SEED_SIZE = 64  # Polishing grows a larger clique from a part of it.
_SHRINK = 0.62
_POLISHED = 2


def best_candidate(graph: Graph, judge: Judge, seed: int, device: torch.device) -> Candidate:
    n, size = graph.n_nodes, judge.size
    pool, part, model = np.arange(n), graph, judge.background
    if n > (room := max(_POOL_NODES, 2 * (size or 0))) and graph.density < _DENSE:
        pool = _richest_in_triangles(graph.csr, model.earlier, room)
        part, model = Graph(graph.csr[pool][:, pool]), model[pool]
    check_fits(
        f"searching {len(pool):,} nodes",
        (5 if device.type == "cuda" else 1) * len(pool) ** 2,
        device,
    )
    reach = int(np.diff(part.csr.indptr).max()) + 1

    residuals, starts = model.residuals(part, device), _starts(part, size, seed)
    sizes = _ladder(reach, size or 4, judge)
    wanted = (size, size) if size else (0, _SEED_SIZE)
    groups = [_shrunk(residuals, starts, sizes, wanted, 8 if size else 2)]
    if judge.spectrum is not None and judge.spectrum.rank > 1:
        # A large clique has an eigenvector of its own, and leaves no residual at full rank.
        residuals = model.degrees_only().residuals(part, device)
        starts = _extremes(judge.spectrum.vectors[pool, 1:])
        least = size or math.ceil(math.sqrt(2 * graph.n_edges / n)) + 3
        wanted = (size, size) if size else (0, int(judge.size_range[1] / _SHRINK))
        sizes = _ladder(reach, least, judge)
        groups.append(_shrunk(residuals, starts, sizes, wanted, 4 if size else 1))

    finalists = []
    for sets in groups:
        weighed = sorted((judge.weigh(pool[each]) for each in sets), key=lambda c: -c.evidence)
        finalists += [judge.settle(each) for each in _distinct(weighed)]
    # An oversized start stays so if it is a community that no smaller set improves on.
    allowed = [each for each in finalists if len(each.members) <= judge.size_range[1]]
    fallback = min(groups[0], key=len)
    return max(allowed or [judge.weigh(pool[fallback])], key=lambda each: each.evidence)


def _distinct(ranked: list[Candidate]) -> list[Candidate]:
    """The best few that are not mostly the same nodes, since those polish to the same set."""
    chosen: list[Candidate] = []
    for candidate in ranked:
        shared = (np.isin(candidate.members, each.members).mean() for each in chosen)
        if len(chosen) < _POLISHED and all(share < 0.8 for share in shared):
            chosen.append(candidate)
    return chosen


def _richest_in_triangles(
    matrix: sparse.csr_array, earlier: sparse.csr_array | None, count: int
) -> Array:
    """The nodes whose (new) triangles most exceed what their neighbours' degrees predict."""
    if earlier is not None:
        matrix = matrix - matrix.multiply(earlier)
    degrees = np.diff(matrix.indptr).astype(float)
    triangles = kernels.inference.count_triangles(matrix.indptr, matrix.indices)
    expected = ((matrix @ degrees) ** 2 - matrix @ degrees**2) / (2 * degrees.sum() + 1)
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


def _ladder(reach: int, least: int, judge: Judge) -> list[int]:
    """Falling sizes from below `reach`; a known size is repeated, to let the set settle."""
    sizes = [min(least, judge.size_range[1])] * (3 if judge.size else 1)
    while (following := math.ceil(sizes[-1] / _SHRINK)) < reach:
        sizes.append(following)
    return sizes[::-1]


def _shrunk(
    residuals: Tensor, starts: Array, sizes: list[int], wanted: tuple[int, int], count: int
) -> list[Array]:
    """For each size in the `wanted` range, up to `count` sets with the largest residual sums."""
    sizes = [min(size, len(residuals)) for size in sizes]
    steps = {size: step for step, size in enumerate(sizes) if wanted[0] <= size <= wanted[1]}
    found: dict[int, dict[tuple[int, ...], int]] = {size: {} for size in steps}
    for run in to_tensor(starts, residuals.device, np.int64).split(_STARTS_AT_ONCE):
        totals, sets = kernels.inference.shrink_neighbourhoods(residuals, run, sizes)
        on_host = totals.numpy(force=True)
        for size, step in steps.items():
            # Many starts reach the same set, and equal totals tell them cheaply.
            values, rows = np.unique(on_host[:, step], return_index=True)
            origin = sum(sizes[:step])
            for total, row in zip(values[-count:], rows[-count:], strict=True):
                if total > np.iinfo(np.int64).min:
                    found[size][tuple(sets[row, origin : origin + size].tolist())] = total
    return [
        np.array(members)
        for totals_by_set in found.values()
        for members in sorted(totals_by_set, key=totals_by_set.__getitem__)[-count:]
    ]
