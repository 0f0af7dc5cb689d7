"""Kernels for Hi-C domains."""
