"""Checking and packing graphs."""

from . import bits
from .scan import scan_csr

__all__ = ["bits", "scan_csr"]
