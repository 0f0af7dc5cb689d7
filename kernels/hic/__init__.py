"""Loops over contact maps.

A band is an (n, width) array whose entry [i, d] is the contact of bins i and i + d.
"""

from .chain import Chain, best_chain, inside_table, split_weights
from .decay import expected_band, row_roughness
from .markov import forward_backward
from .nesting import ANCHORS, inner_bounds
from .segments import turning_points
from .sums import add_pixels, band_degrees, dense_sums

__all__ = [
    "ANCHORS",
    "Chain",
    "add_pixels",
    "band_degrees",
    "best_chain",
    "dense_sums",
    "expected_band",
    "forward_backward",
    "inner_bounds",
    "inside_table",
    "row_roughness",
    "split_weights",
    "turning_points",
]
