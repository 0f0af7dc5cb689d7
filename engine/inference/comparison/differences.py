"""The entries in which two graphs differ, grouped in the units that a resample swaps whole."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from engine.arrays import Array
from engine.graph.graph import Graph
from engine.graph.weights import rescaled_weights
from engine.inference.snapshots import rescaled_together

_ROUND_OFF = 1e-6  # A graph does not differ from its float32 copy.


class Differences(NamedTuple):
    """An undirected pair has an entry in each direction. Swapping a unit negates its scores."""

    rows: Array
    columns: Array
    units: Array  # int64 numbers of the pairs or events.
    scorings: list[Array]  # float32: the signs, and for weighted graphs the sizes too.
    pooled: sparse.csr_array  # The links of both graphs. No swap changes it.
    directed: bool
    grouped: bool = False  # Whether a unit may hold several pairs.

    @property
    def n_nodes(self) -> int:
        return self.pooled.shape[0]


def pair_numbers(rows: Array, columns: Array, n_nodes: int) -> Array:
    """The same number for both directions of a pair."""
    return np.minimum(rows, columns) * np.int64(n_nodes) + np.maximum(rows, columns)


def pair_differences(first: Graph, second: Graph, rescale: str | None) -> Differences:
    """Both directions of a pair are one unit, since links are often returned."""
    before, after = first.csr, second.csr
    pooled = _pooled(abs(before) + abs(after))
    change = (after - before).tocoo()
    (rows, columns), scorings = change.coords, [np.sign(change.data).astype(np.float32)]
    del change
    if len(rows) and (first.weighted or second.weighted):
        # A pair of equal weights has not changed, though its rank may differ between the graphs.
        rescaled = rescaled_together([first, second], rescale)
        kept, scorings = _scored(
            *(graph.csr[rows, columns].astype(np.float32) for graph in rescaled)
        )
        rows, columns = rows[kept], columns[kept]
    units = pair_numbers(rows, columns, first.n_nodes)
    return Differences(rows, columns, units, scorings, pooled, first.directed or second.directed)


def event_differences(first: Graph, second: Graph, rescale: str | None) -> Differences:
    """Events of one name are one unit, so what both graphs record of an event cancels."""
    assert first.events is not None
    assert second.events is not None
    # One graph of a directed pair may be symmetric by chance.
    n_nodes, directed = first.n_nodes, first.directed or second.directed
    earlier, later = first.events.entries(directed), second.events.entries(directed)
    numbers = np.unique(np.r_[first.events.names, second.events.names], return_inverse=True)[1]
    events = numbers[np.r_[earlier[3], later[3] + len(first.events.names)]]
    rows, columns, weights = (np.r_[earlier[at], later[at]] for at in range(3))
    if rescale is not None:
        weights[weights != 0] = rescaled_weights(weights[weights != 0], rescale)
    pooled = _pooled(sparse.csr_array((abs(weights), (rows, columns)), (n_nodes, n_nodes)))

    pairs = np.unique(rows * np.int64(n_nodes) + columns, return_inverse=True)[1]
    _, at, places = np.unique(pairs * len(numbers) + events, return_index=True, return_inverse=True)
    sides = np.split(np.arange(len(weights)), [len(earlier[0])])
    kept, scorings = _scored(*(np.bincount(places[side], weights[side], len(at)) for side in sides))
    at = at[kept]
    units = events[at].astype(np.int64)
    # An event then counts about once for each of its members, however many they are.
    scales = np.bincount(units)[units].astype(np.float32) ** -0.5
    scorings = [scores * scales for scores in scorings]
    return Differences(rows[at], columns[at], units, scorings, pooled, directed, grouped=True)


def _scored(before: Array, after: Array) -> tuple[Array, list[Array]]:
    """Which entries differ, and their scores.

    Signs let no heavy weight hide the rest. Sizes show a large change among many small ones, and
    are scaled as a difference of counts would be.
    """
    change, totals = after - before, abs(after) + abs(before)
    kept = abs(change) > _ROUND_OFF * totals
    sizes = change[kept] / np.sqrt(totals[kept])
    scorings = [np.sign(sizes)]
    if len(sizes) and np.ptp(abs(sizes)):
        scorings.append(sizes / abs(sizes).max())
    return kept, [scores.astype(np.float32, copy=False) for scores in scorings]


def _pooled(sums: sparse.csr_array) -> sparse.csr_array:
    """On a logarithmic scale, so that a few heavy links do not make the embedding."""
    sums.eliminate_zeros()
    if sums.nnz:
        sums.data = np.log1p(sums.data / np.median(sums.data))
    return sums.astype(np.float32)
