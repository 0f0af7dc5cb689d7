"""Loops over contact maps.

A band is an (n, width) array whose entry [i, d] is the contact of bins i and i + d.
"""

from .boundaries import best_boundaries, best_groups, contrasts
from .chain import Chain, best_chain, inside_table, split_weights
from .decay import accumulate_rows, expected_band, match_blocks, roughness
from .markov import forward_backward
from .nesting import ANCHORS, inner_bounds
from .segments import turning_points
from .sums import add_pixels, balanced, band_degrees, dense_sums

__all__ = [
    "ANCHORS",
    "Chain",
    "accumulate_rows",
    "add_pixels",
    "balanced",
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
    "match_blocks",
    "roughness",
    "split_weights",
    "turning_points",
]
