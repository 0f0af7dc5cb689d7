"""Loops of the searches and tests."""

from .residuals import standardised_residuals
from .shrinking import shrink_neighbourhoods
from .submatrix import submatrix
from .thinning import sample_low_rank
from .triangles import count_triangles

__all__ = [
    "count_triangles",
    "sample_low_rank",
    "shrink_neighbourhoods",
    "standardised_residuals",
    "submatrix",
]
