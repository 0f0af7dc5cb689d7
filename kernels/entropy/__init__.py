"""Kernels for structural entropy and for comparing partitions."""
