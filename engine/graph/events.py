"""The occasions, such as papers or meetings, on which a graph's links were made together."""

from typing import NamedTuple

from engine.arrays import Array


class Events(NamedTuple):
    """One entry for each row of an edge list. An undirected row is listed once."""

    sources: Array  # The graph's row numbers.
    targets: Array
    weights: Array | None  # None if the list has no weights.
    ids: Array  # Each row's event, numbered from 0.
    names: Array  # Each event's name, by number.
