"""Kernels for structural entropy and for comparing partitions."""

from ..runtime import run_tasks
from .contingency import contingency_sums
from .escape import escape
from .nested import move_through_tree
from .network import Network, contract, degrees_and_middles, packed_network, saving
from .rewiring import swap_edges
from .savings import savings
from .search import Rules, descend

__all__ = [
    "Network",
    "Rules",
    "contingency_sums",
    "contract",
    "degrees_and_middles",
    "descend",
    "escape",
    "move_through_tree",
    "packed_network",
    "run_tasks",
    "saving",
    "savings",
    "swap_edges",
]
