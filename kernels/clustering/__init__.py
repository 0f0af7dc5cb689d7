"""The search for a partition."""

from .nested import move_through_tree
from .search import Rules, descend

__all__ = ["Rules", "descend", "move_through_tree"]
