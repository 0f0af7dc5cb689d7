"""The search for a partition."""

from .escape import escape
from .nested import move_through_tree
from .search import Rules, descend

__all__ = ["Rules", "descend", "escape", "move_through_tree"]
