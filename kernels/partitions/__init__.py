"""Comparing partitions."""

from .contingency import contingency_sums

__all__ = ["contingency_sums"]
