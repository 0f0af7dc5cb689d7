"""The partitions that compete with the labels, and the best of them at each distance."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Array
from engine.clustering.objectives import Entropy, Objective
from engine.entropy.evaluate import Scorer
from engine.entropy.networks import restricted
from engine.partitions.agreement import agreement
from engine.partitions.rows import compact, gpu_for, placed

ROUND_OFF = 1e-9
SEARCH = "search"
_LABELS_PER_BATCH = 1 << 21


@dataclass(frozen=True)
class Trials:
    """Every partition that was scored."""

    kind: Array  # "flip", "shift", "merge", "split", "merge+split" or "search".
    vi: Array  # From the labels, in bits.
    delta: Array  # How much worse it scores than the labels; for entropy, its H2 less theirs.


class Candidate(NamedTuple):
    labels: Array  # Compact int32, for the nodes that count.
    vi: float
    delta: float


class Candidates:
    """Only nodes with an edge and a known label count. The others stay one group apart."""

    def __init__(
        self,
        scorer: Scorer,
        objective: Objective,
        codes: Array,
        k: int | None,
        radii: Array,
        device: str,
    ) -> None:
        self.scorer, self.k, self.radii, self.device = scorer, k, radii, device
        self.counted = scorer.active & (codes >= 0)
        self.classes = compact(codes[self.counted])
        self.objective = objective
        self.network = restricted(objective.network_of(scorer), self.counted)
        self.score = objective.value(scorer, codes)
        self.best: Candidate | None = None  # At any distance.
        self.beyond: list[Candidate | None] = [None] * len(radii)  # At each radius or farther.
        self._trials: list[tuple[str, float, float]] = []

    def for_all_nodes(self, labels: Array) -> Array:
        full = np.full((*labels.shape[:-1], len(self.counted)), -1, labels.dtype)
        full[..., self.counted] = labels
        return full

    def offer(self, partitions: Iterable[tuple[str, Array]]) -> None:
        """Score (kind, labels) pairs, except any that has the wrong number of groups."""
        numbered = ((kind, compact(labels)) for kind, labels in partitions)
        allowed = (each for each in numbered if self.k in (None, each[1].max() + 1))
        while batch := list(islice(allowed, max(1, _LABELS_PER_BATCH // len(self.counted)))):
            rows = np.stack([labels for _, labels in batch])
            deltas, gpu = self.deltas(rows)
            distances = agreement(rows, self.classes, gpu).vi.tolist()
            for (kind, labels), distance, delta in zip(batch, distances, deltas, strict=True):
                self._keep(kind, Candidate(labels, distance, delta if abs(delta) > 1e-12 else 0.0))

    def deltas(self, rows: Array) -> tuple[list[float], Any]:
        """How much worse than the labels each row scores, and the GPU that scored them, if any."""
        if not isinstance(self.objective, Entropy):
            own, *savings = (
                self.objective.saving(self.network, row) for row in (self.classes, *rows)
            )
            return [self.objective.gain(own - saving) for saving in savings], None
        full = rows if self.counted.all() else self.for_all_nodes(rows)
        gpu = gpu_for(full, self.device, self.scorer.nanoseconds(len(full)))
        return (self.scorer.h2_rows(placed(full, gpu)) - self.score).tolist(), gpu

    def _keep(self, kind: str, candidate: Candidate) -> None:
        self._trials.append((kind, candidate.vi, candidate.delta))
        if self.best is None or candidate.delta < self.best.delta:
            self.best = candidate
        for index in range(np.searchsorted(self.radii, candidate.vi + ROUND_OFF, "right")):
            if (holder := self.beyond[index]) is None or candidate.delta < holder.delta:
                self.beyond[index] = candidate

    def gamma(self) -> Array:
        return np.array(
            [np.inf if candidate is None else candidate.delta for candidate in self.beyond]
        )

    def trials(self) -> Trials:
        return Trials(*map(np.array, zip(*self._trials, strict=True)))
