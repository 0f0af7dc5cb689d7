"""Comparing graphs."""
