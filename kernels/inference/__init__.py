"""Loops of the search for dense groups. They run on the host."""

from . import copies
from .growth import Bounds, empty_group, grow_cores, node_ratios, refine
from .links import Links, chances
from .peeling import find_cores
from .ties import measure_ties, spread_rows

__all__ = [
    "Bounds",
    "Links",
    "chances",
    "copies",
    "empty_group",
    "find_cores",
    "grow_cores",
    "measure_ties",
    "node_ratios",
    "refine",
    "spread_rows",
]
