"""The graph as the entropy kernels see it, and the entropy of partitions."""

from .contraction import contract
from .network import Network, is_large, packed_network, saving, upper_starts
from .savings import batch_savings

__all__ = [
    "Network",
    "batch_savings",
    "contract",
    "is_large",
    "packed_network",
    "saving",
    "upper_starts",
]
