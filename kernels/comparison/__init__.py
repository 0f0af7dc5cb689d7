"""Loops of the two-graph test."""

from .clumps import cover_with_cliques, signed_triangles
from .swaps import LANES, masked_product, toss_coins, whitened_shifts

__all__ = [
    "LANES",
    "cover_with_cliques",
    "masked_product",
    "signed_triangles",
    "toss_coins",
    "whitened_shifts",
]
