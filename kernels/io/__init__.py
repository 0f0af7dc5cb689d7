"""Loops of the file readers."""

from . import edges, text

__all__ = ["edges", "text"]
