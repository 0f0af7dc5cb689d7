"""Loops of the file readers."""

from . import edges, text
from .shuffle import unshuffle

__all__ = ["edges", "text", "unshuffle"]
