"""The swap test: each pair or event changes graphs with probability ½.

A swap negates its unit's differences, so no resampled graph is ever built. A node's shift is
Σⱼ (after − before)ᵢⱼ zⱼ, for features z that its own swaps do not alter. Its covariance is then
known exactly, and its tail needs no resamples.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from engine import _kernels as kernels
from engine.arrays import Array
from engine.embedding.dimension import elbow
from engine.inference.comparison.differences import Differences
from engine.inference.comparison.outcome import Outcome, spectral_norms
from engine.inference.resampling import Progress
from engine.randomness import generator, stream_key


@dataclass(frozen=True)
class Settings:
    """These set power alone: the tests are valid at any values. None was fitted to data."""

    max_features: int = 8  # Each adds a degree of freedom to a node's χ².
    pooled_steps: int = 6
    folds: int = 8  # A node's test along the main changes loses its links into its own fold.
    power_steps: int = 10
    # How a node's level is shared: degree, neighbours' positions, the main change, the top four.
    shares: tuple[float, ...] = (0.5, 0.2, 0.15, 0.15)


SETTINGS = Settings()
LANES = kernels.comparison.LANES


class Inflation(NamedTuple):
    """How many times larger the nodes' squared changes are than in resamples."""

    degrees: float
    median_degree: float
    neighbours: float  # The shifts, less what the degrees explain.


def anchors_of(differences: Differences, key: int) -> Array:
    """A one and the pooled embedding's direction, for each node as a source and as a target.

    A few steps of subspace iteration suffice: any features that no swap alters give a valid test.
    """
    pooled, n = differences.pooled, differences.n_nodes
    scales = [(sums + (sums.mean() or 1))[:, None] ** -0.5 for sums in map(pooled.sum, (1, 0))]
    shape = n, min(n, SETTINGS.max_features + 1)
    block = generator(key, "anchors").standard_normal(shape, np.float32)
    for _ in range(SETTINGS.pooled_steps):
        sources = scales[0] * (pooled @ (scales[1] * np.linalg.qr(block)[0]))
        block = scales[1] * (pooled.T @ (scales[0] * sources))
    sources, values, axes = np.linalg.svd(sources, full_matrices=False)
    values[values < 1e-4 * values[0]] = 0  # Round-off, in a graph of low rank.
    targets = block @ axes.T / np.where(values > 0, values, 1) ** 2
    anchors = np.vstack([sources, targets] if differences.directed else [sources])
    anchors = anchors[:, : min(elbow(values), SETTINGS.max_features)].astype(np.float32)
    lengths = np.linalg.norm(anchors, axis=1, keepdims=True)
    anchors /= np.where(lengths > 0, lengths, 1)
    anchors[:, 0] = 1  # The other coordinates all but fix the first.
    return anchors


def swap_test(
    differences: Differences, anchors: Array, resamples: int, key: int, progress: Progress | None
) -> Outcome:
    """Draws at least `resamples`, since they come 32 at a time."""
    n = differences.n_nodes
    if not len(differences.rows):
        return Outcome(np.zeros((1, LANES + resamples)), np.ones(n), np.zeros(n))
    swaps, batches = _Swaps(differences, anchors, key), []
    for batch in range(resamples // LANES + 1):
        batches.append(swaps.statistics(batch))
        if progress is not None:
            progress(min(resamples, (batch + 1) * LANES - 1), resamples)
    sides = np.full((len(anchors) // n, n), np.inf)
    sides.flat[swaps.active] = swaps.node_bounds()
    bounds = len(sides) * sides.min(0)
    return Outcome(np.hstack(batches), bounds.clip(max=1), -bounds)


def inflation(differences: Differences, anchors: Array, key: int) -> Inflation:
    swaps = _Swaps(differences, anchors, key)
    degrees, shifts, _ = swaps.along_anchors(swaps.scorings[0], swaps.coins(0))
    squares = np.square(degrees, dtype=float)
    found = squares.sum(0), np.median(squares, 0), (shifts - squares).sum(0)
    return Inflation(*(each[0] / max(each[1:].mean(), 0.1) for each in found))


class _Swaps:
    """The differences as a symmetric CSR matrix on the nodes that have any.

    In a directed graph each node is two, a source and a target.
    """

    def __init__(self, differences: Differences, anchors: Array, key: int) -> None:
        rows, columns, units, scorings = differences[:4]
        if differences.directed:
            targets = columns + differences.n_nodes
            rows, columns = np.r_[rows, targets], np.r_[targets, rows]
            units, scorings = np.tile(units, 2), [np.tile(scores, 2) for scores in scorings]
        if np.any((rows[1:] < rows[:-1]) | ((rows[1:] == rows[:-1]) & (units[1:] < units[:-1]))):
            order = np.lexsort([units, rows])
            rows, columns, units = rows[order], columns[order], units[order]
            scorings = [scores[order] for scores in scorings]
        counts = np.bincount(rows)
        self.active = np.flatnonzero(counts)
        self.indptr = np.r_[0, counts[self.active].cumsum()]
        if not counts.all():
            columns = ((counts > 0).cumsum(dtype=np.int32) - 1)[columns]
        self.columns = columns.astype(np.int32, copy=False)
        self.units, self.scorings, self.anchors = units, scorings, anchors[self.active]
        self.scaled = [self._scaled_by_degree(scores) for scores in scorings]
        self.key, random = key, generator(key, "start")
        self.start = random.standard_normal((len(self.active), 1), np.float32)
        folds = random.permutation(differences.n_nodes) % SETTINGS.folds
        self.folds, self.grouped = folds[self.active % len(folds)], differences.grouped

    def coins(self, batch: int) -> Array:
        """Which lanes swap each entry. The first lane of all holds the graphs as they are."""
        words = kernels.comparison.toss_coins(stream_key(self.key, "swaps", batch), self.units)
        return words if batch else words & ~np.uint32(1)

    def statistics(self, batch: int) -> Array:
        """(statistics, 32), for each scoring: the change of density, of the degrees, of the
        neighbours' positions, of the one most changed node, and the difference's spectral norm.
        """
        found, words = [], self.coins(batch)
        for scores, scaled in zip(self.scorings, self.scaled, strict=True):
            degrees, shifts, ranks = self.along_anchors(scores, words)
            tails = [_tail(1, np.square(abs(degrees).max(0)))]
            tails += [_tail(rank, shifts[ranks == rank].max(0)) for rank in np.unique(ranks)]
            found += [
                abs(degrees.sum(0, float)),
                np.square(degrees).sum(0, float),
                shifts.sum(0, float),
                -np.log(np.min(tails, 0)),
            ]
            del degrees, shifts  # On a large graph these would set the peak of memory.
            found.append(self._norms(scaled, words))
        return np.array(found)

    def node_bounds(self) -> Array:
        """Bonferroni's bound on each row's p-value, over all its tests. It may pass 1."""
        unswapped, width = np.zeros(len(self.units), np.uint32), LANES // SETTINGS.folds
        left_out, bounds = self._left_out(), []
        for scores, scaled in zip(self.scorings, self.scaled, strict=True):
            changes = self._main_changes(scaled, left_out)
            parts = self.indptr, self.columns, scores, unswapped, self.units
            tails = []
            for leading, squares, ranks in (
                self.along_anchors(scores, unswapped),
                kernels.comparison.whitened_shifts(*parts, changes, width * self.folds, width),
            ):
                tails += [_tail(1, np.square(leading[:, 0])), _tail(ranks, squares[:, 0])]
            bounds += [tail / share for tail, share in zip(tails, SETTINGS.shares, strict=True)]
        return len(self.scorings) * np.min(bounds, 0)

    def along_anchors(self, scores: Array, words: Array) -> tuple[Array, Array, Array]:
        parts = self.indptr, self.columns, scores, words, self.units, self.anchors
        firsts = np.zeros(len(self.active), np.int64)
        return kernels.comparison.whitened_shifts(*parts, firsts, self.anchors.shape[1])

    def _norms(self, scaled: Array, words: Array) -> Array:
        def multiply(block: Array) -> Array:
            parts = self.indptr, self.columns, scaled, words
            return kernels.comparison.masked_product(*parts, -1, block)

        return spectral_norms(multiply, np.repeat(self.start, LANES, 1))

    def _scaled_by_degree(self, scores: Array) -> Array:
        """Regularised by the mean degree, so that neither hubs nor leaves hold the top vectors."""
        degrees = np.add.reduceat(np.square(scores), self.indptr[:-1])
        scales = (degrees + degrees.mean()) ** -0.5
        return scores * np.repeat(scales, np.diff(self.indptr)) * scales[self.columns]

    def _left_out(self) -> Array:
        """For each entry, the lanes of every fold that its unit touches."""
        width = LANES // SETTINGS.folds
        lanes = (((1 << width) - 1) << (width * self.folds)).astype(np.uint32)
        if not self.grouped:
            return np.repeat(lanes, np.diff(self.indptr)) | lanes[self.columns]
        units = np.unique(self.units, return_inverse=True)[1]
        touched = np.zeros(units.max() + 1, np.uint32)
        np.bitwise_or.at(touched, units, lanes[self.columns])
        return touched[units]

    def _main_changes(self, scaled: Array, left_out: Array) -> Array:
        """(n, 32): for each fold, the top eigenvectors of the difference without that fold.

        They show changes that the pooled graph hides, such as communities that trade places. A
        node is tested along those of its own fold, which its own links had no part in.
        """
        n = len(self.active)
        block = generator(self.key, "changes").standard_normal((n, LANES), np.float32)
        for _ in range(SETTINGS.power_steps):
            parts = self.indptr, self.columns, scaled, left_out
            vectors = kernels.comparison.masked_product(*parts, 0, block)
            stacks = vectors.reshape(n, SETTINGS.folds, -1).transpose(1, 0, 2)
            # Turning each fold's vectors to their principal axes also sorts them.
            values, axes = np.linalg.eigh((stacks.transpose(0, 2, 1) @ stacks).astype(float))
            values = np.where(values > 1e-6 * values[:, -1:], values, np.inf)
            axes = (axes / np.sqrt(values)[:, None])[..., ::-1].astype(np.float32)
            block = np.ascontiguousarray((stacks @ axes).transpose(1, 0, 2)).reshape(n, LANES)
        return block


def _tail(degrees_of_freedom: Array | int, squares: Array) -> Array:
    return special.chdtrc(np.maximum(1, degrees_of_freedom), squares.astype(float)).clip(1e-300)
