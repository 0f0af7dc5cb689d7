"""Which cells run together, and in what order."""

from collections import deque
from collections.abc import Hashable, Sequence

import torch

from engine.devices import free_bytes
from engine.studies import Cell

# In seconds on one CPU core: long enough to pay for its overheads, short enough to lose.
_BATCH_SECONDS = {"cpu": 1.0, "cuda": 500.0}


class Queue:
    """Hands out the earliest waiting cell, with as many later ones of its group as fit."""

    def __init__(
        self, cells: Sequence[Cell], device: torch.device, workers: int, batch_size: int | None
    ) -> None:
        self._device, self._workers, self._batch_size = device, workers, batch_size
        self._place = {cell.name: place for place, cell in enumerate(cells)}
        self._largest: dict[Hashable, int] = {}
        self._waiting: dict[Hashable, deque[Cell]] = {}
        for cell in cells:
            self._waiting.setdefault(cell.group, deque()).append(cell)

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def take(self) -> list[Cell]:
        group = min(self._waiting, key=lambda each: self._place[self._waiting[each][0].name])
        waiting = self._waiting[group]
        most = self._largest.get(group, self._batch_size or len(waiting))
        seconds = _BATCH_SECONDS[self._device.type]
        room = free_bytes(self._device) / 2 / self._workers
        batch: list[Cell] = []
        while waiting and len(batch) < most:
            seconds, room = seconds - waiting[0].seconds, room - waiting[0].n_bytes
            if batch and self._batch_size is None and min(seconds, room) < 0:
                break
            batch.append(waiting.popleft())
        if not waiting:
            del self._waiting[group]
        return batch

    def retry_smaller(self, batch: Sequence[Cell]) -> None:
        """Halving both recovers from a lack of memory and singles out a faulty cell."""
        group = batch[0].group
        self._largest[group] = len(batch) // 2
        self._waiting.setdefault(group, deque()).extendleft(reversed(batch))
