"""Kernels for finding cliques and comparing graphs."""
