"""Kernels for sparse random graphs. They run on the host, so a seed means one graph everywhere."""

from ..runtime import run_tasks
from .edges import symmetric_csr
from .skipping import Layer, sample_bands

__all__ = ["Layer", "run_tasks", "sample_bands", "symmetric_csr"]
