"""Loops over contact maps.

A band is an (n, width) array whose entry [i, d] is the contact of bins i and i + d.
"""

from .boundaries import best_boundaries, best_groups, contrasts
from .chain import Chain, best_chain, inside_table, split_weights
from .decay import expected_band, roughness
from .markov import forward_backward
from .nesting import ANCHORS, inner_bounds
from .segments import turning_points
from .sums import add_pixels, band_degrees, dense_sums

__all__ = [
    "ANCHORS",
    "Chain",
    "add_pixels",
    "band_degrees",
    "best_boundaries",
    "best_chain",
    "best_groups",
    "contrasts",
    "dense_sums",
    "expected_band",
    "forward_backward",
    "inner_bounds",
    "inside_table",
    "roughness",
    "split_weights",
    "turning_points",
]
