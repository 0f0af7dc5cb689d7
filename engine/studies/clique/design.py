"""The names that the clique experiments' rows and figures share."""

from typing import NamedTuple

import pandas as pd

MAX_NODES = 50_000  # Graphs are kept as n² bits.
METHODS = {
    "ase": "ASE",
    "gee_modularity": "GEE, modularity",
    "gee_cpm": "GEE, CPM",
    "gee_labels": "GEE, given labels",
    "vgae": "VGAE",
    "random": "Random projection",
}
KINDS = {"pseudo": "pseudo-clique", "full": "true clique"}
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


def by_method(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The rows of each method and dimension, under its title. Users' methods come last."""
    own = {name: name for name in sorted(set(rows["method"]) - set(METHODS))}
    return [
        (title if pd.isna(dim) else f"{title}, d = {dim}", part)
        for method, title in (METHODS | own).items()
        for dim, part in rows[rows["method"] == method].groupby("dim", dropna=False)
    ]
