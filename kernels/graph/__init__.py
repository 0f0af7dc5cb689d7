"""Checking and packing graphs."""

from . import bits
from .scan import PLAIN, Scan, scan_csr

__all__ = ["PLAIN", "Scan", "bits", "scan_csr"]
