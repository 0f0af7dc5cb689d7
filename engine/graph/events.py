"""The occasions, such as papers or meetings, on which a graph's links were made together."""

from typing import NamedTuple, Self

import numpy as np

from engine.arrays import Array


class Events(NamedTuple):
    """One entry for each row of an edge list. An undirected row is listed once."""

    sources: Array  # The graph's row numbers.
    targets: Array
    weights: Array | None  # None if the list has no weights.
    ids: Array  # Each row's event, numbered from 0.
    names: Array  # Each event's name, by number.

    def renumbered(self, rows: Array) -> Self:
        """For the graph in which node i is `rows[i]`."""
        return self._replace(sources=rows[self.sources], targets=rows[self.targets])

    def entries(self, directed: bool) -> tuple[Array, Array, Array, Array]:
        """Rows, columns, weights and ids of what each event adds to the adjacency matrix."""
        weights = np.ones(len(self.ids)) if self.weights is None else self.weights
        mirrored = (self.sources != self.targets) & (not directed)
        return (
            np.r_[self.sources, self.targets[mirrored]],
            np.r_[self.targets, self.sources[mirrored]],
            np.r_[weights, weights[mirrored]],
            np.r_[self.ids, self.ids[mirrored]],
        )
