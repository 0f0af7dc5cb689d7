"""One method's statistics on pairs of copies, and the search for the smallest size that it sees."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Array
from engine.graph.graph import Graph
from engine.inference.power.copies import Copies
from engine.inference.power.curves import detected_share
from engine.inference.power.detectors import Detector
from engine.inference.power.settings import MAX_SIZE, SETTINGS, TARGET_POWER


class Trial(NamedTuple):
    null: bool  # Whether it sets the threshold.
    size: int
    draw: int
    statistic: float
    auc: float


class Trials:
    """Rows gather in `rows`. `tick(count)` follows them."""

    def __init__(
        self,
        copies: Copies,
        detector: Detector,
        replicates: int,
        tick: Callable[[int], object] = lambda count: None,
    ) -> None:
        self.copies, self.detector, self.replicates, self.tick = copies, detector, replicates, tick
        self.rows: list[Trial] = []
        self._kept: dict[int, Any] = {}  # The references of the first copies, by draw.
        self._kept_bytes = 0

    def run(self, draws: Sequence[int], size: int | None) -> Array:
        """These draws' statistics with a group of `size` nodes; None gives the null's."""
        statistics = []
        for run in self.detector.batches(len(draws)) if draws else ():
            role = "null" if size is None else "second"
            batch = [self.copies.copy(draw, role, size or 0) for draw in draws[run]]
            found = self.detector.measure(self._references(draws[run]), batch)
            for copy, (statistic, scores) in zip(batch, found, strict=True):
                located = auc(scores, copy.members)
                self.rows.append(Trial(size is None, size or 0, copy.draw, statistic, located))
                statistics.append(statistic)
            self.tick(len(batch))
        return np.array(statistics)

    def _references(self, draws: Sequence[int]) -> list[Any]:
        missing = [draw for draw in draws if draw not in self._kept]
        copies = [self.copies.copy(draw, "first") for draw in missing]
        fresh = dict(zip(missing, self.detector.references(copies) if copies else (), strict=True))
        for draw, reference in fresh.items():
            n_bytes = 12 * reference.csr.nnz if isinstance(reference, Graph) else reference.nbytes
            if draw < self.replicates and self._kept_bytes + n_bytes <= SETTINGS.kept_bytes:
                self._kept[draw], self._kept_bytes = reference, self._kept_bytes + n_bytes
        return [fresh[draw] if draw in fresh else self._kept[draw] for draw in draws]

    def run_curve(self, null_draws: int, sizes: Sequence[int] | None) -> None:
        """Without `sizes`, doubles the size until the power is reached, and then bisects."""
        null, draws = self.run(range(null_draws), None), range(self.replicates)
        if sizes is not None:
            for size in sizes:
                self.run(draws, size)
            return

        def seen(size: int) -> bool:
            return detected_share(self.run(draws, size), null) >= TARGET_POWER

        largest = min(self.copies.graph.n_nodes // 2, MAX_SIZE)
        low, high = 1, min(SETTINGS.first_size, largest)
        while not seen(high):
            if high == largest:
                return
            low, high = high, min(2 * high, largest)
        while high - low > max(1, SETTINGS.size_resolution * high):
            middle = (low + high) // 2
            low, high = (low, middle) if seen(middle) else (middle, high)


def auc(scores: Array, members: Array) -> float:
    """P(a member outscores another node), ties counting half; NaN without members."""
    if not (size := len(members)):
        return math.nan
    ordered, own = np.sort(scores), scores[members]
    ranks = ordered.searchsorted(own, "left") + ordered.searchsorted(own, "right")
    return float((ranks.sum() - size**2) / (2 * size * (len(scores) - size)))
