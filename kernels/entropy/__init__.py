"""The graph as the entropy kernels see it, and the entropy of partitions."""

from .contraction import contract
from .network import Network, degrees_and_upper_starts, is_large, packed_network, saving
from .savings import batch_savings

__all__ = [
    "Network",
    "batch_savings",
    "contract",
    "degrees_and_upper_starts",
    "is_large",
    "packed_network",
    "saving",
]
