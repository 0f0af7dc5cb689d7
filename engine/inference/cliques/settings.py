"""The constants of the search for dense groups.

They were chosen on groups planted in Cora, Citeseer, Pubmed, email-Eu-core, PolBlogs and the two
Amazon graphs, on random dot product graphs and block models, and on some twenty untouched real
graphs. The tables in the manual use other seeds.
"""

from typing import NamedTuple


class Settings(NamedTuple):
    # A graph is dense if a node has this many chance links inside another's neighbourhood. Only
    # then can chance hide a core, so that the background must know more than degrees.
    dense_overlap: float = 0.5
    # Eigenvalues count from this far above the noise's edge, which itself varies a little.
    noise_margin: float = 1.05
    # A low-rank fit can be zero or negative. No pair falls below this share of the degree model.
    floor_share: float = 0.1
    # The least fill, by default. In a dense graph it is a multiple of the density, up to ½,
    # since a fitted background is wrong by a share of what it predicts.
    min_fill: float = 0.1
    min_fill_per_density: float = 1.5
    # The best cores are grown even without evidence of their own, since part of a group has little.
    weak_cores: int = 64
    nodes_per_weak_core: int = 20
    # Neighbourhoods are peeled until they hold this many pairs for each edge. The least connected
    # nodes go first, since a group is the largest share of theirs.
    pairs_per_edge: float = 150.0
    least_pairs: float = 1e8
    # So many of the best-connected nodes are a start too, if this share of their links is inside.
    hubs: tuple[int, ...] = (16, 48, 150, 500, 1500, 5000)
    dominant_share: float = 0.25
    # What grows from them is kept if the groups within it have under this share of its evidence.
    fragment_share: float = 0.2
    # Groups of each kind that are refitted without their own links, and how often.
    finalists: int = 10
    refits: int = 3
    most_regrowth: float = 1.3  # A group that then grows by more than this is left as it was.
    # Members are ranked among this many other nodes, spread evenly over the degrees.
    panel: int = 256
    # The members' fills may vary by this share of their mean, as in a pseudo-clique.
    even_variation: float = 0.2
    # Random sets stray from the mean rank ½ by this much however large they are, since the search
    # misses a few members. Beyond `natural_sds` in all, a group is natural.
    rank_slack: float = 0.07
    natural_sds: float = 2.8
    # Evidence is divided by 1 + this × the root of the natural groups' evidence for each edge.
    overdispersion: float = 5.0
    # A natural group gains up to about this factor in evidence when it is refitted.
    most_absorbed: float = 6.0
    # A natural group with 1/x of the evidence counts as x⁻³ of a rival to a group of strangers.
    tail_power: float = 3.0


SETTINGS = Settings()
