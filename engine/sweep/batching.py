"""Which cells run together, and in what order."""

import heapq
from collections import deque
from collections.abc import Hashable, Sequence

import torch

from engine.device.selection import free_bytes
from engine.studies import Cell

# In seconds on one CPU core: long enough to pay for a batch's overheads, short enough to lose.
_BATCH_SECONDS = 1.0
_WHOLE_GPU_BATCH_SECONDS = 500.0


def split_into_shards(cells: Sequence[Cell], count: int) -> list[list[Cell]]:
    """Shards of about equal cost, each in the study's order. Every machine finds the same ones.

    The dearest cell left goes to the lightest shard (Graham's rule).
    """
    loads = [(0.0, 0, shard) for shard in range(count)]
    places: list[list[int]] = [[] for _ in range(count)]
    for place in sorted(range(len(cells)), key=lambda each: -cells[each].seconds):
        seconds, size, shard = loads[0]
        heapq.heapreplace(loads, (seconds + cells[place].seconds, size + 1, shard))
        places[shard].append(place)
    return [[cells[place] for place in sorted(shard)] for shard in places]


class Queue:
    """Hands out the earliest waiting cell, with as many later ones of its group as fit."""

    def __init__(
        self, cells: Sequence[Cell], device: torch.device, workers: int, batch_size: int | None
    ) -> None:
        self._device, self._workers, self._batch_size = device, workers, batch_size
        whole_gpu = device.type == "cuda" and workers == 1
        self._seconds = _WHOLE_GPU_BATCH_SECONDS if whole_gpu else _BATCH_SECONDS
        self._place = {cell.name: place for place, cell in enumerate(cells)}
        self._largest: dict[Hashable, int] = {}
        self._retries: list[list[Cell]] = []
        self._waiting: dict[Hashable, deque[Cell]] = {}
        for cell in cells:
            self._waiting.setdefault(cell.group, deque()).append(cell)
        # Each waiting group, by the place of its first cell.
        self._heads = [(self._place[each[0].name], group) for group, each in self._waiting.items()]

    def __bool__(self) -> bool:
        return bool(self._heads or self._retries)

    def take(self) -> list[Cell]:
        """The next batch, which is empty if none is waiting."""
        if self._retries:
            return self._retries.pop()
        if not self._heads:
            return []
        _, group = heapq.heappop(self._heads)
        waiting = self._waiting[group]
        most = self._largest.get(group, self._batch_size or len(waiting))
        seconds, room = self._seconds, free_bytes(self._device) / 2 / self._workers
        batch: list[Cell] = []
        while waiting and len(batch) < most:
            seconds, room = seconds - waiting[0].seconds, room - waiting[0].n_bytes
            if batch and self._batch_size is None and min(seconds, room) < 0:
                break
            batch.append(waiting.popleft())
        if waiting:
            heapq.heappush(self._heads, (self._place[waiting[0].name], group))
        return batch

    def retry_in_halves(self, batch: list[Cell], out_of_memory: bool) -> None:
        """Halving singles out a faulty cell. For lack of memory, later batches shrink too."""
        half = len(batch) // 2
        self._retries += [batch[half:], batch[:half]]
        if out_of_memory:
            self._largest[batch[0].group] = min(half, self._largest.get(batch[0].group, half))
