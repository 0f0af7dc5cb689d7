"""Loops of the host's eigensolver and adjacency operator."""

from . import basis, lanczos, product, short_solve
from .components import light_components
from .label_sums import bit_label_sums, sparse_label_sums

__all__ = [
    "basis",
    "bit_label_sums",
    "lanczos",
    "light_components",
    "product",
    "short_solve",
    "sparse_label_sums",
]
