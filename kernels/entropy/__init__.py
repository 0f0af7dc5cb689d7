"""The graph as the entropy kernels see it, and the entropy of partitions."""

from .network import Network, contract, degrees_and_upper_starts, packed_network, saving
from .savings import batch_savings

__all__ = [
    "Network",
    "batch_savings",
    "contract",
    "degrees_and_upper_starts",
    "packed_network",
    "saving",
]
