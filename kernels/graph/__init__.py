"""Checking and packing graphs."""
