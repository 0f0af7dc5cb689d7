"""A graph through time."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.graph.graph import Graph

MAX_SNAPSHOTS = 5000  # Every two of them are compared.


@dataclass(frozen=True, repr=False)
class Snapshots:
    graphs: list[Graph]  # On one set of nodes, in order of time.
    times: Array  # Each window's start, as datetime64 in UTC or a number; or each file's name.
    windows: Array  # Each window's number from 0. Empty windows are left out, so it skips at a gap.

    @property
    def labels(self) -> Array:
        """The times as text."""
        text = self.times.astype(str)
        return np.char.replace(text, "T", " ") if self.times.dtype.kind == "M" else text

    def __len__(self) -> int:
        return len(self.graphs)

    def __repr__(self) -> str:
        nodes = self.graphs[0].n_nodes
        return f"Snapshots({len(self)} of {nodes} nodes, {self.labels[0]} to {self.labels[-1]})"
