"""The graph as the entropy kernels see it, and the entropy of partitions."""

from .network import Network, contract, degrees_and_middles, packed_network, saving
from .savings import savings

__all__ = ["Network", "contract", "degrees_and_middles", "packed_network", "saving", "savings"]
