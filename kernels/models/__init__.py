"""Kernels for sparse random graphs. They run on the host, so a seed means one graph everywhere."""

from .edges import symmetric_csr
from .rewiring import swap_edges
from .skipping import Layer, sample_bands

__all__ = ["Layer", "sample_bands", "swap_edges", "symmetric_csr"]
