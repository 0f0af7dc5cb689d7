"""The names that the clique experiments' rows and figures share."""

from typing import NamedTuple

DESIGN = ["n", "clique", "size", "clique_size", "method", "dim"]
DIAGNOSTICS = ["loss", "effective_rank", "groups"]
# The study compares these without alignment.
UNALIGNED = ("gee_labels", "vgae")


class Variant(NamedTuple):
    """One of a replicate's graphs. Its fields name its random streams."""

    clique: str
    size: str = ""
    clique_size: int = 0


ORIGINAL = Variant("original")
