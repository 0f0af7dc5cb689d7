"""The search for a partition."""

from .components import connected_pieces
from .escape import escape
from .moves import Constraints
from .multilevel import Schedule, descend
from .objectives import Entropy, MapEquation, Potts
from .pairs import shared_pairs
from .tree import move_through_tree

__all__ = [
    "Constraints",
    "Entropy",
    "MapEquation",
    "Potts",
    "Schedule",
    "connected_pieces",
    "descend",
    "escape",
    "move_through_tree",
    "shared_pairs",
]
